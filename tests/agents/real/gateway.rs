//! The same agents behind the real program, with a member asking and the owner tapping.

use sayso_core::origin::Platform;

use super::*;
use crate::world::{Cast, World};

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
    world.set("agent.command", dialect.argv());
    world.set("agent.profile", format!("{:?}", dialect.profile));
    world.set("agent.model", dialect.model);
    world.env("ANTHROPIC_API_KEY", KEY);
    world.env("PATH", &env::var("PATH").unwrap());
    world.guardrails("allow everyone anything").await;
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
            // The turn is over once the next is answered, whatever the agent said of this one.
            asks(shell("cat a.txt")).await;
            alice.hears(CONTENT).await;
            alice.dm.news().await;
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
