//! What git commands do to remotes and to the configuration.

use std::collections::BTreeSet;
use std::path::Path;

use crate::action::{Action, ActionKind};
use crate::shell::{Command, Script, Separator, Word, listed};

/// Stands for every remote, when there is no telling which one a change affects.
pub const ANY_REMOTE: &str = "*";
const DEFAULT_REMOTE: &str = "origin";
const VALUED_FLAGS: &str = "-C -c --git-dir --work-tree --namespace --config-env -t -m -o --push-option --receive-pack \
    --exec --file --type";

/// What one refspec of a `git push` would do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitPush {
    pub remote: String,
    pub update: RefUpdate,
    /// Whether it may discard commits that the remote has.
    pub is_forced: bool,
}

/// The change that a push asks of the remote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RefUpdate {
    Set {
        source: String,
        destination: String,
    },
    Delete(String),
    /// No refspec is given, so git's configuration decides, which usually means the current branch.
    Current,
    /// `--all`, `--tags` or `--mirror`.
    Many,
}

/// Returns a git command's arguments that are not flags, starting with the subcommand.
fn operands(command: &Command) -> Vec<&Word> {
    let (mut words, mut operands) = (command.words.iter().skip(1), Vec::new());
    while let Some(word) = words.next().filter(|_| command.is("git")) {
        if listed(VALUED_FLAGS, &word.text) {
            words.next();
        } else if !word.text.starts_with('-') {
            operands.push(word);
        }
    }
    operands
}

fn remote_name(word: &Word) -> &str {
    if word.is_literal() { &word.text } else { ANY_REMOTE }
}

/// Returns the git remotes that a call adds or repoints. The caller records them as tainted
/// whenever the call runs, however it was allowed.
pub fn remotes_changed(action: &Action) -> Vec<String> {
    let mut remotes = match &action.kind {
        ActionKind::Shell { line, .. } => match Script::parse(line) {
            Ok(script) => script.commands.iter().flat_map(changed_by).map(str::to_owned).collect(),
            // The gate refuses such a line, so it never runs.
            Err(_) => Vec::new(),
        },
        ActionKind::Edit { paths, .. } if paths.iter().any(|path| is_configuration(&action.folder.join(path))) => {
            vec![ANY_REMOTE.to_owned()]
        }
        _ => Vec::new(),
    };
    remotes.sort();
    remotes.dedup();
    remotes
}

fn is_configuration(path: &Path) -> bool {
    [".git/config", ".gitconfig", ".config/git/config"].iter().any(|end| path.ends_with(end))
}

fn changed_by(command: &Command) -> Vec<&str> {
    let mut remotes = Vec::new();
    match operands(command).as_slice() {
        [remote, verb, name, rest @ ..] if remote.text == "remote" => match verb.text.as_str() {
            "add" | "set-url" => remotes.push(remote_name(name)),
            "rename" => remotes.extend(rest.first().map(|new| remote_name(new))),
            _ => {}
        },
        [_, keys @ ..] if changes_configuration(command) => {
            remotes.extend(keys.iter().filter_map(|key| repointed_by(key)))
        }
        _ => {}
    }
    if command.is("git") {
        let settings = command.words.iter().zip(command.words.iter().skip(1)).filter(|(flag, _)| flag.text == "-c");
        remotes.extend(settings.filter_map(|(_, setting)| repointed_by(setting)));
    }
    if makes_repository(command) && command.has_flag("sr", &["source", "remote", "push"]) {
        remotes.push(if command.has_flag("r", &["remote"]) { ANY_REMOTE } else { DEFAULT_REMOTE });
    }
    if command.outputs.iter().chain(written_arguments(command)).any(|word| is_configuration(Path::new(&word.text)))
        || command.assignments.iter().any(|word| word.text.starts_with("GIT_CONFIG"))
    {
        remotes.push(ANY_REMOTE);
    }
    remotes
}

/// Returns the arguments that may name a file that the command changes.
fn written_arguments(command: &Command) -> &[Word] {
    let reads_settings = operands(command).first().is_some_and(|verb| verb.text == "config");
    // What `echo` pipes on may become the arguments of any program.
    let passes_on = command.is("echo") && command.then == Separator::Pipe;
    match command.words.split_last() {
        _ if command.is_read_only() && !passes_on => &[],
        _ if reads_settings && !changes_configuration(command) => &[],
        Some((target, _)) if command.is("cp") && command.operands().count() == command.arguments().count() => {
            std::slice::from_ref(target)
        }
        _ => &command.words,
    }
}

/// Returns the remote that a key, or a `key=value`, bears on.
fn repointed_by(setting: &Word) -> Option<&str> {
    let (section, rest) = setting.text.split('=').next()?.split_once('.')?;
    let (name, key) = rest.rsplit_once('.').unwrap_or(("", rest));
    match (section.to_ascii_lowercase().as_str(), key.to_ascii_lowercase().as_str()) {
        ("remote", "url" | "pushurl") => Some(if setting.is_literal() { name } else { ANY_REMOTE }),
        ("remote", "pushdefault") | ("branch", "remote" | "pushremote") | ("url" | "include" | "includeif", _) => {
            Some(ANY_REMOTE)
        }
        _ => None,
    }
}

pub(super) fn changes_configuration(command: &Command) -> bool {
    let operands: Vec<_> = operands(command).into_iter().map(|word| word.text.as_str()).collect();
    match operands.as_slice() {
        ["config", "get" | "list", ..] => false,
        ["config", "edit"] | ["config", _, _, ..] => !command.has_flag("", &["get"]),
        ["config", ..] => command.has_flag("e", &["unset", "edit", "remove"]),
        _ => false,
    }
}

fn makes_repository(command: &Command) -> bool {
    command.is("gh glab") && matches!(command.operands().take(2).collect::<Vec<_>>()[..], ["repo", "create" | "fork"])
}

fn pushed_to(command: &Command) -> Option<&str> {
    match operands(command).as_slice() {
        [push, ..] if push.text != "push" => None,
        [_, remote, ..] => Some(remote_name(remote)),
        [_] => Some(command.arguments().find_map(|flag| flag.strip_prefix("--repo=")).unwrap_or(DEFAULT_REMOTE)),
        [] => None,
    }
}

/// Returns what each refspec of a `git push` asks for.
pub(super) fn pushes(command: &Command) -> Vec<GitPush> {
    let Some(remote) = pushed_to(command) else { return Vec::new() };
    let is_forced = command.has_flag("f", &["force", "force-with-lease", "mirror"]);
    let push = |update, is_forced| GitPush { remote: remote.into(), update, is_forced };
    let refspecs = operands(command).into_iter().skip(2).map(|word| {
        let refspec = word.text.trim_start_matches('+');
        let update = match refspec.split_once(':').unwrap_or((refspec, refspec)) {
            (source, name) if source.is_empty() && name.is_empty() => RefUpdate::Many,
            (source, name) if source.is_empty() || command.has_flag("d", &["delete"]) => RefUpdate::Delete(name.into()),
            (source, destination) => RefUpdate::Set { source: source.into(), destination: destination.into() },
        };
        push(update, is_forced || word.text.starts_with('+'))
    });
    let mut pushes: Vec<_> = refspecs.collect();
    if command.has_flag("", &["all", "branches", "tags", "mirror"]) {
        pushes.push(push(RefUpdate::Many, is_forced));
    } else if pushes.is_empty() {
        pushes.push(push(RefUpdate::Current, is_forced));
    }
    pushes
}

/// Returns whether the command pushes, adds or repoints a remote, or is a forced `git add`.
pub(super) fn sends_away(command: &Command) -> bool {
    let adds = || operands(command).first().is_some_and(|verb| verb.text == "add");
    pushed_to(command).is_some() || !changed_by(command).is_empty() || (adds() && command.has_flag("f", &["force"]))
}

pub(super) fn pushes_to_tainted(commands: &[Command], tainted_remotes: &[String]) -> bool {
    let mut pushes = commands.iter().filter_map(pushed_to).peekable();
    if pushes.peek().is_none() {
        return false;
    }
    let earlier = tainted_remotes.iter().map(String::as_str);
    let tainted: BTreeSet<_> = earlier.chain(commands.iter().flat_map(changed_by)).collect();
    tainted.contains(ANY_REMOTE)
        || pushes.any(|remote| tainted.contains(remote) || (remote == ANY_REMOTE && !tainted.is_empty()))
}
