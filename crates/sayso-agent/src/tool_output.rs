//! What a tool call gives back to the model.

/// The result of a tool call, cut to a size that a model takes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ToolOutput {
    pub(crate) text: String,
    pub(crate) images: Vec<ToolImage>,
}

/// A picture in a tool's result, of a type and size that both providers accept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ToolImage {
    pub(crate) media_type: &'static str,
    pub(crate) base64: String,
}

impl<T: Into<String>> From<T> for ToolOutput {
    fn from(text: T) -> Self {
        Self { text: text.into(), images: Vec::new() }
    }
}
