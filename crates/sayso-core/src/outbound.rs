//! What the gateway says, before any platform has rendered it.

mod abridge;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::id::MessageId;
use crate::origin::{Account, Audience, Place, Platform, SessionOrigin};

/// A message for an adapter to render and send.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outbound {
    /// An agent's words, in CommonMark.
    Reply(String),
    /// Sayso's own words.
    Notice(Text),
    Card(Card),
}

/// A message that has buttons, or had them.
///
/// The footer and the buttons change as it is edited. Adapters keep [`Card::FOOTER_LIMIT`] free in the last part,
/// so that the body splits alike under any footer and an edit need only touch that part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    pub body: Text,
    pub footer: Text,
    /// Rows of buttons: at most [`Card::ROW_LIMIT`] rows, of at most as many each.
    pub buttons: Vec<Vec<Button>>,
}

impl Card {
    /// The UTF-16 units of footer that are sure to be shown. An adapter may shorten a longer one, visibly.
    pub const FOOTER_LIMIT: usize = 500;
    /// Discord's limit, the tightest.
    pub const ROW_LIMIT: usize = 5;
    /// The name of the file that has all of a card that was cut.
    pub const FILE_NAME: &str = "card.txt";

    /// Returns the line that ends a card that was cut.
    pub fn cut_short() -> Text {
        Text::default().bold("Cut short.").plain(format!(" All of it is in {}.", Self::FILE_NAME))
    }
}

/// A button on a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Button {
    /// At most 75 characters, Slack's limit.
    pub label: String,
    /// At most 64 bytes, Telegram's limit, and unique on its card.
    pub data: String,
    pub tone: Tone,
}

/// What a button's colour should suggest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Plain,
    Go,
    Stop,
}

/// Styled text in which every character stands for itself, so that people's words can't become markup.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text(pub Vec<Span>);

/// A piece of [`Text`] in one style.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Span {
    /// May hold line breaks.
    Plain(String),
    Bold(String),
    Code(String),
    /// Shown verbatim on lines of its own; it needs no line break before or after.
    Block(String),
    /// Someone's words, set apart on lines of their own.
    Quote(String),
    /// The lines of a diff, each with its `+`, `-` or space, shown verbatim and in colour where that can be done.
    Diff(String),
    /// A labelled value on lines of its own. The label holds no line break, and the value may.
    Field {
        label: String,
        value: String,
    },
    /// A link to a web address of the gateway's own making.
    Link {
        label: String,
        url: String,
    },
}

impl Span {
    /// Returns the text of a span that stands on lines of its own.
    pub fn content(&self) -> Option<&str> {
        match self {
            Self::Block(text) | Self::Quote(text) | Self::Diff(text) | Self::Field { value: text, .. } => Some(text),
            Self::Plain(_) | Self::Bold(_) | Self::Code(_) | Self::Link { .. } => None,
        }
    }

    /// Returns whether the span stands on lines of its own. On a card, such spans hold what a person or an agent wrote.
    pub fn is_content(&self) -> bool {
        self.content().is_some()
    }

    /// Returns every string in the span, for masking.
    pub fn strings_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let (first, second) = match self {
            Self::Plain(text)
            | Self::Bold(text)
            | Self::Code(text)
            | Self::Block(text)
            | Self::Quote(text)
            | Self::Diff(text) => (text, None),
            Self::Field { label, value: other } | Self::Link { label, url: other } => (label, Some(other)),
        };
        std::iter::once(first).chain(second)
    }
}

/// Writes the span without its style.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(text)
            | Self::Bold(text)
            | Self::Code(text)
            | Self::Block(text)
            | Self::Quote(text)
            | Self::Diff(text) => f.write_str(text),
            Self::Field { label, value } if value.contains('\n') => write!(f, "{label}:\n{value}"),
            Self::Field { label, value } => write!(f, "{label}: {value}"),
            Self::Link { label, url } if label == url => f.write_str(url),
            Self::Link { label, url } => write!(f, "{label} ({url})"),
        }
    }
}

impl Text {
    pub fn plain(self, text: impl fmt::Display) -> Self {
        self.with(Span::Plain(text.to_string()))
    }

    pub fn bold(self, text: impl fmt::Display) -> Self {
        self.with(Span::Bold(text.to_string()))
    }

    pub fn code(self, text: impl fmt::Display) -> Self {
        self.with(Span::Code(text.to_string()))
    }

    pub fn block(self, text: impl fmt::Display) -> Self {
        self.with(Span::Block(text.to_string()))
    }

    pub fn quote(self, text: impl fmt::Display) -> Self {
        self.with(Span::Quote(text.to_string()))
    }

    pub fn diff(self, text: impl fmt::Display) -> Self {
        self.with(Span::Diff(text.to_string()))
    }

    pub fn field(self, label: impl fmt::Display, value: impl fmt::Display) -> Self {
        self.with(Span::Field { label: label.to_string(), value: value.to_string() })
    }

    pub fn link(self, label: impl fmt::Display, url: impl fmt::Display) -> Self {
        self.with(Span::Link { label: label.to_string(), url: url.to_string() })
    }

    /// Moves to a new line, unless the text is already at the start of one.
    pub fn line(self) -> Self {
        if self.0.last().is_none_or(Span::is_content) { self } else { self.plain("\n") }
    }

    /// Adds `more` on a new line, unless it is empty.
    pub fn below(self, more: Self) -> Self {
        match more.0.first() {
            None => self,
            Some(first) if first.is_content() => self.then(more),
            Some(_) => self.line().then(more),
        }
    }

    pub fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn with(mut self, span: Span) -> Self {
        self.0.push(span);
        self
    }
}

/// The text without its styles.
impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut previous: Option<&Span> = None;
        for span in &self.0 {
            if previous.is_some_and(|before| before.is_content() || span.is_content()) {
                f.write_str("\n")?;
            }
            write!(f, "{span}")?;
            previous = Some(span);
        }
        Ok(())
    }
}

/// Where a message is to be sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Place {
        place: Place,
        /// The message being answered, for platforms that show it.
        reply_to: Option<MessageId>,
    },
    /// Someone's direct chat with the bot, which may have to be opened first.
    Direct(Account),
}

/// Writes the message without its styles and buttons.
impl fmt::Display for Outbound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reply(source) => f.write_str(source),
            Self::Notice(text) => text.fmt(f),
            Self::Card(Card { body, footer, .. }) if footer.is_empty() => body.fmt(f),
            Self::Card(Card { body, footer, .. }) => write!(f, "{body}\n\n{footer}"),
        }
    }
}

impl From<Text> for Outbound {
    fn from(text: Text) -> Self {
        Self::Notice(text)
    }
}

impl Destination {
    /// Addresses an answer to a message. It points at its question only in a shared chat, where that is needed.
    pub fn answering(origin: &SessionOrigin, message: Option<&MessageId>) -> Self {
        Self::Place {
            place: origin.place(),
            reply_to: message.filter(|_| origin.audience() == Audience::Shared).cloned(),
        }
    }

    pub fn reply_to(&self) -> Option<&MessageId> {
        match self {
            Self::Place { reply_to, .. } => reply_to.as_ref(),
            Self::Direct(_) => None,
        }
    }

    pub fn platform(&self) -> Platform {
        match self {
            Self::Place { place, .. } => place.chat.platform,
            Self::Direct(account) => account.platform,
        }
    }
}

impl From<Place> for Destination {
    fn from(place: Place) -> Self {
        Self::Place { place, reply_to: None }
    }
}
