//! The card for a tool call: what it would do, in words, and then all of its arguments.

use std::path::{Path, PathBuf};

use sayso_core::action::{Action, ActionKind, Confinement, ScheduleChange, SubagentAccess};
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::policy::action::{Cause, Detail, HoldReason, Mismatch, NearMiss};
use sayso_core::request::Request;
use sayso_core::schedule::Schedule;
use sayso_core::time::Timestamp;
use sayso_core::zone::Zone;
use sayso_store::Job;

use super::arguments::Arguments;
use super::edit::{Edit, Reach};
use super::{details, headline, one_line, sentence, warning};
use crate::wording::{count, masked, masked_data, masked_prose, prose, tool};

/// The names that agents give to the path that a tool works on.
const PATH_KEYS: [&str; 4] = ["path", "file_path", "filePath", "notebook_path"];
/// The names that agents give to the folder that a command runs in.
const FOLDER_KEYS: [&str; 2] = ["workdir", "cwd"];
/// The most characters of a path in a headline. A longer one is listed below it.
const LONGEST_HEADLINE_PATH: usize = 80;

/// What a tool call's card needs to know besides the call.
pub(crate) struct ActionContext<'a> {
    /// The folder to which paths are shown as relative.
    pub(crate) workspace: &'a Path,
    /// The speaker's time zone.
    pub(crate) zone: &'a Zone,
    /// The job that the call would change or remove.
    pub(crate) job: Option<Job>,
    /// The pattern of the `run` grant that nearly covered the call.
    pub(crate) near_pattern: Option<String>,
    pub(crate) now: Timestamp,
}

/// A call in words, and the part of its arguments that has a better form than labelled values.
struct Summary {
    /// Completes "wants to".
    outcome: Text,
    content: Text,
}

pub(crate) fn action(request: &Request, action: &Action, why: &HoldReason, context: &ActionContext<'_>) -> Text {
    let mut arguments = Arguments::of(action);
    let Summary { outcome, content } = summarise(action, &mut arguments, &why.details, context);
    let mut text = headline(request, prose("wants to ").then(outcome));
    for clause in why.causes.iter().filter_map(|cause| concern(cause, context.workspace)) {
        text = text.below(warning(sentence(&clause)));
    }
    let missed = why.near_miss.as_ref().map(|miss| near_miss(miss, context.near_pattern.as_deref()));
    text.below(details::warnings(&why.details))
        .below(content)
        .below(arguments.fields())
        .below(details::notes(&why.details))
        .below(missed.unwrap_or_default())
}

/// Describes a call on one line, for the listing of a rule that grants it.
pub(crate) fn action_in_brief(action: &Action) -> String {
    masked(&match &action.kind {
        ActionKind::Shell { line, .. } => line.clone(),
        _ => format!("{} {}", action.tool, action.arguments),
    })
}

fn summarise(action: &Action, arguments: &mut Arguments, details: &[Detail], context: &ActionContext<'_>) -> Summary {
    let only = |outcome| Summary { outcome, content: Text::default() };
    match &action.kind {
        ActionKind::Shell { line, confinement } => {
            arguments.remove_shown(&["command"], |command| command == line);
            let names_folder = FOLDER_KEYS.iter().any(|key| arguments.text(key).is_some());
            arguments.remove_shown(&FOLDER_KEYS, |folder| context.workspace.join(folder) == action.folder);
            let mut content = Text::default().block(masked(line));
            if names_folder && action.folder != context.workspace {
                content = content.field("folder", relative(&action.folder, context.workspace));
            }
            let outcome = match confinement {
                Confinement::Sandboxed => "run a command",
                Confinement::Unconfined => "run a command with no sandbox",
            };
            Summary { outcome: prose(outcome), content }
        }
        ActionKind::Read { paths } => on_paths(prose("read "), paths, action, arguments),
        ActionKind::Search { paths, .. } => on_paths(prose("search "), paths, action, arguments),
        ActionKind::Edit { paths, diff: Some(patch) } => {
            arguments.remove_shown(&["command", "patchText"], |text| text == patch);
            let Summary { outcome, content } = on_paths(prose("edit "), paths, action, arguments);
            Summary { outcome, content: content.diff(masked_data(patch.trim_end_matches('\n'))) }
        }
        ActionKind::Edit { paths, diff: None } => edit(paths, action, arguments, details),
        ActionKind::Fetch { .. } => only(match action.fetched_host() {
            Some(host) => prose("read a page from ").code(host),
            None => prose("read a page"),
        }),
        ActionKind::Schedule(change) => schedule(change, arguments, context),
        ActionKind::Subagent(access) => {
            ["action", "operator"].into_iter().for_each(|key| arguments.remove(key));
            only(prose(match access {
                SubagentAccess::Reader => "start a subagent that only reads",
                SubagentAccess::Operator => "start a subagent that can make changes",
            }))
        }
        ActionKind::Server(_) | ActionKind::Other => only(prose("use ").code(tool(action))),
    }
}

/// Completes `verb` with the one path that a call works on, or with the number of paths, which are then listed.
fn on_paths(verb: Text, paths: &[PathBuf], action: &Action, arguments: &mut Arguments) -> Summary {
    let names: Vec<_> = paths.iter().map(|path| relative(&action.folder.join(path), &action.folder)).collect();
    if let [path] = paths {
        arguments.remove_shown(&PATH_KEYS, |written| action.folder.join(written) == action.folder.join(path));
    }
    match names.as_slice() {
        [name] if name.chars().nth(LONGEST_HEADLINE_PATH).is_none() => {
            Summary { outcome: verb.code(name), content: Text::default() }
        }
        _ => Summary {
            outcome: verb.plain(count(names.len(), "file")),
            content: Text::default().block(names.join("\n")),
        },
    }
}

fn edit(paths: &[PathBuf], action: &Action, arguments: &mut Arguments, details: &[Detail]) -> Summary {
    let Some(Edit { reach, diff, added, removed }) = Edit::take(arguments) else {
        let verb = match action.tool.name.as_str() {
            "delete" => prose("delete "),
            "move" => prose("move "),
            _ => prose("use ").code(tool(action)).plain(" on "),
        };
        return on_paths(verb, paths, action, arguments);
    };
    let replaces = details.iter().any(|detail| matches!(detail, Detail::Replaces(_)));
    let (verb, size) = match reach {
        Reach::Part => ("edit ", format!(" (+{added} −{removed})")),
        Reach::WholeFile => (if replaces { "overwrite " } else { "create " }, format!(" ({})", count(added, "line"))),
    };
    let Summary { outcome, content } = on_paths(prose(verb), paths, action, arguments);
    Summary { outcome: outcome.plain(size), content: content.diff(masked_data(&diff)) }
}

fn schedule(change: &ScheduleChange, arguments: &mut Arguments, context: &ActionContext<'_>) -> Summary {
    let when = |schedule: &Schedule| {
        Text::default().plain(format!("{} ({}) · ", schedule.in_words(), schedule.zone().name())).code(schedule.cron())
    };
    let mut content = Text::default();
    let zone = arguments.text("timezone").unwrap_or(context.zone.name());
    let new = arguments.text("cron").and_then(|cron| Schedule::new(cron, zone, context.now).ok());
    if let (ScheduleChange::Add | ScheduleChange::Change { .. }, Some(new), Some(prompt)) =
        (change, new, arguments.text("prompt"))
    {
        content = content.quote(masked_prose(prompt)).bold("Runs").plain(" ").then(when(&new));
        ["cron", "timezone", "prompt"].into_iter().for_each(|key| arguments.remove(key));
    }
    arguments.remove("action");
    let mut outcome = prose(match change {
        ScheduleChange::Add => "schedule a job",
        ScheduleChange::Change { own: true, .. } => "change their job",
        ScheduleChange::Change { own: false, .. } => "change someone else's job",
        ScheduleChange::RemoveOwn => "remove their job",
        ScheduleChange::RemoveOther => "remove someone else's job",
    });
    if let Some(Job { id, plan, .. }) = &context.job {
        arguments.remove("id");
        outcome = outcome.plain(" ").code(id);
        let made = format!("Until now it runs for {} ", literal::name(&plan.maker_name));
        content = content.line().plain(made).then(when(&plan.schedule)).plain(":").quote(masked_prose(&plan.prompt));
    }
    Summary { outcome, content }
}

/// Shows a path as relative to a folder, or whole if it is outside.
fn relative(path: &Path, folder: &Path) -> String {
    match path.strip_prefix(folder).unwrap_or(path).to_string_lossy() {
        path if path.is_empty() => ".".to_owned(),
        path => one_line(&path),
    }
}

/// Says why a call is held, with no name of a guard or a permission. That no rule allows it goes without saying.
fn concern(cause: &Cause, workspace: &Path) -> Option<String> {
    Some(match cause {
        Cause::NoRule => return None,
        Cause::Guard(guard) => format!("it {}", guard.concern()),
        Cause::ProtectedFile(path) => {
            format!("it may change {}, which git or an agent obeys", relative(path, workspace))
        }
        Cause::MayReachPrivate => "it might reach private/, which they may not see".to_owned(),
        Cause::OthersPresent => "other people's words, a page or a file may have steered the agent".to_owned(),
        other => other.to_string(),
    })
}

fn near_miss(NearMiss { rule, mismatch }: &NearMiss, pattern: Option<&str>) -> Text {
    let how = match mismatch {
        Mismatch::Arguments => prose("the arguments differ"),
        Mismatch::Assignment => prose("the line sets a variable first"),
        Mismatch::Redirection => prose("the line redirects from or to a file"),
        Mismatch::NotPlain => prose("the line has a variable, a substitution or a compound command"),
        Mismatch::OtherCommand { program } => prose("the line also runs ").code(literal::name(&masked(program))),
    };
    let allows = match pattern {
        Some(pattern) => prose(" allows ").code(literal::shorten(&masked(pattern), 80)),
        None => prose(" nearly covers it"),
    };
    prose("Rule ").code(rule).then(allows).plain(", but ").then(how).plain(".")
}
