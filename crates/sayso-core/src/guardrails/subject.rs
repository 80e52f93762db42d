//! Reads what a rule covers.

use super::error::{Parsed, reject};
use super::expiry::reject_time_phrase;
use super::pattern::parse_pattern;
use crate::host::HostName;
use crate::rule::{CHARACTER_LIMIT, Subject};
use crate::spelling::nearest;
use crate::typed::{Words, bare, quoted, trim_closing};

const SAY_WHAT: &str = "Say what the rule covers: `anything`, `tool <name>`, `run <pattern>`, `host <name>`, `send <name>`, `push`, or a few words.";
const QUOTE_THE_WORDS: &str = "put the rule's words in quotes";

/// Reads `anything`, `tool <name>`, `run <pattern>`, `host <name>`, `send <name>`, `push` or words for the judge.
/// Words in quotes are always for the judge.
pub fn parse_subject(text: &str) -> Parsed<Subject> {
    let too_long = || reject(format!("A rule holds at most {CHARACTER_LIMIT} characters."));
    if text.chars().count() > CHARACTER_LIMIT {
        return too_long();
    }
    match read_subject(text)? {
        Subject::Words(said) | Subject::Tool(said) | Subject::Run(said) if said.is_empty() => reject(SAY_WHAT),
        // Undoing typography can lengthen a pattern.
        subject if subject.characters() > CHARACTER_LIMIT => too_long(),
        subject => Ok(subject),
    }
}

fn read_subject(text: &str) -> Parsed<Subject> {
    let mut words = Words::new(text);
    words.skip_punctuation();
    let whole = words.rest();
    let mut first = bare(words.next().unwrap_or_default()).to_lowercase();
    // Scopes are written with a colon, as in `group:devs`, so people write subjects that way too.
    if let Some((keyword, after)) = whole.split_once(':')
        && ["run", "tool"].iter().any(|known| keyword.eq_ignore_ascii_case(known))
    {
        (first, words) = (keyword.to_lowercase(), Words::new(after));
    }
    let rest = bare(words.rest()).to_lowercase();
    // "anything at all" is the wording of a listing, typed back.
    if first == "anything"
        && (matches!(rest.as_str(), "at all" | "please" | "thanks") || !rest.contains(char::is_alphanumeric))
    {
        return Ok(Subject::Anything);
    }
    if rest.is_empty() && quoted(trim_closing(whole)).is_none() && means_anything(&first) {
        return reject(format!(
            "For every request write `anything`. If you do mean the word, write \"{first}\" in quotes."
        ));
    }
    match (first.as_str(), quoted(trim_closing(whole))) {
        (_, Some(inner)) => Ok(in_words(inner)),
        ("push", None) if rest.is_empty() => Ok(Subject::Push),
        ("host", None) if is_meant_as_host(&rest) => host(&rest).map(Subject::Host),
        ("send", None) if is_meant_as_host(&rest) => host(&rest).map(Subject::Send),
        ("tool", None) => tool(words),
        ("run", None) => parse_pattern(words.rest()).map(Subject::Run),
        ("anything", None) if rest.starts_with(|c: char| c.is_ascii_digit()) || rest.starts_with("for ") => reject(
            format!("I can't read that expiry. Write `for 7d`, `until 2027-03-01` or `forever`, or {QUOTE_THE_WORDS}."),
        ),
        _ => reject_time_phrase(&whole.replace(['"', '“', '”'], ""), QUOTE_THE_WORDS).map(|()| in_words(whole)),
    }
}

fn means_anything(word: &str) -> bool {
    matches!(word, "all" | "*" | "everything") || nearest(word, ["anything"]).is_some()
}

/// Returns whether a text is one word that looks like an address. "send invoices" is a rule in words.
fn is_meant_as_host(text: &str) -> bool {
    !text.contains(char::is_whitespace) && !text.contains('@') && (text.contains(['.', ':']) || text == "localhost")
}

/// Reads a host. A chat may have made a link of it, so a scheme and a final slash are dropped.
fn host(text: &str) -> Parsed<HostName> {
    let name = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://")).unwrap_or(text);
    name.trim_end_matches('/').parse().or_else(|error| reject(format!("{error}.")))
}

fn tool(mut words: Words<'_>) -> Parsed<Subject> {
    let name = words.next().map(bare);
    words.skip_punctuation();
    reject_time_phrase(words.rest(), "leave it out")?;
    match (name, words.next()) {
        (Some(name), None) if name.contains('*') => reject(
            "A tool's name takes no `*`. Name one tool, as in `tool notes.add_note`, or to deny all of a server's, `tool notes`.",
        ),
        (Some(name), None) => Ok(Subject::Tool(name.to_owned())),
        _ => reject("`tool` takes one name, as in `tool notes.add_note`. For a rule in words, put them in quotes."),
    }
}

fn in_words(text: &str) -> Subject {
    Subject::Words(Words::new(text).collect::<Vec<_>>().join(" "))
}
