//! `sayso guardrails`.

use anyhow::{Result, ensure};
use sayso_core::guardrails::{Context, GuardrailsCommand, Listing, Query, parse};
use sayso_core::outbound::{Span, Text};
use sayso_core::rule::Rule;
use sayso_core::time::Clock;
use sayso_gateway::admin::{Admin, PageRequest, Rejection};
use sayso_gateway::run_guardrails;

use super::{print, shell_error, store};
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
    let (flags, words): (Vec<_>, Vec<_>) = words.into_iter().partition(|word| word == JSON);
    let line = line(&words);
    // This reading needs no store, and so knows nobody by name.
    let context =
        Context { here: None, mentions: Vec::new(), replied_to: None, known: Vec::new(), now: SystemClock.now() };
    let command = parse(&line, context);
    if !flags.is_empty() {
        let is_list = command == Ok(GuardrailsCommand::Query(Query::Page(Listing::Rules, 1)));
        ensure!(is_list, "only `list` takes --json; put a pattern that holds it in quotes");
        return print(serde_json::to_string_pretty(&rules(config).await?)?);
    }
    if !config.has_store() && command.map_err(|error| shell_error(Rejection::Syntax(error).into()))?.needs_records() {
        store::require(config)?;
    }
    print(for_the_shell(&run_guardrails(&store::services(config).await?, &line).await.map_err(shell_error)?))
}

/// Lists every live rule, without creating a store.
async fn rules(config: &Config) -> Result<Vec<Rule>> {
    if !config.has_store() {
        return Ok(Vec::new());
    }
    let list = Admin::operator(&store::services(config).await?).rules(PageRequest::ALL).await?;
    Ok(list.rules.items.into_iter().map(|view| view.rule).collect())
}

/// Joins the arguments, and puts back the quotation marks that the shell took off a phrase.
///
/// They matter, because `"run the report"` is a subject in words and not a pattern.
fn line(words: &[String]) -> String {
    let requoted = words.iter().map(|word| match word.trim().contains(char::is_whitespace) && words.len() > 1 {
        true if word.contains('"') => format!("`{word}`"),
        true => format!("\"{word}\""),
        false => word.clone(),
    });
    requoted.collect::<Vec<_>>().join(" ")
}

/// Renders text for a terminal, with each command spelt as it is typed in a shell.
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
