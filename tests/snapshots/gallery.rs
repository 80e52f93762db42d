//! Each form that an open card takes, as its owner gets it. Those from a folder or a checkout need bubblewrap.

#![cfg(target_os = "linux")]

use axum::Router;
use axum::routing::any;
use serde_json::{Value, json};

use super::recording::Recording;
use crate::proposals::{Shop, pull_request, push, shell};
use crate::standins::model::Reply;
use crate::standins::{Say, Server, Upload};
use crate::world::{Cast, SECOND, World, everywhere};

everywhere!(messages, tools, folder, checkout);

/// Records the card that holds `text`, with the files that come before it, and then denies it.
async fn show(recording: &mut Recording, world: &World, title: &str, text: &str) {
    let owner = world.cast().owner;
    let card = owner.card(text).await;
    recording.record_for_owner(world, title).await;
    owner.taps(&card, "Deny").await;
    recording.resume_in(world).await;
}

async fn messages(world: World) {
    let (Cast { alice, .. }, mut recording) = (world.start().await, Recording::default());
    alice.asks("no idea 🤷\u{200d}♀\u{fe0f} می\u{200c}خواهم, but pay\u{200b}roll at 3:00\u{202f}PM?").await;
    show(&mut recording, &world, "Emoji and scripts stay, and what hides is spelt out", "no idea").await;

    let prices = Upload { name: "prices.csv", media_type: "text/csv", bytes: b"tea,3\nrye,4\n".into() };
    alice.says(Say { files: vec![prices], .."are these right?".into() }).await;
    show(&mut recording, &world, "A short file", "are these right?").await;

    let lines: String = (1..=20).map(|number| format!("12:{number:02} worker {number} timed out\n")).collect();
    let log = Upload { name: "crash.log", media_type: "text/plain", bytes: lines.clone().into() };
    alice.says(Say { files: vec![log], .."what broke?".into() }).await;
    show(&mut recording, &world, "A long file", "what broke?").await;

    alice.says(&format!("explain this:\n{lines}{lines}")).await;
    world.advance(2 * SECOND).await;
    show(&mut recording, &world, "A long request", "explain this").await;
    recording.check(&world, "gallery_messages");
}

async fn tools(world: World) {
    let server = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/agents/notes.sh");
    world.set("agent.mcp.notes.command", json!(["/bin/sh", server, world.folder().join("notes")]));
    world.guardrails("allow everyone anything").await;
    let (Cast { admin, alice, .. }, mut recording) = (world.start().await, Recording::default());

    let text = "Dear all, the shop is closed on Friday for the stocktaking, and opens again on Monday. 👩\u{200d}🍳";
    world
        .agent
        .calls("notes__add", json!({"text": text, "tags": ["shop", "hours"], "share": {"with": "staff", "days": 7}}));
    alice.asks("tell the staff that we close on Friday").await;
    show(&mut recording, &world, "A tool with several arguments", "notes.add").await;

    let job = json!({"action": "add", "cron": "30 9 * * MON", "timezone": "Europe/Paris", "prompt": "Sum up last week's orders."});
    world.agent.calls("schedule", job);
    admin.asks("post a summary each Monday morning").await;
    show(&mut recording, &world, "A schedule", "schedule a job").await;

    world.agent.calls("subagent", json!({"action": "spawn", "task": "Compare our prices with last year's."}));
    admin.asks("look into the prices").await;
    show(&mut recording, &world, "A subagent", "start a subagent").await;
    recording.check(&world, "gallery_tools");
}

async fn folder(world: World) {
    let workspace = world.folder().join("workspace");
    std::fs::create_dir(&workspace).unwrap();
    std::fs::write(workspace.join("AGENTS.md"), "Be brief.\n").unwrap();
    let script = world.folder().join("agent.sh");
    std::fs::write(&script, include_str!("../agents/acp.sh").replace(">>received", ">/dev/null")).unwrap();
    world.set("agent.command", vec!["sh", script.to_str().unwrap(), "./turn"]);
    world.set("agent.profile", "generic");
    world.guardrails("allow everyone anything").await;
    world.guardrails("allow everyone run npm test *").await;
    let (Cast { alice, .. }, mut recording) = (world.start().await, Recording::default());

    let edit = json!({
        "file_path": workspace.join("src/prices.js"),
        "old_string": "const prices = {\n  tea: 3,\n  rye: 4,\n};",
        "new_string": "const prices = {\n  tea: 3,\n  rye: 5,\n  oats: 2,\n};",
    });
    let rows: String = (1..=50).map(|number| format!("item-{number},{number}\n")).collect();
    let calls: [(&str, &str, &str, Value); 5] = [
        ("An edit", "rye is 5 now, and add oats at 2", "edit", edit),
        ("A long new file", "make a price list", "edit", json!({"path": "data/list.csv", "content": rows})),
        ("A command that a rule nearly covers", "run the tests", "execute", json!({"command": "npm test | tee log"})),
        ("A forced push", "ship it", "execute", json!({"command": "git push --force origin fix:main"})),
        ("A file that agents obey", "be less brief", "edit", json!({"path": "AGENTS.md", "content": "Be thorough.\n"})),
    ];
    for (title, asked, kind, input) in calls {
        let call = json!({"toolCallId": "c", "title": "Call", "kind": kind, "rawInput": input});
        std::fs::write(workspace.join("turn"), format!("request '{call}'; chosen")).unwrap();
        alice.asks(asked).await;
        show(&mut recording, &world, title, asked).await;
    }
    recording.check(&world, "gallery_folder");
}

async fn checkout(world: World) {
    let site = Server::start(|_| Router::new().route("/", any(async || "Soup"))).await;
    let curl = |flags: &str| format!("curl -sS --noproxy '' {flags} {}", site.url.replace("127.0.0.1", "localhost"));
    let (shop, mut recording) = (Shop::in_world(world).await, Recording::default());
    let world = &shop.world;
    world.env("SAYSO_HTTP_ALLOW_HOSTS", "localhost");
    world.set("projects.shop.setup", curl("-o /dev/null"));
    let Cast { alice, team, .. } = world.start().await;
    show(&mut recording, world, "The hosts that setup read", "localhost").await;

    let long = "seq 60 > stock.txt; mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml; git add -A; \
        git commit -qm 'Count the stock' -m 'It is checked on each push.'; git push origin HEAD:refs/heads/stock";
    let file =
        [shell("echo password=q8Zr2Lx9Kd41 > settings.ini"), Reply::call("send_file", json!({"path": "settings.ini"}))];
    for (title, asked, steps, shown) in [
        ("Reading from a host", "look up the soup", vec![shell(&curl(""))], "wants to read"),
        ("Sending to a host", "upload the prices", vec![shell(&curl("-d @prices.txt"))], "wants to send"),
        ("A proposal", "sell rye", vec![push("prices.txt", "rye", "grains"), pull_request("Sell rye")], "grains"),
        ("A long proposal with a warning", "count the stock", vec![shell(long)], "Changes CI"),
        ("A file", "send me the settings", file.into(), "would get the file"),
    ] {
        alice.sends(team, Say { to_bot: true, ..(&format!("{asked}, task-{}.", shop.plan(steps))).into() }).await;
        show(&mut recording, world, title, shown).await;
    }
    recording.check(world, "gallery_checkout");
}
