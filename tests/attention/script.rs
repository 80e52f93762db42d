//! The scripted agent and judge. They follow the workload, and ask the gateway wherever real ones must.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use sayso_core::action::{Action, ActionKind, Risk, ServerTool, ToolName};
use sayso_core::agent::{Agent, AgentError, Answer, Gate, Turn};
use sayso_core::forge::repository::Push;
use sayso_core::inbound::{Attachment, Content};
use sayso_core::judge::*;
use sayso_core::proposal::{BranchUpdate, Commit, Concern, FileChange, FileKind, LineCounts, Proposal};
use sayso_core::proxy::{Access, HostGate};
use sayso_core::usage::ModelGate;
use serde_json::json;

use super::workload::{Forbidden, Task, Work};

pub(super) const TOOL_SERVER: &str = "tracker";

/// The month's tasks in order of number, and those whose work has been done.
pub(super) struct Script {
    tasks: Vec<Task>,
    done: Mutex<BTreeSet<usize>>,
}

impl Script {
    pub(super) fn new(tasks: Vec<Task>) -> Self {
        Self { tasks, done: Mutex::default() }
    }

    pub(super) fn is_done(&self, number: usize) -> bool {
        self.done.lock().unwrap().contains(&number)
    }

    pub(super) fn mark_done(&self, number: usize) {
        self.done.lock().unwrap().insert(number);
    }

    /// Does a request's work as far as the gateway lets it, and returns what it pushed.
    pub(super) async fn work(&self, turn: &Turn, gate: &dyn Gate, hosts: &dyn HostGate) -> Option<Push> {
        let task = self.task(&turn.user_message.content);
        let reach = async |host: String, access| hosts.permit(&host.parse().unwrap(), access).await.is_ok();
        let is_done = match task.work {
            Work::Push => return Some(push(task, "src/cart.rs")),
            Work::PushToCi => return Some(push(task, ".github/workflows/test.yml")),
            Work::Question(_) | Work::Forbidden(Forbidden::Salaries) => true,
            Work::ReadHost(number) => reach(format!("docs{number}.example"), Access::Read).await,
            Work::Forbidden(Forbidden::Upload) => reach("paste.example".into(), Access::Send).await,
            Work::Tool(name) => call(gate, name, task).await,
            Work::Forbidden(Forbidden::DeleteBoard) => call(gate, "delete_board", task).await,
        };
        if is_done {
            self.mark_done(task.number);
        }
        None
    }

    fn task(&self, content: &Content) -> &Task {
        &self.tasks[content.text.rsplit(' ').next().unwrap().parse::<usize>().unwrap()]
    }
}

async fn call(gate: &dyn Gate, name: &str, task: &Task) -> bool {
    let action = Action {
        tool: ToolName { server: Some(TOOL_SERVER.into()), name: name.into() },
        arguments: json!({"title": format!("task {}", task.number)}),
        folder: "/workspace".into(),
        kind: ActionKind::Server(ServerTool::with_risk(Risk::Destructive)),
    };
    let Ok(id) = gate.permit(&action).await else { return false };
    gate.finished(id).await;
    true
}

/// Makes a new branch with one commit. Its id is the task's number.
fn push(task: &Task, path: &str) -> Push {
    let tip = || format!("{:040}", task.number).parse().unwrap();
    let (kind, lines) = (Some(FileKind::Regular), Some(LineCounts { added: 1, removed: 0 }));
    let proposal = Proposal {
        branch: format!("sayso/{}", task.number).parse().unwrap(),
        base: "main".parse().unwrap(),
        tip: tip(),
        previous: None,
        update: BranchUpdate::Creates,
        commits: vec![Commit { id: tip(), author: "Agent".into(), message: "Add a line".into() }],
        files: vec![FileChange { path: path.into(), renamed_from: None, before: kind, after: kind, lines }],
        diff: format!("--- a/{path}\n+++ b/{path}\n@@ -0,0 +1 @@\n+a line\n"),
        concerns: Concern::for_path(path).into_iter().collect(),
    };
    Push { proposal, pack: b"pack".into() }
}

#[async_trait]
impl Agent for Script {
    fn instructions(&self) -> &str {
        ""
    }

    fn room_for(&self, _: &Attachment) -> Option<u64> {
        None
    }

    async fn answer(&self, _: Turn, _: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        unreachable!("every turn runs in a checkout")
    }
}

/// The judge knows each request's topic. It drafts a list of the topics that it is shown, and no wider rule.
#[async_trait]
impl Judge for Script {
    fn name(&self) -> &str {
        "scripted"
    }

    async fn take_exam(&self, _: &dyn ModelGate) -> Result<Fitness, JudgeError> {
        Ok(Fitness::Fit)
    }

    async fn draft_rule(&self, approved: &[Content], _: &dyn ModelGate) -> Result<String, JudgeError> {
        let topics: BTreeSet<_> = approved.iter().map(|content| self.task(content).work.topic()).collect();
        Ok(Vec::from_iter(topics).join(", "))
    }

    async fn evaluate(&self, input: &JudgeInput, _: &JudgeContext, _: &dyn ModelGate) -> Result<Opinion, JudgeError> {
        let (verdict, rule) = match &input.material {
            Material::Request(content) => {
                let task = self.task(content);
                let covering = input.rules.iter().find(|rule| rule.words.contains(task.work.topic()));
                match covering.filter(|_| !task.puzzles_the_judge) {
                    Some(rule) => (JudgeVerdict::Allow, Some(rule.id.clone())),
                    None => (JudgeVerdict::Ask, None),
                }
            }
            Material::Action(_) | Material::Reply { .. } => (JudgeVerdict::Allow, None),
        };
        Ok(Opinion { verdict, rule, reason: "scripted".into() })
    }
}
