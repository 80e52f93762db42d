//! Coding agents, played by a shell script.

mod bench;

use std::fs;
use std::process::Command;
use std::time::Duration;

use sayso_agent::Profile;
use sayso_core::action::{ActionKind, Confinement};
use sayso_core::adapter::Finding;
use sayso_core::agent::progress::Progress;
use sayso_core::agent::{Continuation, File};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::unix::pipe;

pub(super) use self::bench::{Bench, SandboxedAgent};
use super::*;

/// Shell words that ask for a command and keep the agent waiting, and then note in `cancelled` what it is told.
const WAIT_FOR_CANCEL: &str = r#"request '{"toolCallId":"c","kind":"execute","rawInput":{"command":"wait"}}'
    while read -r line; do case $line in *session/cancel*) touch cancelled; break ;; esac; done"#;

async fn hook(token: &str, input: &[u8]) -> Result<(), Refusal> {
    sayso_agent::hook(token, input, &client_tls()).await
}

/// Adds up what the agent has reported.
pub(super) fn progress(gate: &NotingGate) -> Progress {
    let mut progress = Progress::default();
    gate.read(|notes| notes.progress.clone()).into_iter().for_each(|event| progress.apply(event));
    progress
}

impl Bench {
    fn scripted(profile: Profile, turn: &str) -> Self {
        let bench = Self::new(profile);
        fs::write(bench.folder.path().join("turn.sh"), turn).unwrap();
        bench
    }

    /// The parameters of each request of this method that the agent was sent.
    fn received(&self, method: &str) -> Vec<Value> {
        let received = read(self.file("received"));
        let requests = received.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        requests.filter(|request| request["method"] == method).map(|request| request["params"].clone()).collect()
    }

    fn last_prompt(&self) -> String {
        self.received("session/prompt").last().unwrap()["prompt"][0]["text"].as_str().unwrap().into()
    }

    /// A named pipe, `liveness_pipe`, that comes to its end when the last process that opened it is gone.
    fn liveness_pipe(&self) -> pipe::Receiver {
        assert!(Command::new("mkfifo").arg(self.file("liveness_pipe")).status().unwrap().success());
        pipe::OpenOptions::new().open_receiver(self.file("liveness_pipe")).unwrap()
    }
}

async fn wait_for_exit(mut liveness_pipe: pipe::Receiver) {
    tokio::time::timeout(Duration::from_secs(30), liveness_pipe.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
}

/// Runs `meanwhile` during a turn, while the agent's `shell wait` is held.
async fn during_a_turn<T>(agent: &SandboxedAgent, gate: &NotingGate, meanwhile: impl Future<Output = T>) -> T {
    gate.change(|notes| notes.holding = Some("wait"));
    let (reply, result) = tokio::join!(answer(agent, turn("go"), gate), async {
        gate.until("the agent's call", |notes| notes.asked.first().map(drop)).await;
        let result = meanwhile.await;
        gate.change(|notes| notes.holding = None);
        result
    });
    reply.unwrap();
    result
}

#[tokio::test]
async fn a_call_is_allowed_once_or_rejected_once() {
    let bench = Bench::scripted(Profile::Generic, "shell 'touch report'");
    let (agent, gate) = (bench.agent(), gate());
    assert_eq!(answer(&agent, turn("go"), &gate).await.unwrap(), "chose-allow_once");
    assert_eq!(
        gate.asked()[0].kind,
        ActionKind::Shell { line: "touch report".into(), confinement: Confinement::Unconfined }
    );
    gate.read(|notes| assert_eq!((&notes.finished[..], notes.tokens()), (&[ActionId(0)][..], 7)));

    assert_eq!(answer(&agent, turn("go"), &refusing_gate()).await.unwrap(), "chose-reject_once");
}

#[tokio::test]
async fn the_gates_refusal_is_left_to_the_gateway_and_explained_in_the_next_prompt() {
    let turn_script = r#"if [ -e once ]; then say fine; else
        touch once; request '{"toolCallId":"c","kind":"execute","rawInput":{"command":"ls"}}'; read -r decision; fi"#;
    let (bench, gate) = (Bench::scripted(Profile::Generic, turn_script), refusing_gate());
    let agent = bench.agent();
    assert_eq!(answer(&agent, turn("go"), &gate).await.unwrap(), "The agent stopped there.");
    for is_explained in [true, false] {
        answer(&agent, gate.follow_up("and now?"), &gate).await.unwrap();
        assert_eq!(bench.last_prompt().contains(REFUSAL), is_explained);
    }
}

#[tokio::test]
async fn the_plan_and_the_narration_are_progress_and_not_part_of_the_reply() {
    let entries = r#"[{"content":"Look","status":"completed"},{"content":"Fix","status":"in_progress"}]"#;
    for plan in [
        format!(r#"{{"sessionUpdate":"plan","entries":{entries}}}"#),
        format!(
            r#"{{"sessionUpdate":"tool_call","toolCallId":"p","title":"todowrite","rawInput":{{"todos":{entries}}}}}"#
        ),
    ] {
        let turn_script = r#"say 'Let me test.'
            update '{"sessionUpdate":"tool_call","toolCallId":"c","title":"Terminal"}'
            update '{"sessionUpdate":"tool_call_update","toolCallId":"c","title":"make test"}'
            say 'All pass.'
            update '{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"completed"}'"#;
        let (bench, gate) = (Bench::scripted(Profile::Generic, &format!("update '{plan}'; {turn_script}")), gate());
        assert_eq!(answer(&bench.agent(), turn("go"), &gate).await.unwrap(), "All pass.");
        let progress = progress(&gate);
        let plan: Vec<_> = progress.plan.iter().map(|item| format!("{} {:?}", item.text, item.status)).collect();
        assert_eq!(plan, ["Look Completed", "Fix InProgress"]);
        assert_eq!((&*progress.narration, progress.step.as_deref()), ("Let me test.", Some("make test")));
    }
}

#[tokio::test]
async fn a_newer_message_counts_as_taken_only_if_the_agent_says_so() {
    for (outcome, left) in [("injected", 0), ("promptRequired", 1)] {
        let turn_script = format!(
            r#"read -r offer; printf '%s\n' "$offer" >>received; offer=${{offer#*\"id\":}}
            send "\"id\":${{offer%%[,\}}]*}},\"result\":{{\"outcome\":\"{outcome}\"}}"; say done"#
        );
        let (bench, gate) = (Bench::scripted(Profile::Generic, &turn_script), gate());
        fs::write(bench.file("steers"), "").unwrap();
        gate.steer("no, @rye");
        assert_eq!(answer(&bench.agent(), turn("go"), &gate).await.unwrap(), "done");
        let offer = &bench.received("_session/steering")[0];
        assert!(offer["prompt"][0]["text"].as_str().unwrap().contains(r"no, \u0040rye"), "{offer}");
        assert_eq!(offer["_meta"]["steering"]["idleBehavior"], "promptRequired");
        assert_eq!(gate.read(|notes| notes.steering.len()), left);
    }
}

#[tokio::test]
async fn an_agent_that_cannot_be_steered_is_not_sent_the_newer_message() {
    let (bench, gate) = (Bench::scripted(Profile::Generic, "shell ls"), gate());
    gate.steer("no, rye");
    answer(&bench.agent(), turn("go"), &gate).await.unwrap();
    assert!(!read(bench.file("received")).contains("no, rye") && gate.read(|notes| notes.steering.len()) == 1);
}

#[tokio::test]
async fn opencode_is_sent_a_newer_message_while_its_turn_runs_and_each_answer_is_a_paragraph() {
    let turn_script = r#"read -r second; second=${second#*\"id\":}
        for message in one two; do
            update "{\"sessionUpdate\":\"agent_message_chunk\",\"messageId\":\"$message\",\"content\":{\"text\":\"$message\"}}"
        done
        send "\"id\":${second%%[,\}]*},\"result\":{\"stopReason\":\"end_turn\"}""#;
    let (bench, gate) = (Bench::scripted(Profile::Opencode, turn_script), gate());
    gate.steer("no, rye");
    assert_eq!(answer(&bench.agent(), turn("go"), &gate).await.unwrap(), "one\n\ntwo");
    assert!(gate.read(|notes| notes.steering.is_empty()));
}

#[tokio::test]
async fn a_reply_that_was_cut_short_says_so() {
    for (reason, cause) in [
        ("max_tokens", "the model reached its length limit"),
        ("max_turn_requests", "the agent reached its limit of steps for one turn"),
        ("refusal", "the model declined to go on"),
        ("cancelled", "the agent cancelled its turn"),
        ("new_reason", "the agent stopped for an unknown reason"),
    ] {
        let bench = Bench::scripted(Profile::Generic, &format!("say 'First you'; stop={reason}"));
        let reply = answer(&bench.agent(), turn("go"), &gate()).await.unwrap();
        assert_eq!(reply, format!("First you\n\n(The answer was cut short: {cause}.)"));
    }
}

#[tokio::test]
async fn an_agent_is_restarted_when_the_next_speaker_has_other_tools() {
    let (mut bench, gate) = (Bench::scripted(Profile::Generic, "say done"), gate());
    let permission = Some(sayso_core::permission::Permission::SESSION_ADMIN);
    bench.settings.servers = vec![ServerSettings { permission, ..notes_server(&bench.file("notes")) }];
    let agent = bench.agent();
    for (is_member, starts) in [(true, 1), (true, 1), (false, 2)] {
        gate.change(|notes| notes.is_member = is_member);
        answer(&agent, gate.follow_up("go"), &gate).await.unwrap();
        assert_eq!(bench.received("initialize").len(), starts);
    }
}

#[tokio::test]
async fn what_cannot_be_allowed_exactly_once_never_reaches_the_gate() {
    for (turn_script, said) in [
        (r#"request '{"toolCallId":"c","title":"rm -r .","kind":"execute"}'; chosen"#, "arguments are unknown"),
        ("options=$(option allow_always); shell ls", "cancelled"),
        (
            r#"send '"id":1,"method":"fs/write_text_file","params":{"path":"x","content":""}'; chosen"#,
            "Method not found",
        ),
    ] {
        let (bench, gate) = (Bench::scripted(Profile::Generic, turn_script), gate());
        let reply = answer(&bench.agent(), turn("go"), &gate).await.unwrap();
        assert!(reply.contains(said) && !reply.contains("allow") && gate.asked().is_empty(), "{reply}");
    }
}

#[tokio::test]
async fn arguments_may_come_after_the_request_and_one_call_is_one_card() {
    let turn_script = r#"
        update '{"sessionUpdate":"tool_call","toolCallId":"c","title":"read","kind":"read","rawInput":{}}'
        request '{"toolCallId":"c","rawInput":{"directories":["/usr"]}}'
        update '{"sessionUpdate":"tool_call_update","toolCallId":"c","rawInput":{"filePath":"/usr/a"}}'
        chosen; request '{"toolCallId":"c","rawInput":{}}'; chosen"#;
    let (bench, gate) = (Bench::scripted(Profile::Opencode, turn_script), gate());
    assert_eq!(answer(&bench.agent(), turn("go"), &gate).await.unwrap(), "chose-allow_once".repeat(2));
    assert!(matches!(&gate.asked()[..], [read] if read.kind == ActionKind::Read { paths: vec!["/usr/a".into()] }));
}

#[tokio::test]
async fn a_fault_ends_the_turn_with_its_cause_and_the_next_turn_starts_afresh() {
    let unasked = r#"update '{"sessionUpdate":"tool_call","toolCallId":"c","kind":"edit","status":"completed"}'"#;
    for (turn_script, summary, detail) in [
        ("echo out of memory >&2; exit 1", "the agent stopped unexpectedly", "out of memory"),
        ("echo Welcome; shell ls", "the agent printed something that is not the Agent Client Protocol", "Welcome"),
        (":", "the agent ended its turn without a reply", "end_turn"),
        (unasked, "the agent ran a tool without asking, and was stopped", "tested on"),
    ] {
        let bench = Bench::scripted(
            Profile::Claude,
            &format!("if [ -e once ]; then say fine; else touch once; {turn_script}; fi"),
        );
        let (agent, gate) = (bench.agent(), gate());
        let error = answer(&agent, turn("go"), &gate).await.unwrap_err();
        assert!(error.summary == summary && error.detail.contains(detail) && gate.asked().is_empty(), "{error}");
        assert_eq!(answer(&agent, gate.follow_up("again"), &gate).await.unwrap(), "fine");
    }
}

#[tokio::test]
async fn a_silent_agent_is_given_up_on() {
    let mut bench = Bench::scripted(Profile::Generic, "read -r never");
    bench.settings.limits.silence = Duration::from_millis(50);
    assert_eq!(answer(&bench.agent(), turn("go"), &gate()).await.unwrap_err().summary, "the agent stopped responding");
}

#[tokio::test]
async fn codex_is_not_prompted_unless_it_takes_the_hook() {
    let bench = Bench::scripted(Profile::Codex, "say hello");
    assert!(
        answer(&bench.agent(), turn("go"), &gate()).await.unwrap_err().summary.contains("did not take Sayso's hook")
    );
    assert!(bench.received("session/prompt").is_empty());
}

#[tokio::test]
async fn the_agent_is_pointed_at_the_model_proxy_and_holds_no_key() {
    for profile in [Profile::Claude, Profile::Opencode] {
        let mut bench = Bench::scripted(profile, "env >environment; say done");
        bench.settings.model.key = Some(Secret::new(KEY));
        let gate = gate();
        answer(&bench.agent(), turn("go"), &gate).await.unwrap();
        let seen = read(bench.file("environment"));
        assert!(seen.contains("http://127.0.0.1:") && !seen.contains(KEY) && !seen.contains("CARGO_PKG"), "{seen}");
        assert!(profile != Profile::Claude || seen.contains("ANTHROPIC_MODEL=claude-sonnet-5"), "{seen}");
        assert_eq!(gate.read(|notes| notes.tokens()), 0, "the agent's own count is not used");
    }
}

#[tokio::test]
async fn the_workspaces_instructions_are_quoted_to_an_agent_that_would_not_read_them() {
    let bench = Bench::scripted(Profile::Claude, "say done");
    fs::write(bench.file("CLAUDE.md"), "Prices are whole numbers.").unwrap();
    answer(&bench.agent(), turn("go"), &gate()).await.unwrap();
    assert!(bench.last_prompt().contains(r"From CLAUDE.md:\nPrices are whole numbers."));
}

#[tokio::test]
async fn a_transcript_is_deleted_for_a_speaker_who_may_see_less_and_kept_for_one_who_may_see_more() {
    let turn_script = r#"mkdir -p ~/.claude; echo >>~/.claude/transcript; say "$(wc -l <~/.claude/transcript)""#;
    let (bench, gate) = (Bench::scripted(Profile::Claude, turn_script), gate());
    let agent = bench.agent();
    for (is_member, turns_held) in [(true, "1"), (false, "2"), (false, "3"), (true, "1")] {
        gate.change(|notes| notes.is_member = is_member);
        assert_eq!(answer(&agent, gate.follow_up("go"), &gate).await.unwrap().trim(), turns_held);
    }
    assert_eq!(answer(&agent, turn("the gateway forgot the session"), &gate).await.unwrap().trim(), "1");
}

#[tokio::test]
async fn chat_text_is_no_command_or_file_reference() {
    let (bench, gate) = (Bench::scripted(Profile::Generic, "say done"), gate());
    let agent = bench.agent();
    for _ in 0..2 {
        answer(&agent, gate.follow_up("/config\n/plugin @notes.txt"), &gate).await.unwrap();
        let prompt = bench.last_prompt();
        assert!(prompt.ends_with(r#""text":"/config\n/plugin \u0040notes.txt"}"#), "{prompt}");
        assert!(!prompt.contains('@') && !prompt.lines().any(|line| line.starts_with('/')), "{prompt}");
    }
}

#[tokio::test]
async fn the_agent_is_told_where_the_attachments_are() {
    let bench = Bench::scripted(Profile::Generic, "say done");
    let files = vec![File { attachment: attachment("crash.log", "text/plain"), bytes: b"words".into() }];
    answer(&bench.agent(), Turn { files, ..turn("go") }, &gate()).await.unwrap();
    let prompt = bench.last_prompt();
    assert_eq!(read(prompt.split('"').find(|part| part.ends_with("/crash.log")).unwrap()), "words");
}

#[tokio::test]
async fn a_conversation_keeps_its_agent_and_shares_it_with_no_other() {
    let (mut bench, ours) = (Bench::scripted(Profile::Generic, "say \"$$ $HOME\""), gate());
    bench.sandbox.workspace = sayso_sandbox::Workspace::Empty;
    let agent = bench.agent();
    let first = answer(&agent, turn("one"), &ours).await.unwrap();
    let other = answer(&agent, turn("elsewhere"), &gate_in("elsewhere")).await.unwrap();
    assert_eq!(answer(&agent, ours.follow_up("two"), &ours).await.unwrap(), first);
    assert!(first.split(' ').zip(other.split(' ')).all(|(ours, theirs)| ours != theirs));
}

#[tokio::test]
async fn after_a_restart_the_session_is_loaded_under_the_profile_or_else_retold() {
    let (bench, gate) = (Bench::scripted(Profile::Claude, "say done"), gate());
    let history = vec![exchange("an old question", "done")];
    let next = || Turn { history: history.clone(), ..gate.follow_up("go") };
    answer(&bench.agent(), turn("an old question"), &gate).await.unwrap();

    assert_eq!(answer(&bench.agent(), next(), &gate).await.unwrap(), "done");
    assert_eq!(
        bench.received("session/load")[0].pointer("/_meta/claudeCode/options/settings/permissions/ask"),
        Some(&json!(["*"]))
    );
    assert_eq!(bench.received("session/set_mode").len(), 2);
    assert!(!bench.last_prompt().contains("an old question"));

    fs::write(bench.file("forgetful"), "").unwrap();
    assert_eq!(answer(&bench.agent(), next(), &gate).await.unwrap(), "done");
    assert!(bench.last_prompt().contains("an old question"));
}

#[tokio::test]
async fn a_continuation_names_the_approved_call() {
    let (bench, first, second) = (Bench::scripted(Profile::Generic, "shell earlier; shell approved"), gate(), gate());
    let agent = bench.agent();
    answer(&agent, turn("go"), &first).await.unwrap();
    let [earlier, approved] = first.asked().try_into().unwrap();

    let continuation = Some(Continuation { done: vec![earlier.clone()], approved: approved.clone() });
    let reply = answer(&agent, Turn { continuation, ..first.follow_up("go") }, &second).await.unwrap();
    assert_eq!((&*reply, second.asked()), ("chose-allow_oncechose-allow_once", vec![earlier, approved]));
    assert!(bench.last_prompt().contains(r#"now approved: {"tool":"execute","arguments":{"command":"approved"}}"#));
}

#[tokio::test]
async fn dropping_a_turn_cancels_the_agent_and_then_ends_all_that_it_started() {
    // Job control gives the child a process group of its own.
    let turn_script = format!("exec 3>liveness_pipe; bash -c 'set -m; sleep 600 & wait' &\n{WAIT_FOR_CANCEL}");
    let bench = Bench::scripted(Profile::Generic, &turn_script);
    let (agent, gate, liveness_pipe) = (bench.agent(), gate(), bench.liveness_pipe());
    gate.change(|notes| notes.holding = Some("wait"));
    tokio::select! {
        reply = answer(&agent, turn("go"), &gate) => panic!("{reply:?}"),
        () = gate.until("the agent's call", |notes| notes.asked.first().map(drop)) => {}
    }
    agent.agent.stopped(&ConversationId::new("")).await;
    assert!(bench.file("cancelled").exists());
    wait_for_exit(liveness_pipe).await;
}

#[tokio::test]
async fn a_turn_that_holds_the_last_agent_learns_that_another_needs_it() {
    let mut bench =
        Bench::scripted(Profile::Generic, &format!("case $line in *hurry*) say done ;; *) {WAIT_FOR_CANCEL} ;; esac"));
    (bench.settings.limits.max_agents, bench.sandbox.workspace) = (1, sayso_sandbox::Workspace::Empty);
    let (agent, waiting) = (bench.agent(), gate());
    waiting.change(|notes| notes.holding = Some("wait"));
    let parked = async {
        tokio::select! {
            reply = answer(&agent, turn("go"), &waiting) => panic!("{reply:?}"),
            () = agent.agent.wanted() => {}
        }
    };
    let other = async {
        waiting.until("the agent's call", |notes| notes.asked.first().map(drop)).await;
        answer(&agent, turn("hurry"), &gate_in("other")).await
    };
    assert_eq!(tokio::join!(parked, other).1.unwrap(), "done");
}

#[tokio::test]
async fn an_idle_agent_is_reaped() {
    let mut bench = Bench::scripted(Profile::Generic, "exec 3>liveness_pipe; say done");
    bench.settings.limits.idle = Duration::ZERO;
    let (agent, liveness_pipe) = (bench.agent(), bench.liveness_pipe());
    answer(&agent, turn("go"), &gate()).await.unwrap();
    wait_for_exit(liveness_pipe).await;
}

#[tokio::test]
async fn at_the_cap_a_turn_waits_and_then_takes_the_idle_agents_place() {
    let mut bench = Bench::scripted(Profile::Generic, "echo begin >>$1.order; shell ls; echo end >>$1.order");
    (bench.settings.limits.max_agents, bench.sandbox.workspace) = (1, sayso_sandbox::Workspace::Empty);
    let agent = bench.agent();
    let turns = ["a", "b", "c"].map(async |name| answer(&agent, turn("go"), &gate_in(name)).await);
    let replies = futures_util::future::join_all(turns).await;
    assert!(replies.iter().all(Result::is_ok), "{replies:?}");
    assert_eq!(read(bench.folder.path().join("turn.sh.order")), "begin\nend\n".repeat(3));
}

#[tokio::test]
async fn doctor_compares_the_agents_version_with_the_tested_one() {
    let mut bench = Bench::new(Profile::Claude);
    assert!(matches!(&bench.agent().diagnose().await[0], Finding::Warning(fault) if fault.cause.contains("is 0.0.1")));
    bench.settings.command = vec!["no-such-agent".into()];
    assert!(
        matches!(&bench.agent().diagnose().await[0], Finding::Error(fault) if fault.cause.contains("not be started"))
    );
}

#[tokio::test]
async fn the_hook_allows_only_what_the_gate_allows_in_the_running_turn() {
    let (bench, gate) =
        (Bench::scripted(Profile::Generic, "printf %s \"$SAYSO_HOOK_TOKEN\" >token; shell wait"), gate());
    let agent = bench.agent();
    let call = &br#"{"tool_name": "Bash", "tool_input": {"command": "make"}}"#[..];
    let token = during_a_turn(&agent, &gate, async {
        let token = read(bench.file("token"));
        for (token, input, expected) in [
            (&*token, &b"{junk"[..], "not a JSON object"),
            (&token, b"", "not a JSON object"),
            (&token, b"{}", "arguments are unknown"),
            (&format!("0{token}"), call, "not this session's"),
            ("forged", call, "not a session token"),
        ] {
            let Refusal(reason) = hook(token, input).await.unwrap_err();
            assert!(reason.contains(expected), "{reason}");
        }
        assert_eq!(hook(&token, call).await, Ok(()));
        gate.change(|notes| notes.refusing = true);
        assert_eq!(hook(&token, call).await, Err(Refusal(REFUSAL.into())));
        gate.change(|notes| notes.refusing = false);
        token
    });
    let token = token.await;
    drop(agent);
    assert!(hook(&token, call).await.unwrap_err().0.contains("could not be asked"));
    assert!(
        matches!(&gate.asked()[1..], [made, _] if matches!(&made.kind, ActionKind::Shell { line, .. } if line == "make"))
    );
}

/// Calls a tool on the bridge that the agent was given, and returns the HTTP response.
async fn over_bridge(bench: &Bench, authorization: Option<&str>, tool: &str, arguments: Value) -> String {
    let server = &bench.received("session/new")[0]["mcpServers"][0];
    let authorization = authorization.or(server["headers"][0]["value"].as_str()).unwrap();
    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
            .to_string();
    let request = format!(
        "POST /mcp HTTP/1.0\r\nHost: 127.0.0.1\r\nAccept: application/json, text/event-stream\r\n\
         Content-Type: application/json\r\nAuthorization: {authorization}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let port = url::Url::parse(server["url"].as_str().unwrap()).unwrap().port().unwrap();
    let (mut stream, mut response) = (TcpStream::connect(("127.0.0.1", port)).await.unwrap(), String::new());
    stream.write_all(request.as_bytes()).await.unwrap();
    stream.read_to_string(&mut response).await.unwrap();
    response
}

#[tokio::test]
async fn the_bridge_runs_sayso_tools_through_the_gate_and_only_with_the_token() {
    let turn_script = r#"update '{"sessionUpdate":"tool_call","toolCallId":"c","title":"read","rawInput":{"filePath":"wait"}}'
        request '{"toolCallId":"c"}'; chosen"#;
    let (mut bench, gate) = (Bench::scripted(Profile::Opencode, turn_script), gate());
    bench.settings.model.key = Some(Secret::new(KEY));
    bench.settings.servers = vec![notes_server(&bench.file("notes"))];
    let agent = bench.agent();
    during_a_turn(&agent, &gate, async {
        assert!(
            over_bridge(&bench, Some("Bearer forged"), "notes__add", json!({"text": "forged"})).await.contains("403")
        );
        assert!(over_bridge(&bench, None, "notes__add", json!({"text": "milk"})).await.contains("noted"));
        let output = over_bridge(&bench, None, "shell", json!({"command": "sleep 600 & cat notes; env; exit 3"})).await;
        assert!(output.contains("milk") && output.contains("[exit code 3]") && !output.contains(KEY), "{output}");
    })
    .await;
    assert_eq!(read(bench.file("notes")), "milk\n");
    assert_eq!(
        gate.asked().iter().map(|action| action.tool.to_string()).collect::<Vec<_>>(),
        ["read", "notes.add", "shell"]
    );
}
