//! Shell lines, read as far as they can be without running them.
//!
//! A flat line of commands, pipes and lists is read exactly. In anything more intricate the commands are still
//! gathered for the floor and the guards to look at, but nothing is allowed on the strength of that reading.

mod here_document;
mod literal_document;
mod pattern;
pub(crate) mod read_only;
mod scan;
#[cfg(test)]
mod tests;
mod token;
mod word;

pub(crate) use self::pattern::{Overlap, Pattern, suggest_pattern, wildcard_matches};
pub use self::pattern::{PatternError, check_pattern};
pub(crate) use self::word::{Spelling, Word};

/// The most bytes in one line.
pub(crate) const LINE_LIMIT: usize = 64 * 1024;
/// How deep substitutions and wrappers such as `sh -c` may nest.
pub(crate) const NESTING_LIMIT: usize = 16;

const SHELLS: &str = "sh bash zsh dash ash ksh fish csh tcsh pwsh";
const INTERPRETERS: &str = "python node nodejs deno bun perl ruby php lua awk gawk osascript";

/// The line is too long, or nests too deeply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Oversized;

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub commands: Vec<Command>,
    /// It has a substitution, a compound command or a here-document, or it does not parse.
    pub intricate: bool,
    /// Some command runs another that it is handed, as `sh -c` and `sudo` do.
    pub wraps: bool,
    /// It redirects from or to a file. `2>&1` and `2>/dev/null` don't count.
    pub redirects: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Command {
    pub assignments: Vec<Word>,
    /// The program, then its arguments.
    pub words: Vec<Word>,
    pub inputs: Vec<Word>,
    pub outputs: Vec<Word>,
    /// Found inside a substitution or a wrapper.
    pub inner: bool,
    pub then: Separator,
}

/// What follows a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Separator {
    #[default]
    End,
    And,
    Pipe,
    /// What comes next may run though this command failed.
    Regardless,
}

impl Script {
    pub(crate) fn parse(line: &str) -> Result<Self, Oversized> {
        scan::scan(line)
    }

    /// Returns whether the commands that are written are the ones that run.
    pub(crate) fn is_plain(&self) -> bool {
        !self.intricate && !self.wraps
    }

    pub(crate) fn outer(&self) -> impl Iterator<Item = &Command> + Clone {
        self.commands.iter().filter(|command| !command.inner)
    }
}

impl Command {
    /// Returns the program's name, without its folder.
    pub(crate) fn program(&self) -> &str {
        self.words.first().map_or("", Word::file_name)
    }

    /// Returns whether the program is one of `programs`, which are separated by spaces.
    pub(crate) fn is(&self, programs: &str) -> bool {
        listed(programs, self.program())
    }

    pub(crate) fn is_shell(&self) -> bool {
        self.is(SHELLS)
    }

    pub(crate) fn is_interpreter(&self) -> bool {
        listed(INTERPRETERS, self.program().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = &str> + Clone {
        self.words.iter().skip(1).map(|word| word.text.as_str())
    }

    /// Returns the arguments that are not flags. A flag's value may be among them.
    pub(crate) fn operands(&self) -> impl Iterator<Item = &str> + Clone {
        self.arguments().filter(|argument| !argument.starts_with('-'))
    }

    /// Returns whether it has a short flag among `letters`, or a long one that starts like one of `names`.
    pub(crate) fn has_flag(&self, letters: &str, names: &[&str]) -> bool {
        self.arguments().filter_map(|argument| argument.strip_prefix('-')).any(|flag| match flag.strip_prefix('-') {
            Some(long) => names.iter().any(|name| long.starts_with(name)),
            None => flag.chars().take_while(char::is_ascii_alphanumeric).any(|letter| letters.contains(letter)),
        })
    }
}

/// Returns whether `name` is in a list that is separated by spaces.
pub(crate) fn listed(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == name)
}
