//! The patterns of `run` rules.

use std::path::{Component, Path};

use super::scan::{EVALUATORS, WRAPPERS};
use super::{Command, Script, Word, listed};

/// Programs whose first argument says what they do.
const WITH_SUBCOMMANDS: &str = "git cargo go npm pnpm yarn make just gradle mvn dotnet";
/// Subcommands that run, or set up, whatever they are told to.
const OPEN_SUBCOMMANDS: &str = "run exec x dlx config install add push remote submodule rebase bisect clone";

/// Test runners and linters, whose arguments only say what to check.
const CHECKERS: &str = "pytest jest vitest mocha rspec phpunit tox tsc eslint ruff mypy";

/// Why a text is no `run` pattern.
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
    #[error("a `run` pattern starts with the name of a program, such as `run make test`")]
    NoProgram,
}

/// The words of a `run` rule, in which `*` stands for any text.
pub(crate) struct Pattern(Vec<String>);

/// How closely a command matches a prohibition, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Overlap {
    /// It is the same program, with a glob that might expand to the forbidden words.
    Unknown,
    /// It is the same program, with the forbidden words in order and its flags in any place or form.
    Similar,
    /// It starts with the forbidden words.
    Certain,
}

/// Checks a pattern as an owner typed it.
pub fn check_pattern(text: &str) -> Result<(), PatternError> {
    let is_program = |word: &String| {
        word.starts_with(|c: char| c.is_alphanumeric() || "./~*_".contains(c)) && !word.contains(char::is_whitespace)
    };
    let words = Pattern::parse(text)?.0;
    words.iter().find(|word| !word.contains('=')).is_some_and(is_program).then_some(()).ok_or(PatternError::NoProgram)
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

    /// Returns whether the pattern, as a grant, covers a command.
    /// It is read narrowly: assignments are words too, and a wildcard within a word never climbs by `..`.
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

    /// Returns whether a command has the pattern's program and subcommand, so that the grant was probably meant for it.
    pub(crate) fn starts_like(&self, command: &Command) -> bool {
        let is_name = |part: &&String| !part.starts_with('-') && !part.contains(['*', '/']);
        let names = self.0.iter().take(1).chain(self.0.get(1).filter(is_name));
        names.enumerate().all(|(at, name)| command.words.get(at).is_some_and(|word| word.text == *name))
    }

    /// Returns how closely a command matches the pattern as a prohibition.
    /// It is read widely: as a prefix, in any case, and past assignments and the program's folder.
    pub(crate) fn overlap(&self, command: &Command) -> Option<Overlap> {
        let by_name = [command.program()].into_iter().chain(command.arguments());
        if self.is_prefix_of(written(command).map(|word| word.text.as_str()))
            || self.is_prefix_of(command.words.iter().map(|word| word.text.as_str()))
            || self.is_prefix_of(by_name)
        {
            return Some(Overlap::Certain);
        }
        let parts: Vec<_> = self.0.iter().map(String::as_str).skip_while(|part| part.contains('=')).collect();
        let (program, arguments) = parts.split_first()?;
        if !wildcard_matches(&program_family(program), &program_family(command.program())) {
            None
        } else if has_arguments(command, arguments) {
            Some(Overlap::Similar)
        } else {
            (!command.words.iter().all(Word::is_literal)).then_some(Overlap::Unknown)
        }
    }

    fn is_prefix_of<'a>(&self, mut words: impl Iterator<Item = &'a str>) -> bool {
        // Case tells flags apart, as in `git branch -d` and `-D`.
        let fits = |part: &str, word: &str| {
            wildcard_matches(part, word)
                || (!part.starts_with('-') && wildcard_matches(&part.to_lowercase(), &word.to_lowercase()))
        };
        let fixed = self.0.strip_suffix(&["*".to_owned()]).unwrap_or(&self.0);
        fixed.iter().all(|part| words.next().is_some_and(|word| fits(part, word)))
    }
}

fn written(command: &Command) -> impl Iterator<Item = &Word> {
    command.assignments.iter().chain(&command.words)
}

/// Returns a program's name in lower case, without its folder or version: `/usr/bin/Python3.12` gives `python`.
fn program_family(program: &str) -> String {
    let name = program.rsplit('/').next().unwrap_or_default();
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_lowercase()
}

/// Returns whether a command has all of a pattern's flags anywhere, and all of its other words in order.
fn has_arguments(command: &Command, parts: &[&str]) -> bool {
    let simplify = |word: &str| word.trim_start_matches("./").trim_end_matches(['/', '.', ',', ':']).to_lowercase();
    let mut operands = command.operands().map(simplify).peekable();
    parts.iter().enumerate().all(|(at, part)| match *part {
        "*" => true,
        flag if flag.starts_with('-') => has_similar_flag(command, flag),
        // A last lone dot may be a full stop.
        "." if at + 1 == parts.len() && (parts.contains(&"*") || operands.peek().is_none()) => true,
        word => {
            let word = simplify(word);
            let last_segment = |operand: &str| operand.rsplit([':', '/', '=', '+']).next() == Some(&word);
            operands.any(|operand| wildcard_matches(&word, &operand) || last_segment(&operand))
        }
    })
}

/// Returns whether a command has a flag in some form: abbreviated, in a cluster, or short for long and long for short.
fn has_similar_flag(command: &Command, flag: &str) -> bool {
    let name = |flag: &str| flag.trim_start_matches('-').split('=').next().unwrap_or_default().to_lowercase();
    let flags = command.arguments().filter(|argument| argument.starts_with('-'));
    let (long, short): (Vec<_>, Vec<_>) = flags.partition(|flag| flag.starts_with("--"));
    let wanted = name(flag);
    let is_same = |given: &&str| {
        let given = name(given);
        wildcard_matches(&wanted, &given)
            || (given.len().min(wanted.len()) > 1 && (given.starts_with(&wanted) || wanted.starts_with(&given)))
    };
    let in_cluster = |letter: char| short.iter().any(|cluster| name(cluster).contains(letter));
    let mut letters = wanted.chars().filter(|letter| *letter != '*');
    long.iter().chain(&short).any(is_same)
        || if flag.starts_with("--") {
            letters.next().is_none_or(in_cluster)
        } else {
            letters.all(|letter| in_cluster(letter) || long.iter().any(|given| name(given).starts_with(letter)))
        }
}

/// Returns a pattern for commands like this one: a build tool's task with any arguments, or else the very same words.
pub(crate) fn suggest_pattern(command: &Command) -> Option<String> {
    let is_bare =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./=:@+".contains(c));
    let is_task = |word: &str| is_bare(word) && word.starts_with(|c: char| c.is_ascii_lowercase());
    let words: Vec<_> = written(command).map(|word| word.text.as_str()).collect();
    let pattern = match words.as_slice() {
        _ if command.is(WRAPPERS) || command.is(EVALUATORS) => return None,
        [program @ ("npm" | "pnpm" | "yarn"), "run", script, ..] if is_task(script) => {
            format!("{program} run {script} *")
        }
        [program, task, ..]
            if listed(WITH_SUBCOMMANDS, program) && is_task(task) && !listed(OPEN_SUBCOMMANDS, task) =>
        {
            format!("{program} {task} *")
        }
        [program, ..] if listed(CHECKERS, program) => format!("{program} *"),
        words if words.iter().all(|word| is_bare(word)) => words.join(" "),
        _ => return None,
    };
    check_pattern(&pattern).is_ok().then_some(pattern)
}

/// Returns whether a text matches a pattern in which `*` stands for any text.
pub(crate) fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}
