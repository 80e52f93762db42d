//! Every line here is only parsed, and every path and address is only text.

mod checkout;
mod floor;
mod guards;
mod properties;
mod rules;
mod shell_lines;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::footprint::{ARGUMENT_LIMIT, ARGUMENT_NESTING_LIMIT};
use super::*;
use crate::action::{ServerTool, ToolName};
use crate::address::AddressPolicy;
use crate::floor::FsView;
use crate::guard::Guard;
use crate::id::{JobId, RoleName, RuleId};
use crate::role::{Declaration, Roles, Speaker, StoredProfile};
use crate::rule::{Effect, Exact, Rule, Subject};
use crate::testing::{noon, rule, telegram};

const WORKSPACE: &str = "/srv/bot/workspace";
const LINKS: [(&str, &str); 5] = [
    ("keys", "/home/alice/.ssh"),
    ("settings", "/srv/bot/sayso.toml"),
    ("outside", "/var/data"),
    ("shortcut", "/srv/bot/workspace/private"),
    ("guide", "/srv/bot/workspace/CLAUDE.md"),
];

fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path {
        match LINKS.iter().find(|(name, _)| part == *name && resolved == Path::new(WORKSPACE)) {
            Some((_, target)) => resolved = target.into(),
            None if part == ".." => drop(resolved.pop()),
            None => resolved.push(part),
        }
    }
    resolved
}

/// Someone in a shared chat. The workspace's `app` folder holds a `.env`.
struct Scenario {
    speaker: Speaker,
    roles: Roles,
    rules: Vec<Rule>,
    judge_state: JudgeState,
    trust: ContextTrust,
    approved: bool,
    /// The guards on the card that was approved.
    shown: Vec<Guard>,
    tainted: Vec<String>,
    reach: Option<SubagentAccess>,
    addresses: AddressPolicy,
    in_checkout: bool,
    is_masked: bool,
    has_private_folder: bool,
    ran_before: bool,
}

impl Scenario {
    fn of(role: &str) -> Self {
        Self::among(Roles::default(), role)
    }

    fn member() -> Self {
        Self::of("member")
    }

    /// A role whose permissions are replaced.
    fn holding(role: &str, permissions: &[&str]) -> Self {
        Self::among(roles_where(role, permissions), role)
    }

    fn among(roles: Roles, role: &str) -> Self {
        let profile = StoredProfile { account_role: Some(RoleName::new(role)), ..StoredProfile::default() };
        Self {
            speaker: roles.speaker(telegram("1"), profile),
            roles,
            rules: Vec::new(),
            judge_state: JudgeState::NoJudge,
            trust: ContextTrust::SpeakerOnly,
            approved: false,
            shown: Guard::iter().collect(),
            tainted: Vec::new(),
            reach: None,
            in_checkout: false,
            is_masked: false,
            has_private_folder: false,
            ran_before: false,
            addresses: AddressPolicy::default(),
        }
    }

    /// Rules are numbered from 0.
    fn with(mut self, effect: Effect, subject: Subject) -> Self {
        self.rules.push(rule(&self.rules.len().to_string(), effect, subject));
        self
    }

    fn allow(self, subject: Subject) -> Self {
        self.with(Effect::Allow, subject)
    }

    fn deny(self, subject: Subject) -> Self {
        self.with(Effect::Deny, subject)
    }

    fn asks(&self, action: &Action) -> Verdict {
        let own = ["/srv/bot/sayso.toml", "/srv/bot/.env", "/srv/bot/sayso.db", "/run/bot", "/opt/bin/gateway"];
        let fs = FsView {
            workspace: Path::new(WORKSPACE),
            home: Path::new("/home/alice"),
            own: &own.map(PathBuf::from),
            addresses: &self.addresses,
            resolve: &resolve,
            has_private_folder: self.has_private_folder,
            exists: &|_| false,
            holds_credentials: &|path| Path::new("/srv/bot/workspace/app").starts_with(path),
        };
        decide(PolicyInput {
            speaker: &self.speaker,
            action,
            rules: &self.rules,
            roles: &self.roles,
            judge_state: &self.judge_state,
            trust: self.trust,
            approval: self.approved.then_some(&self.shown),
            tainted_remotes: &self.tainted,
            reach: self.reach,
            facts: &CallFacts::in_checkout(action).filter(|_| self.in_checkout).unwrap_or_else(|| {
                if self.is_masked { CallFacts::behind_masks(action, &fs) } else { CallFacts::gather(action, &fs) }
            }),
            listed_hosts: &["listed.example".parse().unwrap()],
            ran_before: self.ran_before,
            now: noon(),
        })
    }

    fn runs(&self, line: &str) -> Verdict {
        self.asks(&shell(line))
    }

    fn held(&self, action: &Action) -> HoldReason {
        match self.asks(action) {
            Verdict::Hold(reason) => reason,
            verdict => panic!("{action:?} is not held: {verdict:?}"),
        }
    }

    fn causes(&self, line: &str) -> Vec<Cause> {
        self.held(&shell(line)).causes
    }
}

fn roles_where(role: &str, permissions: &[&str]) -> Roles {
    let permissions = permissions.iter().chain(&["channel.respond"]).map(|name| Permission::new(*name)).collect();
    let mut roles = Roles::default();
    roles.declare(role, Declaration { matches: None, permissions: Some(permissions) }).unwrap();
    roles
}

fn call(tool: &str, kind: ActionKind) -> Action {
    Action { tool: ToolName::built_in(tool), arguments: json!(kind), folder: WORKSPACE.into(), kind }
}

fn shell(line: &str) -> Action {
    call("Bash", ActionKind::Shell { line: line.into(), confinement: Confinement::Sandboxed })
}

fn read(path: &str) -> Action {
    call("Read", ActionKind::Read { paths: vec![path.into()] })
}

fn search(path: &str, query: &str) -> Action {
    call("Grep", ActionKind::Search { paths: vec![path.into()], query: query.into() })
}

fn edit(path: &str) -> Action {
    call("Edit", ActionKind::Edit { paths: vec![path.into()], diff: None })
}

fn fetch(url: &str) -> Action {
    call("web_fetch", ActionKind::Fetch { url: url.into() })
}

fn served(name: &str, risk: Risk, arguments: Value) -> Action {
    let tool = ToolName { server: Some("notes".into()), name: name.into() };
    Action { tool, arguments, ..call(name, ActionKind::Server(ServerTool::with_risk(risk))) }
}

fn job_change(stamped: &str, own: bool) -> Action {
    let change = ScheduleChange::Change { job: JobId::new("j"), stamped: RoleName::new(stamped), own };
    call("schedule", ActionKind::Schedule(change))
}

fn run(pattern: &str) -> Subject {
    Subject::Run(pattern.into())
}

fn tool(name: &str) -> Subject {
    Subject::Tool(name.into())
}

fn exactly(action: &Action) -> Subject {
    Subject::Action(Exact::new(action.digest(), ""))
}

fn task() -> Subject {
    Subject::Task(telegram("1").place())
}

fn id(text: &str) -> RuleId {
    RuleId::new(text)
}

fn allowed_by(ids: &[&str]) -> Verdict {
    Verdict::Allow(AllowReason::Rules(ids.iter().copied().map(id).collect()))
}
