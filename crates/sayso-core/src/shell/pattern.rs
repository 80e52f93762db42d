//! The patterns of `run` rules.

use std::path::{Component, Path};

use super::scan::{EVALUATORS, WRAPPERS};
use super::{Command, Script, Word};

/// Programs whose first argument says what they do.
const WITH_SUBCOMMANDS: &str = "git cargo go npm pnpm yarn make just gradle mvn dotnet";
/// Subcommands that run, or set up, whatever they are told to.
const OPEN_SUBCOMMANDS: &str = "run exec x dlx config install add push remote submodule rebase bisect clone";

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    #[error("a `run` rule needs a command, such as `run make test` or `run cargo test *`")]
    Empty,
    #[error("a `run` pattern is one command; make a rule for each command of a pipe or list")]
    SeveralCommands,
    #[error(
        "a `run` pattern is plain words and `*`, with its quotes closed and no variable, substitution or redirection"
    )]
    NotPlain,
}

pub(crate) struct Pattern(Vec<String>);

/// Checks a pattern as an owner typed it.
pub fn check_pattern(text: &str) -> Result<(), PatternError> {
    Pattern::parse(text).map(drop)
}

impl Pattern {
    pub(crate) fn parse(text: &str) -> Result<Self, PatternError> {
        // A program that is a glob makes a line intricate, but is fine in a pattern.
        let script = Script::parse(&text.replace('*', "\u{e000}")).map_err(|_| PatternError::NotPlain)?;
        match script.outer().collect::<Vec<_>>().as_slice() {
            _ if script.intricate || script.redirects => Err(PatternError::NotPlain),
            [] => Err(PatternError::Empty),
            [command] => Ok(Self(written(command).map(|word| word.text.replace('\u{e000}', "*")).collect())),
            _ => Err(PatternError::SeveralCommands),
        }
    }

    /// As a grant it is read narrowly: assignments are words too, and a wildcard within a word never climbs by `..`.
    pub(crate) fn grants(&self, command: &Command) -> bool {
        let climbs = |word: &str| Path::new(word).components().any(|part| part == Component::ParentDir);
        let mut words = written(command);
        let (open, fixed) = match self.0.split_last() {
            Some((last, fixed)) if last == "*" => (true, fixed),
            _ => (false, self.0.as_slice()),
        };
        let fits =
            |part: &str, word: &str| part == word || (wildcard_matches(part, word) && (part == "*" || !climbs(word)));
        fixed.iter().all(|part| words.next().is_some_and(|word| fits(part, &word.text)))
            && (open || words.next().is_none())
    }

    /// As a prohibition it is read widely: past assignments and the program's folder, and any final `*` takes the rest.
    pub(crate) fn forbids(&self, command: &Command) -> bool {
        let by_name = [command.program()].into_iter().chain(command.arguments());
        self.covers(written(command).map(|word| word.text.as_str()))
            || self.covers(command.words.iter().map(|word| word.text.as_str()))
            || self.covers(by_name)
    }

    /// Whether a glob in the command might become what is forbidden.
    pub(crate) fn might_forbid(&self, command: &Command) -> bool {
        let program = self.0.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
        wildcard_matches(program, command.program()) && !command.words.iter().all(Word::is_literal)
    }

    fn covers<'a>(&self, mut words: impl Iterator<Item = &'a str>) -> bool {
        let fixed = self.0.strip_suffix(&["*".to_owned()]).unwrap_or(&self.0);
        fixed.iter().all(|part| words.next().is_some_and(|word| wildcard_matches(part, word)))
            && (self.0.last().is_some_and(|last| last.ends_with('*')) || words.next().is_none())
    }
}

fn written(command: &Command) -> impl Iterator<Item = &Word> {
    command.assignments.iter().chain(&command.words)
}

/// A pattern for lines like this one: a build tool's subcommand with any arguments, or else the very same words.
pub(crate) fn narrow_pattern(script: &Script) -> Option<String> {
    let [command] = script.commands.as_slice() else { return None };
    let bare = |word: &Word| {
        !word.text.is_empty() && word.text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./=:@+".contains(c))
    };
    if !script.is_plain() || script.redirects || command.is(WRAPPERS) || command.is(EVALUATORS) {
        return None;
    }
    if let [program, subcommand, _, ..] = command.words.as_slice()
        && command.assignments.is_empty()
        && super::listed(WITH_SUBCOMMANDS, &program.text)
        && bare(subcommand)
        && subcommand.text.starts_with(|c: char| c.is_ascii_lowercase())
        && !super::listed(OPEN_SUBCOMMANDS, &subcommand.text)
    {
        return Some(format!("{} {} *", program.text, subcommand.text));
    }
    let words: Option<Vec<_>> = written(command).map(|word| bare(word).then_some(word.text.as_str())).collect();
    Some(words?.join(" ")).filter(|pattern| check_pattern(pattern).is_ok())
}

/// `*` stands for any text.
pub(crate) fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}
