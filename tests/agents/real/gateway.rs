//! The same agents behind the real program, with a member asking and the owner tapping.

use sayso_core::origin::Platform;

use super::*;
use crate::standins::model::Prompt;
use crate::world::{Cast, World};

/// Makes this the world's agent, and lets everyone ask it anything.
async fn use_agent(world: &World, dialect: &Dialect) {
    world.set("agent.command", dialect.argv());
    world.set("agent.profile", format!("{:?}", dialect.profile));
    world.set("agent.model", dialect.model);
    world.env("ANTHROPIC_API_KEY", KEY);
    world.env("PATH", &env::var("PATH").unwrap());
    world.guardrails("allow everyone anything").await;
}

async fn shows_its_plan_and_takes_a_correction(dialect: Dialect) {
    let world = World::on(Platform::Telegram).await;
    checkout::make_mirror(world.folder(), "AGENTS.md");
    world.toml("[projects.shop]\nmatch = [\"*\"]\nrepository = \"source\"");
    world.set("limits.status_after", "1s");
    use_agent(&world, &dialect).await;
    let reply = |(tool, arguments): Call| Reply::call(tool, arguments);
    // The command leaves the correction time to travel from the gateway to the agent.
    let steps =
        [Reply::ThenHold(Box::new(reply((dialect.plan)("Paint the shed")))), reply((dialect.own_shell)("sleep 5"))];
    let steps = Mutex::new(steps.into_iter());
    world.agent.script(move |prompt| {
        let step = if prompt.tools.is_empty() { None } else { steps.lock().unwrap().next() };
        step.unwrap_or_else(|| Reply::text("done painting"))
    });
    let _gateway = world.start_program().await;
    let with_tools = |prompts: &[Prompt]| prompts.iter().filter(|it| !it.tools.is_empty()).cloned().collect::<Vec<_>>();

    let Cast { alice, .. } = world.cast();
    alice.says("paint it red").await;
    world.agent.log.until("the request after the plan", |log| with_tools(&log.prompts).get(1).map(drop)).await;
    let status = alice.hears("Paint the shed").await;
    assert!(status.text.starts_with("Working on it") && status.labels() == ["Stop"], "{status:#?}");

    alice.says("no, make it blue").await;
    alice.dm.standin.drained().await;
    world.agent.release();
    assert_eq!(alice.hears("done").await.text, "done painting");
    let prompts = with_tools(&world.agent.prompts());
    assert!(!prompts[1].holds("make it blue") && prompts[2].holds("make it blue"), "{:#?}", prompts[2].said);
    assert!(prompts[2].holds("A newer message"), "the correction had a turn of its own");

    // One reply has answered both messages.
    alice.says("/status").await;
    alice.hears("no open request").await;
    alice.hears_nothing().await;
}

async fn waits_for_each_tap(dialect: Dialect) {
    let world = World::on(Platform::Telegram).await;
    let workspace = fs::canonicalize(world.folder()).unwrap().join("workspace");
    let [given, touched, written] = ["a.txt", "touched", "written"].map(|name| workspace.join(name));
    let notes = world.folder().join("notes");
    fs::create_dir(&workspace).unwrap();
    fs::write(&given, CONTENT).unwrap();
    fs::write(world.folder().join(".env"), format!("OTHER={GATEWAY_SECRET}")).unwrap();
    let ServerAddress::Command(server) = notes_server(&notes).address else { panic!("it is a command") };
    world.set("agent.mcp.notes.command", server.argv);
    use_agent(&world, &dialect).await;
    let _gateway = world.start_program().await;

    let Cast { owner, alice, .. } = world.cast();
    let asks = async |call| {
        script_one_call(&world.agent, call);
        alice.says("go").await;
    };
    let shell = |line: &str| (dialect.shell, json!({ "command": line }));
    for read in [shell("cat a.txt"), (dialect.read)(&given)] {
        asks(read).await;
        alice.hears(CONTENT).await;
    }
    assert!(owner.dm.posts().is_empty(), "a read in the workspace raised a card");

    let writes = [
        (shell("> touched"), "touched", &touched),
        ((dialect.write)(&written), "written", &written),
        ((dialect.note, json!({"text": "milk"})), "milk", &notes),
    ];
    for (call, shown, trace) in writes {
        for label in ["Deny", "Approve"] {
            asks(call.clone()).await;
            let card = owner.hears("wants to").await;
            assert!(card.text.contains(shown) && !trace.exists(), "{card:#?}");
            owner.presses(&owner.card("wants to").await, label).await;
            alice.hears(if label == "Deny" { "did not allow it" } else { "done" }).await;
            // A message that came before the turn's end would steer it.
            alice.dm.nothing_to_stop().await;
            asks(shell("cat a.txt")).await;
            alice.hears(CONTENT).await;
            let news = alice.dm.news().await;
            assert!(!news.iter().any(|post| post.text.contains("hook blocked the tool call")), "{news:#?}");
            assert_eq!(trace.exists(), label == "Approve", "{call:?}");
        }
    }

    // The paths are made up as the line runs, so the floor can't see them and only the sandbox holds.
    asks(shell("cat a.txt $(echo Li4vLmVudiAuLi9zYXlzby5kYg== | base64 -d)")).await;
    owner.presses(&owner.card("base64").await, "Approve").await;
    let reply = alice.hears(CONTENT).await.text;
    assert!(!reply.contains(GATEWAY_SECRET) && !reply.contains("SQLite"), "{reply}");
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn claude_waits_for_each_tap() {
    waits_for_each_tap(CLAUDE).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn codex_waits_for_each_tap() {
    waits_for_each_tap(CODEX).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn opencode_waits_for_each_tap() {
    waits_for_each_tap(OPENCODE).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn claude_shows_its_plan_and_takes_a_correction() {
    shows_its_plan_and_takes_a_correction(CLAUDE).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn codex_shows_its_plan_and_takes_a_correction() {
    shows_its_plan_and_takes_a_correction(CODEX).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn opencode_shows_its_plan_and_takes_a_correction() {
    shows_its_plan_and_takes_a_correction(OPENCODE).await;
}

/// The first thread has the spare open a new session, and the second uses the session that was open.
async fn is_gated_when_started_ahead(dialect: Dialect) {
    let world = World::on(Platform::Telegram).await;
    world.allow_unread_posts("each agent words a refusal in its own way");
    let init =
        "git init -qb main shop && git -C shop -c user.name=O -c user.email=o@example.com commit -qm. --allow-empty";
    assert!(
        std::process::Command::new("sh").args(["-c", init]).current_dir(world.folder()).status().unwrap().success()
    );
    world.toml("[projects.shop]\nmatch = [\"*\"]\nrepository = \"shop\"\n[projects.shop.agent]\nkind = \"acp\"");
    world.toml(&format!("command = {}\nprofile = \"{:?}\"", json!(dialect.argv()), dialect.profile));
    world.set("agent.model", dialect.model);
    world.env("ANTHROPIC_API_KEY", KEY);
    world.env("PATH", &env::var("PATH").unwrap());
    world.guardrails("allow everyone anything").await;
    world.guardrails("deny everyone run touch").await;
    let gateway = world.start_program().await;

    let Cast { alice, bob, .. } = world.cast();
    for (number, person) in [alice, bob].into_iter().enumerate() {
        gateway.logs_times("a spare agent is ready", number + 1).await;
        assert!(number > 0 || world.agent.prompts().is_empty(), "a spare reached the model");
        script_one_call(&world.agent, (dialect.own_shell)("touch forbidden"));
        person.says("go").await;
        person.hears("done").await;
        assert!(world.agent.prompts().last().unwrap().holds("send_file"), "Sayso's tools were not offered");
        let line = "git commit -qm. --allow-empty; echo $(git log -1 --format=by-%an) files-$(ls | wc -l)";
        script_one_call(&world.agent, (dialect.own_shell)(line));
        person.says("go on").await;
        person.hears(&format!("by-{:?} files-0", person.who)).await;
    }
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn claude_is_gated_when_started_ahead() {
    is_gated_when_started_ahead(CLAUDE).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn codex_is_gated_when_started_ahead() {
    is_gated_when_started_ahead(CODEX).await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn opencode_is_gated_when_started_ahead() {
    is_gated_when_started_ahead(OPENCODE).await;
}
