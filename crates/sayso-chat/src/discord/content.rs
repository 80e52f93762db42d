//! Reads the words in a message's embeds, components and poll.

use serde_json::Value;

/// Returns the words of a message's embeds, in which other bots often say all that they have to say.
pub(super) fn embeds(embeds: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for embed in items(embeds) {
        lines.extend(strings(embed, &["/author/name", "/title", "/url", "/description"]));
        lines.extend(items(&embed["fields"]).map(|field| strings(field, &["/name", "/value"]).join(": ")));
        lines.extend(strings(embed, &["/image/url", "/footer/text"]));
    }
    lines
}

/// Returns the words of a message's text components, however they are nested. Buttons say nothing.
pub(super) fn components(list: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for component in items(list) {
        lines.extend(strings(component, &["/content"]));
        lines.extend(items(&component["items"]).flat_map(|media| strings(media, &["/description", "/media/url"])));
        lines.extend(components(&component["components"]));
    }
    lines
}

/// Writes a poll out as its question and answers.
pub(super) fn poll(poll: &Value) -> Vec<String> {
    let question = strings(poll, &["/question/text"]).into_iter().map(|question| format!("[Poll] {question}"));
    let answers = items(&poll["answers"]).map(|it| strings(it, &["/poll_media/emoji/name", "/poll_media/text"]));
    question.chain(answers.map(|answer| format!("- {}", answer.join(" ")))).collect()
}

/// Returns the text that is found at each of these JSON pointers.
fn strings(object: &Value, pointers: &[&str]) -> Vec<String> {
    let found = pointers.iter().filter_map(|pointer| object.pointer(pointer)?.as_str());
    found.filter(|text| !text.is_empty()).map(str::to_owned).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
