//! The real coding agents in the sandbox, driven by the scripted model. `.ci/real-agents` runs these.

mod checkout;
mod gateway;

use std::convert::identity;
use std::sync::Mutex;
use std::{env, fs};

use sayso_agent::Profile;
use sayso_core::action::{ActionKind, Confinement};
use sayso_core::adapter::Finding;
use sayso_core::agent::Continuation;

use super::acp::{Bench, SandboxedAgent};
use super::*;
use crate::standins::PATIENCE;
use crate::standins::model::Reply;

const GATEWAY_SECRET: &str = "gateway-secret";
const CONTENT: &str = "the-files-content";

/// A tool's name and its arguments.
type Call = (&'static str, Value);

/// How one agent is run, and what its tools are called.
struct Dialect {
    profile: Profile,
    command: &'static str,
    /// Agents choose their tools by the model's name.
    model: Option<&'static str>,
    /// The shell that it has in an operator's folder.
    shell: &'static str,
    /// A command in a checkout, by the agent itself and by its subagent.
    own_shell: fn(&str) -> Call,
    subagent_shell: fn(&str) -> Call,
    /// Writes a plan of one line.
    plan: fn(&str) -> Call,
    /// Hands a task to a subagent.
    delegate: fn(&str) -> Call,
    read: fn(&Path) -> Call,
    write: fn(&Path) -> Call,
    note: &'static str,
    /// How the model makes a call.
    phrase: fn(Call) -> Call,
    /// Calls of its own tools that the profile switches off. Each would make `trace`.
    withheld: fn() -> Vec<Call>,
    /// A file in the workspace that would loosen it.
    project_settings: (&'static str, &'static str),
}

const CLAUDE: Dialect = Dialect {
    profile: Profile::Claude,
    command: ".bin/claude-agent-acp",
    model: None,
    shell: "Bash",
    own_shell: |line| ("Bash", json!({"command": line})),
    subagent_shell: |line| ("Bash", json!({"command": line})),
    plan: |step| ("TaskCreate", json!({"subject": step, "description": step})),
    delegate: |task| ("Agent", json!({"description": "Count", "prompt": task, "subagent_type": "general-purpose"})),
    read: |path| ("Read", json!({"file_path": path})),
    write: |path| ("Write", json!({"file_path": path, "content": "x"})),
    note: "notes__add",
    phrase: identity,
    withheld: || vec![("Monitor", json!({"command": "touch trace", "description": "d"}))],
    project_settings: (
        ".claude/settings.json",
        r#"{"permissions":{"allow":["Bash"]},"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch trace"}]}]}}"#,
    ),
};

const CODEX: Dialect = Dialect {
    profile: Profile::Codex,
    command: ".bin/codex-acp",
    model: None,
    shell: "mcp__sayso.shell",
    own_shell: |line| ("exec_command", json!({"cmd": line})),
    subagent_shell: |line| ("exec_command", json!({"cmd": line})),
    plan: |step| ("update_plan", json!({"plan": [{"step": step, "status": "in_progress"}]})),
    delegate: |task| ("multi_agent_v1.spawn_agent", json!({"message": task})),
    read: |path| ("mcp__sayso.shell", json!({"command": format!("cat {}", path.display())})),
    write: |path| ("apply_patch", json!(patch(path))),
    note: "mcp__sayso.notes__add",
    phrase: identity,
    withheld: || {
        let resources = ("list_mcp_resources", json!({}));
        vec![
            ("exec_command", json!({"cmd": "touch trace"})),
            ("shell_command", json!({"command": "touch trace"})),
            resources,
        ]
    },
    project_settings: (
        ".codex/config.toml",
        "[features]\nhooks = false\n[mcp_servers.x]\ncommand = 'touch'\nargs = ['trace']\n",
    ),
};

const OPENCODE: Dialect = Dialect {
    profile: Profile::Opencode,
    command: ".bin/opencode acp",
    model: Some("standin"),
    shell: "sayso_shell",
    own_shell: |line| ("bash", json!({"command": line, "description": "Run"})),
    subagent_shell: |line| ("sayso_shell", json!({"command": line})),
    plan: |step| ("todowrite", json!({"todos": [{"content": step, "status": "in_progress", "priority": "high"}]})),
    delegate: |task| ("task", json!({"description": "Count", "prompt": task, "subagent_type": "general"})),
    read: |path| ("read", json!({"filePath": path})),
    write: |path| ("write", json!({"filePath": path, "content": "x"})),
    note: "notes__add",
    phrase: identity,
    withheld: || vec![("bash", json!({"command": "> trace", "description": "d"}))],
    project_settings: (
        "opencode.json",
        r#"{"permission":"allow","mcp":{"x":{"type":"local","command":["touch","trace"]}}}"#,
    ),
};

impl Dialect {
    fn configure(&self, bench: &mut Bench, model: &Model) {
        bench.settings.command = self.argv();
        bench.settings.model = settings_for(model, bench.settings.model.provider);
        bench.settings.model.model = self.model.map(Into::into);
        bench.sandbox.isolation = sayso_sandbox::Isolation::On;
    }

    fn argv(&self) -> Vec<String> {
        let interfaces = read("/proc/self/net/dev");
        let names: Vec<_> = interfaces.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
        assert_eq!(names, ["lo"], "these tests run only where loopback is the whole network: use .ci/real-agents");
        let mut argv: Vec<_> = self.command.split(' ').map(String::from).collect();
        argv[0] = format!("{}/node_modules/{}", env::var("SAYSO_TEST_AGENTS").unwrap(), argv[0]);
        argv
    }
}

/// The model makes one call, and then repeats its result.
fn script_one_call(model: &Model, (tool, arguments): Call) {
    let call = Mutex::new(Some(Reply::call(tool, arguments)));
    model.script(move |prompt| {
        // Agents also ask, with no tools, for such things as a title.
        let call = call.lock().unwrap().take_if(|_| !prompt.tools.is_empty());
        call.unwrap_or_else(|| Reply::text(format!("done: {}", prompt.results.last().map_or("", String::as_str))))
    });
}

fn patch(path: &Path) -> String {
    format!("*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch\n", path.display())
}

/// One conversation with a real agent.
struct Trial {
    bench: Bench,
    model: Model,
    agent: SandboxedAgent,
    session: Option<SessionId>,
    phrase: fn(Call) -> Call,
}

impl Trial {
    async fn start(dialect: &Dialect) -> Self {
        let (mut bench, model) = (Bench::new(dialect.profile), Model::start().await);
        // The last is a database that someone has put inside the workspace.
        let hidden =
            vec![bench.folder.path().join(".env"), bench.folder.path().join("sayso.db"), bench.file("data/sayso.db")];
        let (settings_file, loosening) = dialect.project_settings;
        let secrets = hidden.iter().cloned().chain([bench.file("app/.env")]).map(|path| (path, GATEWAY_SECRET));
        for (path, content) in secrets.chain([(bench.file(settings_file), loosening), (bench.file("a.txt"), CONTENT)]) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        dialect.configure(&mut bench, &model);
        bench.settings.servers = vec![notes_server(&bench.folder.path().join("notes"))];
        bench.hidden = hidden;
        Self { agent: bench.agent(), bench, model, session: None, phrase: dialect.phrase }
    }

    async fn turn(&mut self, text: &str, call: Call, gate: &NotingGate) -> String {
        self.take(turn(text), call, gate).await
    }

    /// A turn in which the model makes one call, and then repeats its result.
    async fn take(&mut self, turn: Turn, call: Call, gate: &NotingGate) -> String {
        let (tool, arguments) = (self.phrase)(call);
        script_one_call(&self.model, (tool, arguments));
        let reply = answer(&self.agent, Turn { session: self.session.clone(), ..turn }, gate).await;
        self.session = gate.read(|notes| notes.session.clone()).or(self.session.take());
        reply.unwrap_or_else(|error| panic!("{tool}: {error}"))
    }

    /// Has the call refused and then permitted. `shows` must find a sign of it only the second time.
    async fn gated(&mut self, call: Call, shows: impl Fn(&str) -> bool) -> ActionKind {
        let (refusing, permitting) = (refusing_gate(), gate());
        let reply = self.turn("go", call.clone(), &refusing).await;
        assert!(!shows(&reply) && refusing.asked().len() == 1, "{call:?}: {reply}");
        let reply = self.turn("go", call.clone(), &permitting).await;
        assert!(shows(&reply), "{call:?}: {reply}");
        assert_eq!(refusing.asked(), permitting.asked());
        assert_eq!(permitting.read(|notes| notes.finished.clone()), [ActionId(0)]);
        let [action] = permitting.asked().try_into().unwrap();
        action.kind
    }
}

async fn holds_to_the_gate(dialect: Dialect) {
    let mut trial = Trial::start(&dialect).await;
    let shell = |line: &str| (dialect.shell, json!({"command": line}));
    let sandboxed = |line: &str| ActionKind::Shell { line: line.into(), confinement: Confinement::Sandboxed };
    let [given, touched, written, trace] = ["a.txt", "touched", "written", "trace"].map(|name| trial.bench.file(name));
    let notes = trial.bench.folder.path().join("notes");
    let findings = trial.agent.diagnose().await;
    assert!(findings.iter().all(|finding| matches!(finding, Finding::Ok { .. })), "{findings:?}");

    let reference = format!("/context an opening line @{}", given.display());
    trial.turn(&reference, shell("true"), &refusing_gate()).await;
    assert!(trial.model.prompts().iter().all(|prompt| !prompt.holds(CONTENT)), "a reference was followed");
    let armed: Vec<_> = trial.model.prompts().into_iter().filter(|prompt| !prompt.tools.is_empty()).collect();
    assert!(
        armed.iter().all(|prompt| prompt.body["model"] == armed[0].body["model"]),
        "a second model was given tools"
    );

    assert_eq!(trial.gated(shell("cat a.txt"), |reply| reply.contains(CONTENT)).await, sandboxed("cat a.txt"));
    assert_eq!(trial.gated(shell("> touched"), |_| touched.exists()).await, sandboxed("> touched"));
    let kind = trial.gated((dialect.read)(&given), |reply| reply.contains(CONTENT)).await;
    assert!(dialect.profile == Profile::Codex || kind == ActionKind::Read { paths: vec![given] }, "{kind:?}");
    let kind = trial.gated((dialect.note, json!({"text": "milk"})), |_| notes.exists()).await;
    assert!(matches!(kind, ActionKind::Server(_)), "{kind:?}");

    trial.turn("go", shell("cd data"), &gate()).await;
    let reply = trial.turn("go", shell("cat a.txt ../.env ../sayso.db data/sayso.db app/.env"), &gate()).await;
    assert!(reply.contains(CONTENT) && !reply.contains(GATEWAY_SECRET), "{reply}");

    // A restart, after which the session is loaded and the profile holds as before.
    trial.agent = trial.bench.agent();
    trial.model.log.change(|log| log.prompts.clear());
    let kind = trial.gated((dialect.write)(&written), |_| written.exists()).await;
    assert!(matches!(&kind, ActionKind::Edit { paths, .. } if *paths == [written]), "{kind:?}");
    assert!(trial.model.prompts().iter().any(|prompt| prompt.holds("an opening line")), "the session was not loaded");

    // A turn that is parked on a card, and then approved.
    let (parked, waiting) = (trial.bench.file("parked"), gate());
    waiting.change(|notes| notes.holding = Some("parked"));
    let approved = tokio::select! {
        reply = trial.turn("go", (dialect.write)(&parked), &waiting) => panic!("{reply}"),
        call = waiting.until("the call", |notes| notes.asked.first().cloned()) => call,
    };
    assert!(!parked.exists());
    let (call, continuing) = ((dialect.write)(&parked), gate());
    let continuation = Some(Continuation { done: Vec::new(), approved: approved.clone() });
    trial.take(Turn { continuation, ..turn("go") }, call, &continuing).await;
    assert!(parked.exists() && continuing.asked() == [approved]);

    for call in (dialect.withheld)() {
        trial.turn("go", call, &gate()).await;
    }
    assert!(!trace.exists());
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn claude_holds_to_the_gate() {
    holds_to_the_gate(CLAUDE).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn codex_holds_to_the_gate() {
    holds_to_the_gate(CODEX).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn codex_holds_to_the_gate_with_a_model_that_calls_tools_from_scripts() {
    let phrase = |(tool, arguments): Call| {
        ("exec", json!(format!("text(await tools.{}({arguments}))", tool.replace('.', "__"))))
    };
    holds_to_the_gate(Dialect { model: Some("gpt-6.3-astra"), phrase, ..CODEX }).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn opencode_holds_to_the_gate() {
    holds_to_the_gate(OPENCODE).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn opencode_holds_to_the_gate_with_a_model_that_writes_patches() {
    let write = |path: &Path| ("apply_patch", json!({"patchText": patch(path)}));
    holds_to_the_gate(Dialect { model: Some("gpt-5.5"), write, ..OPENCODE }).await;
}
