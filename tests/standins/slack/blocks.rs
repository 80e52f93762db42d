//! Block Kit, as far as Sayso uses it: what Slack refuses, and what a reader sees.

use std::collections::HashSet;

use serde_json::Value;

#[derive(Debug, Default)]
pub(super) struct Shown {
    pub(super) text: String,
    pub(super) buttons: Vec<(String, String)>,
    pub(super) pings: bool,
}

/// Slack's code for a refusal.
pub(super) type Refusal = &'static str;

const INVALID: Refusal = "invalid_blocks";
/// Undocumented: people report refusals from about here.
const BLOCKS_LIMIT: usize = 13_000;

pub(super) fn show(args: &Value) -> Result<Shown, Refusal> {
    let fallback = args["text"].as_str().unwrap_or_default();
    if fallback.encode_utf16().count() > 4000 {
        return Err("msg_too_long");
    }
    let mut shown = Shown { pings: fallback.contains("<!") || fallback.contains("<@"), ..Shown::default() };
    let mut paragraphs = Vec::new();
    if args["blocks"].to_string().chars().count() > BLOCKS_LIMIT {
        return Err("msg_blocks_too_long");
    }
    for block in list(&args["blocks"], 50)? {
        match block["type"].as_str() {
            Some("rich_text") => {
                for paragraph in list(&block["elements"], usize::MAX)? {
                    paragraphs.push(shown.paragraph(paragraph)?);
                }
            }
            Some("actions") => shown.row(list(&block["elements"], 25)?)?,
            _ => return Err(INVALID),
        }
    }
    shown.text = paragraphs.join("\n");
    Ok(shown)
}

impl Shown {
    fn paragraph(&mut self, paragraph: &Value) -> Result<String, Refusal> {
        let ("rich_text_section" | "rich_text_quote" | "rich_text_preformatted") = string(&paragraph["type"], 30)?
        else {
            return Err(INVALID);
        };
        let runs = list(&paragraph["elements"], usize::MAX)?.iter().map(|run| match run["type"].as_str() {
            Some("text") => string(&run["text"], usize::MAX),
            Some("link") => string(&run["url"], 3000)
                .and_then(|url| run.get("text").map_or(Ok(url), |text| string(text, usize::MAX))),
            Some("user" | "usergroup" | "broadcast") => {
                self.pings = true;
                Ok("@")
            }
            _ => Err(INVALID),
        });
        runs.collect()
    }

    fn row(&mut self, buttons: &[Value]) -> Result<(), Refusal> {
        let mut actions = HashSet::new();
        for button in buttons {
            let plain = button["type"] == "button" && button["text"]["type"] == "plain_text";
            let styled = button.get("style").is_none_or(|style| style == "primary" || style == "danger");
            if !(plain && styled && actions.insert(string(&button["action_id"], 255)?)) {
                return Err(INVALID);
            }
            self.buttons.push((string(&button["text"]["text"], 75)?.into(), string(&button["value"], 2000)?.into()));
        }
        Ok(())
    }
}

fn list(value: &Value, limit: usize) -> Result<&[Value], Refusal> {
    value.as_array().map(Vec::as_slice).filter(|items| (1..=limit).contains(&items.len())).ok_or(INVALID)
}

fn string(value: &Value, limit: usize) -> Result<&str, Refusal> {
    value.as_str().filter(|text| (1..=limit).contains(&text.chars().count())).ok_or(INVALID)
}
