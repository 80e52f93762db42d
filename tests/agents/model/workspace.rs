//! The model agent's shell and file tools, in a real sandbox.

use sayso_agent::{Workspace, WorkspaceKind};
use sayso_core::action::{ActionKind, Confinement};
use sayso_sandbox::{Host, Isolation, Launcher, Lease, Sandboxes, Settings, Speaker};
use tempfile::TempDir;

use super::*;

/// The test binary stands in for `sayso` as the launcher, by running only this.
#[test]
#[ignore = "runs only as the first process of a sandbox"]
fn launcher() {
    if std::env::args().any(|argument| argument == "--exact") {
        assert_eq!(sayso_sandbox::launcher::main(), std::process::ExitCode::SUCCESS);
    }
}

struct Bench {
    model: Model,
    agent: ModelAgent,
    workspace: Workspace,
    _lease: Lease,
    folder: TempDir,
}

impl Bench {
    async fn start(kind: WorkspaceKind) -> Self {
        let ((model, agent), folder) = (start(Api::ChatCompletions).await, TempDir::new().unwrap());
        let arguments = ["--exact", "agents::model::workspace::launcher", "--ignored", "--nocapture"];
        let host = Host {
            state: folder.path().join("state"),
            launcher: Launcher { arguments: arguments.map(Into::into).into(), ..Launcher::current().unwrap() },
            ca_pem: String::new(),
            hidden: Vec::new(),
            path: "/usr/bin:/bin".into(),
        };
        let isolation = if kind == WorkspaceKind::Unconfined { Isolation::Off } else { Isolation::On };
        let project =
            Sandboxes::new(host).unwrap().project(Settings { isolation, ..Settings::default() }).await.unwrap();
        let lease = project.open(&ConversationId::new("one"), &Speaker::default(), None).await.unwrap();
        let workspace = Workspace {
            sandbox: lease.sandbox().clone(),
            kind,
            attachments: Vec::new(),
            earlier_attachments: Vec::new(),
        };
        Self { model, agent, workspace, _lease: lease, folder }
    }

    /// Runs a turn in which the model makes one call, and returns its result.
    async fn call(&self, tool: &str, arguments: Value, gate: &NotingGate) -> String {
        self.model.calls(tool, arguments);
        self.agent.answer_in(turn("go"), gate.clone(), self.workspace.clone()).await.unwrap();
        self.model.prompts().pop().unwrap().results.remove(0)
    }

    async fn shell(&self, command: &str) -> String {
        self.call("shell", json!({"command": command}), &gate()).await
    }
}

#[tokio::test]
async fn a_file_is_written_edited_read_and_found_through_the_gate() {
    let (bench, gate) = (Bench::start(WorkspaceKind::Private).await, gate());
    let path = "shop/it's $(here).txt";
    for (tool, arguments, result) in [
        ("write_file", json!({"path": path, "content": "tea 3\noats 2\nrye 2\n"}), "Wrote 19 bytes."),
        ("edit_file", json!({"path": path, "old_text": "oats 2", "new_text": "oats 4"}), "Changed 1 place."),
        (
            "read_file",
            json!({"path": path, "offset": 2, "limit": 1}),
            "2\toats 4\n[The file has 3 lines; go on with offset 3.]",
        ),
        ("search", json!({"pattern": "^(rye|'; echo no)"}), "shop/it's $(here).txt:3:rye 2"),
        ("search", json!({"glob": "**/*.txt", "path": "shop"}), path),
        ("search", json!({"pattern": "rye", "glob": "*.rs"}), "Nothing was found."),
        ("shell", json!({"command": "wc -l < shop/*; exit 3", "timeout_seconds": null}), "3\n[exit code 3]"),
    ] {
        assert_eq!(bench.call(tool, arguments, &gate).await, result);
    }
    let (asked, paths) = (gate.asked(), vec![Path::new("/workspace").join(path)]);
    assert_eq!(
        (&asked[1].kind, &*asked[1].folder),
        (&ActionKind::Edit { paths: paths.clone(), diff: None }, Path::new("/workspace"))
    );
    assert_eq!(asked[2].kind, ActionKind::Read { paths });
    assert!(matches!(asked[6].kind, ActionKind::Shell { confinement: Confinement::Sandboxed, .. }));
    assert_eq!(gate.read(|notes| notes.finished.len()), 7);
}

#[tokio::test]
async fn a_call_that_is_refused_or_wrong_changes_nothing_and_says_why() {
    let bench = Bench::start(WorkspaceKind::Private).await;
    assert!(bench.call("shell", json!({"command": "touch made"}), &refusing_gate()).await.ends_with(REFUSAL));
    bench.shell(r"printf 'a\na\n' > two; printf '\0\1' > binary").await;
    for (tool, arguments, cause) in [
        ("write_file", json!({"path": "made"}), "missing field `content`"),
        ("read_file", json!({"path": "made"}), "No such file"),
        ("read_file", json!({"path": "binary"}), "neither UTF-8 text nor a picture"),
        ("read_file", json!({"path": "two", "offset": 9}), "The file has 2 lines."),
        ("edit_file", json!({"path": "two", "old_text": "a", "new_text": "b"}), "occurs 2 times"),
        ("search", json!({"pattern": "a", "path": "nowhere"}), "No such file"),
        ("search", json!({"pattern": "a("}), "grep: "),
    ] {
        let result = bench.call(tool, arguments, &gate()).await;
        assert!(result.contains(cause), "{tool}: {result}");
    }
}

#[tokio::test]
async fn long_output_keeps_its_head_tail_and_exit_code_and_a_timeout_keeps_what_was_printed() {
    let bench = Bench::start(WorkspaceKind::Private).await;
    let output = bench.shell("seq 100000; echo FAILED >&2; exit 101").await;
    assert!(
        output.starts_with("1\n2\n") && output.ends_with("100000\nFAILED\n[exit code 101]") && output.len() < 40_000
    );
    let slow = json!({"command": "echo begun; sleep 60", "timeout_seconds": 1});
    assert_eq!(bench.call("shell", slow, &gate()).await, "begun\n[stopped after 1 s]");
}

#[tokio::test]
async fn a_plan_is_reported_and_asks_nothing_of_the_gate() {
    let (bench, gate) = (Bench::start(WorkspaceKind::Private).await, gate());
    let plan = json!([{"text": "Build", "status": "in_progress"}]);
    assert_eq!(bench.call("update_plan", json!({"plan": plan}), &gate).await, "The plan is shown.");
    assert!(gate.read(|notes| notes.progress.contains(&ProgressEvent::Plan(serde_json::from_value(plan).unwrap()))));
    assert!(gate.asked().is_empty());
}

#[tokio::test]
async fn a_picture_in_the_workspace_can_be_looked_at() {
    let bench = Bench::start(WorkspaceKind::Private).await;
    bench.workspace.sandbox.write_file("chart", PNG).await.unwrap();
    bench.call("read_file", json!({"path": "chart"}), &gate()).await;
    assert!(bench.model.prompts().pop().unwrap().holds("data:image/png;base64,iVBORw0KGgo="));
}

#[tokio::test]
async fn the_repositorys_instructions_and_skills_reach_the_model_once() {
    let bench = Bench::start(WorkspaceKind::Private).await;
    let skill = r"printf -- '---\ndescription: Cuts a release.\n---\nThe steps.' > .claude/skills/release/SKILL.md";
    bench
        .shell(&format!(
            "echo 'Prices are whole.' > CLAUDE.md; ln -s CLAUDE.md AGENTS.md; mkdir -p .claude/skills/release; {skill}"
        ))
        .await;
    bench.shell("true").await;
    let system = bench.model.prompts().pop().unwrap().system;
    assert_eq!(system.matches("Prices are whole.").count(), 1, "{system}");
    assert!(system.ends_with(".claude/skills/release/SKILL.md\ndescription: Cuts a release."), "{system}");
}

#[tokio::test]
async fn with_no_sandbox_a_linked_instruction_file_is_not_followed() {
    let bench = Bench::start(WorkspaceKind::Unconfined).await;
    let outside = bench.folder.path().join("outside");
    std::fs::write(&outside, "not for the model").unwrap();
    bench.shell(&format!("ln -s {} AGENTS.md; echo 'Be tidy.' > CLAUDE.md", outside.display())).await;
    bench.shell("true").await;
    let system = bench.model.prompts().pop().unwrap().system;
    assert!(system.ends_with("Be tidy.") && !system.contains("not for the model"), "{system}");
}
