//! `sayso guardrails`.

use anyhow::{Result, ensure};
use sayso_core::outbound::{Span, Text};
use sayso_core::time::Clock;
use sayso_store::Page;

use super::{answered, print, store};
use crate::clock::SystemClock;
use crate::config::Config;

const JSON: &str = "--json";

#[derive(clap::Args)]
#[command(
    after_help = "`sayso guardrails help` lists the words. `sayso guardrails list --json` prints every live rule as JSON."
)]
pub(super) struct Arguments {
    /// Such as: allow telegram:42 anything for 7d
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

pub(super) async fn run(config: &Config, Arguments { words }: Arguments) -> Result<()> {
    // After the first word, options are taken as words, so that a `run` pattern may hold flags.
    let is_option = |word: &String| word == "--config" || word.starts_with("--config=");
    ensure!(!words.iter().any(is_option), "put --config before `guardrails`, or put a pattern that holds it in quotes");
    let mut others = words.iter().filter(|word| *word != JSON);
    if words.iter().any(|word| word == JSON) && others.all(|word| word.eq_ignore_ascii_case("list")) {
        if !config.has_store() {
            return print("[]");
        }
        let rules = config.open_store().await?.read().await.rules(Page::ALL, SystemClock.now()).await?;
        return print(serde_json::to_string_pretty(&rules)?);
    }
    ensure!(!words.iter().any(|word| word == JSON), "only `list` takes --json; put a pattern that holds it in quotes");
    let verb = words.first().map_or("list".to_owned(), |word| word.to_lowercase());
    // None of these could find or undo anything in a new store.
    if ["list", "pending", "people", "why", "test", "revoke", "remove", "rm", "unblock", "unlink", "resume"]
        .contains(&verb.as_str())
    {
        store::require(config)?;
    }
    print(for_the_shell(&answered(store::services(config).await?.guardrails(&line(&words)).await?)?))
}

/// The shell has taken the quotation marks off a phrase, and they matter: `"run the report"` is words, not a pattern.
fn line(words: &[String]) -> String {
    let requoted = words.iter().map(|word| match word.trim().contains(char::is_whitespace) && words.len() > 1 {
        true if word.contains('"') => format!("`{word}`"),
        true => format!("\"{word}\""),
        false => word.clone(),
    });
    requoted.collect::<Vec<_>>().join(" ")
}

/// Commands are shown as they are typed here.
pub(super) fn for_the_shell(text: &Text) -> String {
    let spans = text.0.iter().map(|span| match span {
        Span::Code(code) => Span::Code(match code.strip_prefix("/guardrails") {
            Some(rest) => format!("`sayso guardrails{rest}`"),
            None if code.contains(' ') => format!("`{code}`"),
            None => code.clone(),
        }),
        Span::Block(block) => {
            Span::Block(block.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n"))
        }
        other => other.clone(),
    });
    sayso_core::literal::reveal(&Text(spans.collect()).to_string())
}
