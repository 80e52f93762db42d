//! Putting a request's JSON together.

use serde_json::{Map, Value};

/// One object from the fields of several. A field that is null is left out.
pub(super) fn fields<const N: usize>(objects: [Value; N]) -> Value {
    let objects =
        objects.into_iter().filter_map(|object| if let Value::Object(map) = object { Some(map) } else { None });
    objects.flatten().filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>().into()
}
