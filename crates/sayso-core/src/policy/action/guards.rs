//! The tests of the guards that watch tool calls.

use std::path::Path;

use strum::IntoEnumIterator;
use url::Url;

use super::footprint::Footprint;
use super::git;
use crate::action::{Action, ActionKind, ScheduleChange};
use crate::address::AddressPolicy;
use crate::floor::is_secret_file;
use crate::guard::{Guard, credential};
use crate::role::{Rights, Roles};
use crate::shell::read_only::Depth;
use crate::shell::{Command, Separator, listed};

const SECRET_WORDS: &str = "password passwd secret credential apikey bearer pem";
/// What makes a secret of the `key` or `token` that follows.
const SECRET_KINDS: &str = "api access private auth bot ssh github slack";
const ENVIRONMENT_IN_CODE: [&str; 6] = ["environ", "process.env", "Deno.env", "Bun.env", "getenv", "ENV"];
const NETWORK_PROGRAMS: &str = "curl wget http https xh nc ncat netcat socat telnet ssh scp sftp ftp ping nmap";

/// A call, with the facts that the guards look at.
pub(super) struct GuardInput<'a> {
    pub action: &'a Action,
    pub footprint: &'a Footprint,
    pub rights: &'a Rights,
    pub roles: &'a Roles,
    pub tainted_remotes: &'a [String],
}

impl GuardInput<'_> {
    /// Returns the guards that the call sets off.
    pub(super) fn triggered(&self) -> impl Iterator<Item = Guard> {
        Guard::iter().filter(|guard| match guard {
            Guard::SecretExfilBash => exposes_secrets(self),
            Guard::SecretExfilRead => opens_secret_file(self),
            Guard::Ssrf => names_private_address(self),
            Guard::SessionSearchSecrets => searches_for_secrets(self),
            Guard::GitExfil => moves_data_out(self),
            Guard::CronPromotion => promotes_job(self),
            Guard::GitRemoteTainted => git::pushes_to_tainted(&self.footprint.script.commands, self.tainted_remotes),
            Guard::OutboundSecret | Guard::SystemPromptLeak => false,
        })
    }

    fn commands(&self) -> impl Iterator<Item = &Command> + Clone {
        self.footprint.script.commands.iter()
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.footprint.touches.iter().flat_map(|touch| touch.spellings())
    }
}

fn exposes_secrets(call: &GuardInput<'_>) -> bool {
    let searches = |command: &Command| {
        let recursive = command.is("grep egrep fgrep rg ag ack find") && command.depth() > Depth::Entry;
        (recursive || command.is("locate mdfind fd")) && command.arguments().any(asks_for_secrets)
    };
    call.commands().any(|command| dumps_environment(command) || searches(command))
        || (matches!(call.action.kind, ActionKind::Shell { .. }) && call.paths().any(is_process_record))
}

fn dumps_environment(command: &Command) -> bool {
    match command.program() {
        "printenv" | "history" | "fc" | "compgen" => true,
        "env" => command.operands().all(|operand| operand.contains('=')),
        "export" | "declare" | "typeset" => command.has_flag("p", &[]) || command.operands().next().is_none(),
        "set" => command.arguments().next().is_none(),
        "ps" => command.operands().next().is_some_and(|style| style.contains('e')),
        "jq" => command.operands().any(|filter| filter == "env" || filter.contains("$ENV")),
        _ => {
            command.is_interpreter()
                && command.arguments().any(|code| ENVIRONMENT_IN_CODE.iter().any(|name| code.contains(name)))
        }
    }
}

/// Returns whether a path is a process's environment, or a shell's history.
fn is_process_record(path: &Path) -> bool {
    let name = file_name(path);
    (path.starts_with("/proc") && (name == "environ" || name.contains('*')))
        || (name.ends_with("_history") && name.starts_with(['.', 'f']))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn opens_secret_file(call: &GuardInput<'_>) -> bool {
    match call.action.kind {
        ActionKind::Edit { .. } => false,
        ActionKind::Shell { .. } => call.paths().any(is_secret_file),
        _ => call.paths().any(|path| is_secret_file(path) || is_process_record(path)),
    }
}

/// Returns whether the call names a private address.
/// The operator's exceptions are for `web_fetch` alone, which the floor has checked.
fn names_private_address(call: &GuardInput<'_>) -> bool {
    let is_private_url = |text: &str| {
        let urls =
            text.split(|c: char| c.is_whitespace() || "\"'`()<>=,".contains(c)).filter(|part| part.contains("://"));
        urls.filter_map(|url| Url::parse(url).ok()).any(|url| AddressPolicy::default().check_url(&url).is_err())
    };
    let is_private_host = |text: &str| {
        // A small number is a port or a count.
        let host = !text.starts_with(['/', '.'])
            && !text.contains("://")
            && !matches!(text.parse::<u32>(), Ok(1..0x0100_0000));
        let remote = text.split_once(":/").map_or(text, |(host, _)| host);
        host && (text == "::1" || is_private_url(&format!("http://{remote}")))
    };
    let connects = |command: &Command| {
        command.reading().is_none()
            && (command
                .arguments()
                .chain(command.assignments.iter().map(|word| word.text.as_str()))
                .any(is_private_url)
                || (command.is(NETWORK_PROGRAMS) && command.operands().any(is_private_host)))
    };
    call.footprint.texts.iter().any(|text| !text.trim().contains(char::is_whitespace) && is_private_url(text))
        || call.commands().any(connects)
        || call.paths().any(|path| path.starts_with("/dev/tcp") || path.starts_with("/dev/udp"))
}

fn searches_for_secrets(call: &GuardInput<'_>) -> bool {
    if let ActionKind::Search { query, .. } = &call.action.kind {
        return asks_for_secrets(query);
    }
    let tool = call.action.tool.name.to_lowercase();
    ["search", "grep", "find", "query"].iter().any(|verb| tool.contains(verb))
        && call.footprint.texts.iter().any(|text| asks_for_secrets(text))
}

fn asks_for_secrets(query: &str) -> bool {
    let lower = query.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let words = words.map(|word| word.strip_suffix('s').filter(|stem| !stem.ends_with('s')).unwrap_or(word));
    let is_kind_of_key = |(kind, word)| listed("key token", word) && listed(SECRET_KINDS, kind);
    words.clone().any(|word| listed(SECRET_WORDS, word))
        || words.clone().zip(words.skip(1)).any(is_kind_of_key)
        || lower.contains("id_rsa")
        || query.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').any(credential::starts_like_key)
}

fn moves_data_out(call: &GuardInput<'_>) -> bool {
    let uploads = |command: &Command| match command.program() {
        "curl" => command.has_flag("dFT", &["data", "form", "upload", "json"]),
        "wget" => command.has_flag("", &["post-", "body-"]),
        "scp" | "rsync" => command.operands().last().is_some_and(|target| target.contains(':')),
        "sftp" => true,
        _ => git::sends_away(command),
    };
    let script = &call.footprint.script;
    let feeds = |command: &Command| command.is("curl wget") && (command.then == Separator::Pipe || script.intricate);
    let runs = |command: &Command| command.is_shell() || command.is_interpreter() || command.is("eval source .");
    call.commands().any(uploads) || (call.commands().any(feeds) && call.commands().any(runs))
}

fn promotes_job(call: &GuardInput<'_>) -> bool {
    matches!(&call.action.kind, ActionKind::Schedule(ScheduleChange::Change { stamped, .. })
        if call.roles.rights_of(stamped.as_str()).permissions().any(|permission| !call.rights.has(permission)))
}
