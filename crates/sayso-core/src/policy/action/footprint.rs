//! Works out which paths a call would touch, and how.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::action::{Action, ActionKind};
use crate::floor::{FsView, PathAccess, Usage};
use crate::shell::read_only::Depth;
use crate::shell::{Command, Oversized, Script, Separator, Word};

/// The most bytes of text in one call's arguments, and in all the paths that it names.
pub(super) const ARGUMENT_LIMIT: usize = 1024 * 1024;
pub(super) const ARGUMENT_NESTING_LIMIT: usize = 64;
/// The most folders that a line may be in, given that any `cd` may fail.
const FOLDER_LIMIT: usize = 64;
const PATH_KEYS: [&str; 7] = ["path", "file", "dir", "folder", "source", "dest", "cwd"];

const READ: Usage = Usage { depth: Depth::Entry, may_write: false, glob: false };
const WRITE: Usage = Usage { may_write: true, ..READ };

/// The paths and commands of one call.
pub(super) struct Footprint {
    pub touches: Vec<PathAccess>,
    /// Empty unless the call is a shell line.
    pub script: Script,
    /// The text arguments of a tool that Sayso knows nothing more of.
    pub texts: Vec<String>,
    /// It reads files, and plainly does nothing else.
    pub only_reads: bool,
}

/// Gathers paths, each once.
struct PathCollector<'a> {
    home: &'a Path,
    /// Wherever a relative path may start.
    folders: Vec<PathBuf>,
    /// Whether a `cd` went by a glob.
    in_glob: bool,
    paths: BTreeSet<(OsString, Usage)>,
    bytes: usize,
}

impl Footprint {
    pub(super) fn of(action: &Action, fs: &FsView<'_>) -> Result<Self, Oversized> {
        let arguments = text_arguments(&action.arguments)?;
        let mut folders = vec![fs.workspace.join(&action.folder)];
        // A tool server may read a relative path from where it runs, or from the workspace that it was pointed at.
        folders.extend(matches!(action.kind, ActionKind::Server(_)).then(|| fs.workspace.to_owned()));
        let mut collector = PathCollector { home: fs.home, folders, in_glob: false, paths: BTreeSet::new(), bytes: 0 };
        let (mut script, mut texts) = (Script::default(), Vec::new());
        let mut only_reads = matches!(action.kind, ActionKind::Read { .. } | ActionKind::Search { .. });
        let whole = |usage| Usage { depth: Depth::Contents, ..usage };
        match &action.kind {
            ActionKind::Read { paths } => paths.iter().try_for_each(|path| collector.add(path, READ))?,
            ActionKind::Search { paths, .. } if paths.is_empty() => collector.add(".", whole(READ))?,
            ActionKind::Search { paths, .. } => paths.iter().try_for_each(|path| collector.add(path, whole(READ)))?,
            ActionKind::Edit { paths, .. } => paths.iter().try_for_each(|path| collector.add(path, whole(WRITE)))?,
            ActionKind::Shell { line, .. } => {
                script = Script::parse(line)?;
                only_reads = collector.script(&script)?;
            }
            ActionKind::Server(_) | ActionKind::Other => {
                let usage = if action.is_free_tool() { READ } else { WRITE };
                for (key, text) in arguments {
                    as_path(key, text).into_iter().try_for_each(|path| collector.add(path, usage))?;
                    texts.push(text.to_owned());
                }
            }
            ActionKind::Fetch { .. } | ActionKind::Schedule(_) | ActionKind::Subagent(_) => {}
        }
        let touch = |(path, usage): (OsString, Usage)| {
            let path = Path::new(&path);
            PathAccess { written: normalize(path), resolved: normalize(&(fs.resolve)(path)), usage }
        };
        Ok(Self { touches: collector.paths.into_iter().map(touch).collect(), script, texts, only_reads })
    }
}

impl PathCollector<'_> {
    fn add(&mut self, path: impl AsRef<Path>, usage: Usage) -> Result<(), Oversized> {
        let path = self.expand_home(path.as_ref());
        let usage = Usage { glob: usage.glob || self.in_glob, ..usage };
        let paths: Vec<_> = self.folders.iter().map(|folder| folder.join(&path).into_os_string()).collect();
        for path in paths {
            // A repeat costs less than a new path, which has to be resolved.
            let length = path.len();
            let is_new = self.paths.insert((path, usage));
            self.spend(if is_new { length } else { length / 8 + 1 })?;
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Oversized> {
        self.bytes += bytes;
        if self.bytes > ARGUMENT_LIMIT { Err(Oversized) } else { Ok(()) }
    }

    fn expand_home(&self, path: &Path) -> PathBuf {
        match path.to_str().and_then(|text| text.strip_prefix('~')) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => self.home.join(rest.trim_start_matches('/')),
            Some(other_user) => self.home.with_file_name(other_user),
            None => path.to_owned(),
        }
    }

    /// Returns whether the line plainly only reads.
    fn script(&mut self, script: &Script) -> Result<bool, Oversized> {
        self.add(".", READ)?;
        let mut only_reads = script.is_plain() && !script.commands.is_empty();
        let chained = script.is_plain() && script.commands.iter().all(|command| command.then != Separator::Regardless);
        let mut piped = false;
        for command in &script.commands {
            command.inputs.iter().try_for_each(|word| self.word(word, READ))?;
            command.outputs.iter().chain(&command.assignments).try_for_each(|word| self.word(word, WRITE))?;
            only_reads &= command.outputs.is_empty() && command.inputs.iter().all(Word::is_literal);
            only_reads &= match command.reading() {
                // What a wrapper is told by `echo` may be a path.
                Some(reading) if script.is_plain() || !command.is("echo") => {
                    reading.paths.iter().try_for_each(|path| self.add(path, Usage { depth: reading.depth, ..READ }))?;
                    true
                }
                _ if command.is("cd pushd") => {
                    self.enter(command, chained && !piped && command.then == Separator::And)?
                }
                _ => self.unknown(command).map(|()| false)?,
            };
            piped = command.then == Separator::Pipe;
        }
        Ok(only_reads)
    }

    /// Follows a `cd`. `must_succeed` is whether nothing more runs if it fails. Returns whether its target is plain.
    fn enter(&mut self, command: &Command, must_succeed: bool) -> Result<bool, Oversized> {
        let target = command.operands().next().unwrap_or("~");
        command.words.iter().skip(1).try_for_each(|word| self.word(word, READ))?;
        self.add(target, READ)?;
        let literal = command.words.iter().all(Word::is_literal);
        self.in_glob |= !literal;
        let path = self.expand_home(Path::new(&if literal { target.to_owned() } else { as_glob(target) }));
        let entered: Vec<_> = self.folders.iter().map(|folder| normalize(&folder.join(&path))).collect();
        if must_succeed {
            self.folders.clear();
        }
        self.folders.extend(entered);
        self.folders.sort();
        self.folders.dedup();
        if self.folders.len() > FOLDER_LIMIT {
            return Err(Oversized);
        }
        // Shells differ on where `..` leads after a link.
        let plain = matches!(command.words.as_slice(), [cd, to] if cd.text == "cd" && to.text == target);
        Ok(plain && literal && command.assignments.is_empty() && !target.contains(".."))
    }

    /// Collects the paths of a command that is not understood. Any of its words may be one.
    fn unknown(&mut self, command: &Command) -> Result<(), Oversized> {
        let Some((program, arguments)) = command.words.split_first() else { return Ok(()) };
        if program.text.contains('/') {
            self.word(program, READ)?;
        }
        let usage = Usage { depth: command.depth(), may_write: !command.is_read_only() || command.is("echo"), ..READ };
        match arguments.split_last() {
            Some((target, sources)) if command.is("cp mv ln rsync scp install") => {
                self.word(target, WRITE)?;
                for source in sources {
                    self.word(source, usage)?;
                    self.word(&Word { text: format!("{}/{}", target.text, source.file_name()), ..*source }, WRITE)?;
                }
            }
            _ => arguments.iter().try_for_each(|word| self.word(word, usage))?,
        }
        if usage.depth > Depth::Entry && command.is("grep egrep fgrep rg ag ack find ls tree du") {
            self.add(".", Usage { may_write: false, ..usage })?;
        }
        Ok(())
    }

    /// Collects the paths in a word.
    /// A path may be the whole word, follow a short flag, or be a part of it as in `--file=a`, `@a` or `HEAD:a`.
    fn word(&mut self, word: &Word, usage: Usage) -> Result<(), Oversized> {
        let text = word.text.as_str();
        let after_flag = text.strip_prefix('-').map(|flag| flag.trim_start_matches(|c: char| c.is_ascii_alphabetic()));
        let parts = text.split(['=', '@', ':', '<']).filter(|part| part.len() < text.len());
        for path in [text].into_iter().chain(after_flag).chain(parts) {
            match braces(path).filter(|_| !word.is_literal()) {
                Some((start, choices, end)) => {
                    choices
                        .split(',')
                        .try_for_each(|choice| self.add_spelling(&[start, choice, end].concat(), word, usage))?;
                }
                None => self.add_spelling(path, word, usage)?,
            }
        }
        Ok(())
    }

    fn add_spelling(&mut self, path: &str, word: &Word, usage: Usage) -> Result<(), Oversized> {
        self.spend(path.len())?;
        if path.trim_matches('-').is_empty() || (path.starts_with('-') && !path.contains('/')) {
            return Ok(());
        }
        let path = if word.is_literal() { path.to_owned() } else { as_glob(path) };
        self.add(&path, Usage { glob: !word.is_literal() && path.contains('*'), ..usage })
    }
}

fn braces(text: &str) -> Option<(&str, &str, &str)> {
    let (start, rest) = text.split_once('{')?;
    rest.split_once('}').filter(|(choices, _)| !choices.contains("..")).map(|(choices, end)| (start, choices, end))
}

/// Widens every kind of wildcard to `*`.
fn as_glob(text: &str) -> String {
    let mut closer = None;
    let widen = |letter| {
        match (closer, letter) {
            (Some(end), _) => {
                closer = Some(end).filter(|end| *end != letter);
                return None;
            }
            (None, '[') => closer = Some(']'),
            (None, '{') => closer = Some('}'),
            (None, '?') => {}
            (None, _) => return Some(letter),
        }
        Some('*')
    };
    text.chars().filter_map(widen).collect()
}

/// Removes `.` and `..` without looking at links.
fn normalize(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::with_capacity(path.as_os_str().len());
    for part in path.components() {
        if part == Component::ParentDir {
            normalized.pop();
        } else {
            normalized.push(part);
        }
    }
    normalized
}

fn as_path<'a>(key: &str, text: &'a str) -> Option<&'a str> {
    let named = || PATH_KEYS.iter().any(|name| key.len() < 32 && key.to_ascii_lowercase().contains(name));
    let shaped = text.starts_with(['/', '~', '.']) && !text.contains(char::is_whitespace);
    text.strip_prefix("file://").or_else(|| (!text.contains('\n') && (shaped || named())).then_some(text))
}

/// Returns every string in the arguments, with the key nearest to it.
fn text_arguments(arguments: &Value) -> Result<Vec<(&str, &str)>, Oversized> {
    let (mut texts, mut waiting, mut bytes) = (Vec::new(), vec![("", arguments, 0)], 0);
    while let Some((key, value, depth)) = waiting.pop() {
        bytes += match value {
            Value::String(text) => {
                texts.push((key, text.as_str()));
                text.len()
            }
            Value::Array(items) => {
                waiting.extend(items.iter().map(|item| (key, item, depth + 1)));
                items.len()
            }
            Value::Object(fields) => {
                waiting.extend(fields.iter().map(|(key, field)| (key.as_str(), field, depth + 1)));
                fields.keys().map(String::len).sum()
            }
            _ => 0,
        };
        if bytes > ARGUMENT_LIMIT || depth > ARGUMENT_NESTING_LIMIT {
            return Err(Oversized);
        }
    }
    Ok(texts)
}
