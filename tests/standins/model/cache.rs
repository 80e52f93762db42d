//! A provider's prompt cache, worked out from the requests that it was sent.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::Prompt;

/// How many blocks before a breakpoint Anthropic looks for an earlier one.
const LOOKBACK: usize = 20;

/// A request up to the end of one of its blocks.
struct Prefix {
    hash: u64,
    bytes: usize,
    is_breakpoint: bool,
}

/// Returns the share of the input that a cache would have held, over the requests from the one at `start` on.
///
/// Anthropic's cache keeps a prefix only where it is marked with `cache_control`. OpenAI's keeps every prefix.
pub(crate) fn cached_share(prompts: &[Prompt], start: usize) -> f64 {
    let (mut cache, mut cached, mut total) = (HashSet::new(), 0, 0);
    for (index, prompt) in prompts.iter().enumerate() {
        let prefixes = prefixes(&prompt.body);
        let is_near_breakpoint = |at: usize| prefixes[at..].iter().take(LOOKBACK).any(|prefix| prefix.is_breakpoint);
        let hit = (0..prefixes.len()).rfind(|at| cache.contains(&prefixes[*at].hash) && is_near_breakpoint(*at));
        if index >= start {
            cached += hit.map_or(0, |at| prefixes[at].bytes);
            total += prefixes.last().unwrap().bytes;
        }
        cache.extend(prefixes.iter().filter(|prefix| prefix.is_breakpoint).map(|prefix| prefix.hash));
    }
    cached as f64 / total as f64
}

fn prefixes(body: &Value) -> Vec<Prefix> {
    let is_anthropic = body.get("system").is_some();
    let items = |value: &Value| match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.clone(),
        other => vec![other.clone()],
    };
    let mut blocks = ["tools", "system", "instructions", "input"].map(|field| items(&body[field])).concat();
    for message in items(&body["messages"]) {
        blocks.extend(if is_anthropic { items(&message["content"]) } else { vec![message] });
    }
    let (mut hasher, mut bytes) = (DefaultHasher::new(), 0);
    let prefix = |mut block: Value| {
        let is_marked = block.as_object_mut().is_some_and(|fields| fields.remove("cache_control").is_some());
        let text = block.to_string();
        text.hash(&mut hasher);
        bytes += text.len();
        Prefix { hash: hasher.finish(), bytes, is_breakpoint: is_marked || !is_anthropic }
    };
    blocks.into_iter().map(prefix).collect()
}
