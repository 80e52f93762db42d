//! Shows a tool's arguments as labelled values. Two calls that differ never look alike.

use sayso_core::action::Action;
use sayso_core::guard::mask_credentials;
use sayso_core::literal;
use sayso_core::outbound::Text;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::one_line;

/// The longest label that is repeated for each value under it. What a longer one names stays as JSON.
const LONGEST_PREFIX: usize = 60;

/// The arguments of a call that its card has yet to show. Whatever a card does not take out is shown as a labelled value.
pub(super) struct Arguments(Map<String, Value>);

impl Arguments {
    pub(super) fn of(action: &Action) -> Self {
        Self(match &action.arguments {
            Value::Object(arguments) => arguments.clone(),
            Value::Null => Map::new(),
            other => Map::from_iter([("arguments".to_owned(), other.clone())]),
        })
    }

    /// Returns an argument that is a string.
    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    /// Takes out an argument that the card shows in another way.
    pub(super) fn remove(&mut self, key: &str) {
        self.0.shift_remove(key);
    }

    /// Takes out the first of `keys` whose string the card shows in another way.
    pub(super) fn remove_shown(&mut self, keys: &[&str], is_shown: impl Fn(&str) -> bool) {
        if let Some(key) = keys.iter().find(|key| self.text(key).is_some_and(&is_shown)) {
            self.remove(key);
        }
    }

    /// Renders what is left, with a line for each value, as in `items[0].name: oats`.
    pub(super) fn fields(&self) -> Text {
        self.0.iter().fold(Text::default(), |text, (key, value)| add(text, &label(key), value))
    }
}

/// Shows all of a call's arguments.
pub(crate) fn call(action: &Action) -> Text {
    Arguments::of(action).fields()
}

fn add(text: Text, prefix: &str, value: &Value) -> Text {
    let may_open = prefix.len() <= LONGEST_PREFIX;
    match value {
        Value::Object(members) if may_open && !members.is_empty() => {
            members.iter().fold(text, |text, (key, value)| add(text, &format!("{prefix}.{}", label(key)), value))
        }
        Value::Array(items) if may_open && items.iter().any(Value::is_object) => {
            items.iter().enumerate().fold(text, |text, (index, item)| add(text, &format!("{prefix}[{index}]"), item))
        }
        Value::String(words) if reads_as_itself(words) => field(text, prefix, words),
        other => field(text, prefix, &other.to_string()),
    }
}

/// Returns whether a string can go without quotation marks: it has no space at an end, and passes for no other value.
fn reads_as_itself(words: &str) -> bool {
    let inner = words.trim();
    (inner.contains('\n') || (inner == words && !words.is_empty()))
        && serde_json::from_str::<IgnoredAny>(words).is_err()
}

fn label(key: &str) -> String {
    let is_word = !key.is_empty() && key.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
    one_line(&if is_word { key.to_owned() } else { Value::from(key).to_string() })
}

/// Adds one value. It is masked together with its label, since `password` is what marks a value as a credential.
fn field(text: Text, label: &str, value: &str) -> Text {
    let (prefix, labelled) = (format!("{label}: "), format!("{label}: {value}"));
    let shown = match mask_credentials(&labelled).strip_prefix(&prefix) {
        Some(value) => literal::reveal_in_data(value),
        None => literal::reveal_in_data(&mask_credentials(value)),
    };
    text.field(label, shown)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(arguments: Value) -> String {
        Arguments(arguments.as_object().unwrap().clone()).fields().to_string()
    }

    #[test]
    fn values_that_differ_look_different() {
        let values =
            [json!(5), json!("5"), json!("\"5\""), json!("a"), json!("a "), json!("a\n"), json!(""), json!(null)];
        assert_eq!(
            values.map(|value| shown(json!({"v": value}))),
            ["v: 5", r#"v: "5""#, r#"v: "\"5\"""#, "v: a", r#"v: "a ""#, r#"v: "a\n""#, r#"v: """#, "v: null"]
        );
        assert_eq!([shown(json!({"a.b": 1})), shown(json!({"a": {"b": 1}}))], [r#""a.b": 1"#, "a.b: 1"]);
    }

    #[test]
    fn nested_values_get_a_line_each_and_a_credential_is_known_by_its_label() {
        let arguments = json!({"items": [{"name": "oats", "sizes": [1, 2]}], "login": {"password": "q8Zr2Lx9Kd41"}});
        assert_eq!(shown(arguments), "items[0].name: oats\nitems[0].sizes: [1,2]\nlogin.password: [secret hidden]");
    }
}
