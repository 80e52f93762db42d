//! The coding agent that is started ahead of its conversation, and what it may and may not bring along.

use rustix::process::Signal;

use super::*;
use crate::standins::{Say, Upload};
use crate::world::{MODEL_KEY, Process};

const READY: &str = "a spare agent is ready";

/// Makes the world of [`shop`] with the agent in `agent.sh`. `keys` go under `[projects.shop.agent]`.
async fn shop_with_agent(keys: &str) -> World {
    let world = shop("").await;
    std::fs::write(world.folder().join("shop/agent.sh"), include_str!("agent.sh")).unwrap();
    publish(&world, "echo rule-one > CLAUDE.md");
    world.env("ANTHROPIC_API_KEY", MODEL_KEY);
    let agent = "kind = \"acp\"\nprofile = \"claude\"\ncommand = [\"bash\", \"agent.sh\"]";
    world.toml(&format!("[projects.shop.agent]\n{agent}\n{keys}"));
    world
}

async fn start(world: &World) -> Process {
    let gateway = world.start_program().await;
    gateway.logs(READY).await;
    gateway
}

fn message(line: &str) -> Say {
    (&line.bytes().fold("run-".to_owned(), |text, byte| format!("{text}{byte:02x}"))).into()
}

/// Has the agent run a command for someone, and returns its answer.
async fn run(person: Person<'_>, line: &str) -> String {
    person.says(message(line)).await;
    person.hears("done: ").await.text
}

#[tokio::test]
async fn a_new_conversation_gets_a_started_agent_and_nothing_of_the_one_before() {
    let world = shop_with_agent("").await;
    let gateway = start(&world).await;
    let Cast { alice, bob, .. } = world.cast();
    let traces =
        "echo hers-$((6*7)) | tee note ~/note /tmp/note; git add -A; git commit -qm Hers; sleep 600 >&- 2>&- &";
    let line = format!("echo $started; cat /attachments/*/*; {traces} git log -1 --format=by-%an");
    let file = Upload { name: "list.txt", media_type: "text/plain", bytes: b"hers-42-attached\n".into() };
    alice.says(Say { files: vec![file], ..message(&line) }).await;
    assert_holds(&alice.hears("done: ").await.text, "ahead hers-42-attached hers-42 by-Alice");

    gateway.logs_times(READY, 2).await;
    let search = "grep -rlsE 'her[s]-42|Alic[e]' . ~ /tmp /attachments /run/sayso/etc; grep -lsx sleep /proc/*/comm";
    let line = format!("echo $started; {search}; git log --all --format=%s; git config user.name");
    assert_holds(&run(bob, &line).await, "done: ahead Change Change Bob");
    // The agent stays with the conversation that took it.
    assert_holds(&run(alice, "echo $started; cat /tmp/note").await, "ahead hers-42");
}

#[tokio::test]
async fn a_spare_is_shown_the_tools_of_whoever_takes_it() {
    let world = shop_with_agent("").await;
    let gateway = start(&world).await;
    let Cast { owner, alice, bob, .. } = world.cast();
    let line = r#"echo $started sessions=$sessions schedule=$(echo "$tools" | grep -c '"name":"schedule"')"#;
    assert_holds(&run(owner, line).await, "ahead sessions=2 schedule=1");
    gateway.logs_times(READY, 2).await;
    assert_holds(&run(alice, line).await, "ahead sessions=2 schedule=0");
    gateway.logs_times(READY, 3).await;
    assert_holds(&run(bob, line).await, "ahead sessions=1 schedule=0");
}

#[tokio::test]
async fn a_spare_that_saw_a_tool_server_is_not_used_by_someone_who_may_not() {
    let world = shop_with_agent("").await;
    let notes = world.folder().join("notes");
    let server = json!(["sh", concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/agents/notes.sh"), notes]);
    world.toml(&format!("[projects.shop.agent.mcp.notes]\ncommand = {server}\npermission = \"fs.see.secrets\""));
    let gateway = start(&world).await;
    let Cast { owner, alice, .. } = world.cast();
    let line = r#"echo $started notes=$(echo "$tools" | grep -c notes__add)"#;
    assert_holds(&run(owner, line).await, "ahead notes=1");
    gateway.logs_times(READY, 2).await;
    assert_holds(&run(alice, line).await, "late notes=0");
}

#[tokio::test]
async fn a_spare_has_no_env_so_it_is_left_for_a_speaker_who_gets_none() {
    let world = shop_with_agent("env = [\"DEPLOY_TOKEN\"]").await;
    world.env("DEPLOY_TOKEN", "twelve-bytes");
    let _gateway = start(&world).await;
    let Cast { admin, alice, .. } = world.cast();
    let line = "echo $started length=${#DEPLOY_TOKEN}";
    assert_holds(&run(admin, line).await, "late length=12");
    assert_holds(&run(alice, line).await, "ahead length=0");
}

#[tokio::test]
async fn a_spare_is_replaced_when_the_branch_moves_or_the_settings_change() {
    let world = shop_with_agent("").await;
    let gateway = start(&world).await;
    let Cast { admin, alice, bob, .. } = world.cast();
    let line = "echo $started $instructions $COLOUR";
    publish(&world, "echo rule-two > CLAUDE.md");
    assert_holds(&run(alice, line).await, "late rule-two");
    gateway.logs_times(READY, 2).await;
    assert_holds(&run(bob, line).await, "ahead rule-two");

    gateway.logs_times(READY, 3).await;
    world.toml("vars = { COLOUR = \"teal\" }");
    gateway.signal(Signal::HUP);
    gateway.logs("reloaded").await;
    assert_holds(&run(admin, line).await, "late rule-two teal");
}

#[tokio::test]
async fn a_spare_cannot_reach_the_model() {
    let world = shop_with_agent("").await;
    let call = r#"curl -s $ANTHROPIC_BASE_URL/v1/messages -d "{\"model\":\"$ANTHROPIC_MODEL\",\"messages\":[]}""#;
    std::fs::write(world.folder().join("shop/start-hook"), call).unwrap();
    publish(&world, "true");
    let _gateway = start(&world).await;
    assert!(world.agent.prompts().is_empty());
    assert_holds(&run(world.cast().alice, "echo $started; sh start-hook").await, "ahead id :");
    assert_eq!(world.agent.prompts().len(), 2, "one call as the turn's own session opens, and one from its command");
}

#[tokio::test]
async fn an_agent_that_needs_an_exit_as_it_starts_is_started_within_its_turn() {
    let world = shop_with_agent("").await;
    publish(&world, "echo 'git ls-remote origin refs/heads/main | wc -l' > start-hook");
    let gateway = world.start_program().await;
    gateway.logs("the agent uses `origin` as it starts").await;
    assert_holds(&run(world.cast().alice, "echo $started branches=$hook").await, "late branches=1");
}
