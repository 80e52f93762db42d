//! The one table of programs that only read.
//!
//! It answers two questions. [`Command::is_read_only`] says that a command changes none of the files that it names.
//! [`Command::reading`] says exactly which files it reads, which takes a known flag and a literal word throughout.

use super::{Command, Word, listed};

/// How much of a folder a call takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    Entry,
    /// The names of all that is under it.
    Names,
    Contents,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Reading<'a> {
    pub paths: Vec<&'a str>,
    pub depth: Depth,
}

struct Reader {
    programs: &'static str,
    /// Short flags. One that is followed by `:` takes a value.
    short: &'static str,
    /// Long flags. One that ends in `=` takes a value, which must be in the same word.
    long: &'static str,
    operands: Operands,
    /// Whether a command has a flag or an operand that makes the program write.
    writes: fn(&Command) -> bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operands {
    Text,
    Files,
    /// A second one would be written to.
    OneFile,
    PatternThenFiles,
    /// A sed script that prints some lines, then files.
    LinesThenFiles,
    /// There is no telling which files the program reads.
    Unknown,
}

const fn reader(programs: &'static str, short: &'static str, long: &'static str, operands: Operands) -> Reader {
    Reader { programs, short, long, operands, writes: |_| false }
}

impl Reader {
    const fn unless(self, writes: fn(&Command) -> bool) -> Self {
        Self { writes, ..self }
    }
}

/// Returns whether a sed command may do more than print some lines.
fn sed_writes(command: &Command) -> bool {
    let is_address = |text: &str| match text.strip_prefix('/').and_then(|text| text.strip_suffix('/')) {
        Some(expression) => !expression.contains(['/', '\n']),
        None => text.chars().all(|c| c.is_ascii_digit() || c == ',' || c == '$'),
    };
    command.arguments().any(|argument| argument.starts_with('-') && !listed("-n -E -r", argument))
        || !command.operands().next().and_then(|script| script.strip_suffix('p')).is_some_and(is_address)
}

const SEARCH_FLAGS: &str = "color= count files files-with-matches fixed-strings ignore-case invert-match line-number \
    only-matching word-regexp extended-regexp recursive hidden no-heading context= max-count= include= exclude= \
    exclude-dir= glob= type=";
const READERS: &[Reader] = &[
    reader("cat", "AbeEnstTv", "number", Operands::Files),
    reader("head tail", "0123456789qvc:n:", "lines= bytes=", Operands::Files),
    reader("ls", "1aAcCdFghilnoprRsStu", "all color color= group-directories-first", Operands::Files),
    reader("tree", "adfFhiL:I:", "dirsfirst noreport", Operands::Files).unless(|tree| tree.has_flag("oR", &[])),
    reader("du", "achkmsd:", "max-depth=", Operands::Files),
    reader("wc", "clLmw", "lines words bytes", Operands::Files),
    reader("nl", "b:", "", Operands::Files),
    reader("stat", "c:", "format=", Operands::Files),
    reader("tac cmp md5sum sha1sum sha256sum", "", "", Operands::Files),
    reader("sort", "bdfghMnrsuVk:t:", "reverse unique", Operands::Files)
        .unless(|sort| sort.has_flag("o", &["o", "co"])),
    reader("cut", "sb:c:d:f:", "", Operands::Files),
    reader("uniq", "cdiu", "count", Operands::OneFile)
        .unless(|uniq| uniq.arguments().any(|word| word == "-") || uniq.operands().count() > 1),
    reader("grep egrep fgrep", "0123456789abcEFhHiIlLnoPqrsvwxA:B:C:e:m:", SEARCH_FLAGS, Operands::PatternThenFiles),
    reader("rg", "cFHiIlnNoqsSuUvwxA:B:C:e:g:m:t:T:", SEARCH_FLAGS, Operands::PatternThenFiles)
        .unless(|rg| rg.has_flag("", &["pre"])),
    reader("sed", "n", "", Operands::LinesThenFiles).unless(sed_writes),
    reader("tr", "cds", "", Operands::Text),
    reader("echo", "neE", "", Operands::Text),
    reader("pwd true basename dirname", "", "", Operands::Text),
    reader(
        "diff comm file more od hexdump strings realpath readlink test [ jq cksum shasum sha512sum",
        "",
        "",
        Operands::Unknown,
    ),
    reader("less", "", "", Operands::Unknown).unless(|less| less.arguments().any(|word| word.starts_with(['-', '+']))),
];
const FIND_SWITCHES: &str = "-print -print0 -prune -empty -not -o -a -or -and ! ( )";
const FIND_TESTS: &str = "-name -iname -path -ipath -type -maxdepth -mindepth -size -mtime -mmin";

impl Command {
    /// Returns whether the program changes none of the files that it is given. Redirections are left to the caller.
    pub(crate) fn is_read_only(&self) -> bool {
        let reader = READERS.iter().find(|reader| self.is(reader.programs));
        reader.is_some_and(|reader| !(reader.writes)(self)) || self.reading().is_some()
    }

    /// Returns what the program reads, if that is plainly all that it does. Redirections are left to the caller.
    pub(crate) fn reading(&self) -> Option<Reading<'_>> {
        let program = self.words.first()?.text.as_str();
        if !self.assignments.is_empty() || !self.words.iter().all(Word::is_literal) {
            return None;
        }
        match program {
            "find" => self.finding(),
            _ => READERS.iter().find(|reader| listed(reader.programs, program))?.read(self),
        }
    }

    /// Returns how far the program goes into the folders that it is given.
    pub(crate) fn depth(&self) -> Depth {
        let recursive = |letters| self.has_flag(letters, &["rec", "archive", "dereference-r", "directories"]);
        match self.program() {
            "rg" | "ag" | "ack" | "tar" | "zip" | "7z" | "rsync" | "mv" | "diff" => Depth::Contents,
            "grep" | "egrep" | "fgrep" if recursive("rRd") => Depth::Contents,
            "cp" | "scp" | "rm" | "chmod" | "chown" if recursive("rRa") => Depth::Contents,
            "find" if self.finding().is_none() => Depth::Contents,
            "find" | "tree" | "du" => Depth::Names,
            "ls" if recursive("R") => Depth::Names,
            _ => Depth::Entry,
        }
    }

    fn finding(&self) -> Option<Reading<'_>> {
        let is_path = |argument: &&str| !argument.starts_with(['-', '!', '(']);
        let mut tests = self.arguments().skip_while(is_path);
        while let Some(test) = tests.next() {
            if listed(FIND_TESTS, test) {
                tests.next()?;
            } else if !listed(FIND_SWITCHES, test) {
                return None;
            }
        }
        Some(Reading::new(self.arguments().take_while(is_path).collect(), Depth::Names))
    }
}

impl<'a> Reading<'a> {
    /// Makes a reading. A recursive command with no path reads the current folder.
    fn new(paths: Vec<&'a str>, depth: Depth) -> Self {
        Self { paths: if paths.is_empty() && depth > Depth::Entry { vec!["."] } else { paths }, depth }
    }
}

impl Reader {
    fn read<'a>(&self, command: &'a Command) -> Option<Reading<'a>> {
        let (mut arguments, mut operands, mut late_values) = (command.arguments(), Vec::new(), Vec::new());
        let mut pattern_given = false;
        while let Some(argument) = arguments.next() {
            if argument == "--" {
                operands.extend(&mut arguments);
            } else if let Some(long) = argument.strip_prefix("--") {
                listed(self.long, long.split_inclusive('=').next()?).then_some(())?;
                pattern_given |= long == "files";
            } else if let Some(flags) = argument.strip_prefix('-').filter(|flags| !flags.is_empty()) {
                if let Some((flag, value)) = self.valued_flag(flags)? {
                    // tree takes a value from the next word, and reads the rest of the cluster as more flags.
                    if command.is("tree") && !value.is_empty() {
                        return None;
                    }
                    pattern_given |= flag == 'e';
                    // Outside GNU, all that follows the first operand is a file.
                    let value = if value.is_empty() { Some(arguments.next()?) } else { None };
                    late_values.extend(value.filter(|_| !operands.is_empty()));
                }
            } else {
                operands.push(argument);
            }
        }
        let prints_lines = |script: &str| script.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',') == "p";
        let paths = match (self.operands, operands.split_first()) {
            (Operands::Unknown, _) => return None,
            (Operands::Text, _) => return Some(Reading { paths: Vec::new(), depth: Depth::Entry }),
            (Operands::OneFile, Some(_)) if command.arguments().last() != operands.first().copied() => return None,
            (Operands::OneFile, Some((_, [_, ..]))) => return None,
            (Operands::LinesThenFiles, Some((script, files))) => prints_lines(script).then(|| files.to_vec())?,
            (Operands::PatternThenFiles, Some((_, files))) if !pattern_given => files.to_vec(),
            _ => operands,
        };
        let mut reading = Reading::new(paths, command.depth());
        reading.paths.extend(late_values);
        Some(reading)
    }

    /// Returns the flag of a cluster that takes a value, and the rest of the cluster.
    /// The outer `None` means that a flag is unknown.
    fn valued_flag<'a>(&self, flags: &'a str) -> Option<Option<(char, &'a str)>> {
        let mut letters = flags.chars();
        while let Some(letter) = letters.next() {
            if self.short.split_once(letter).filter(|_| letter != ':')?.1.starts_with(':') {
                return Some(Some((letter, letters.as_str())));
            }
        }
        Some(None)
    }
}
