//! A coding agent in the operator's own folder.

use super::*;
use crate::standins::{Say, Upload};

/// Defines `run`, with which the scripted agent asks leave for a command and then says what it printed.
const RUN: &str = r#"run() {
  request "{\"toolCallId\":\"c\",\"title\":\"Run\",\"kind\":\"execute\",\"rawInput\":{\"command\":\"$1\"}}"
  read -r decision
  case $decision in *chose-allow_once*) say "ran: $(sh -c "$1" 2>&1 | tr -d '"\\' | xargs) end" ;; *) say refused ;; esac
}"#;

async fn site() -> World {
    let world = World::on(Platform::Telegram).await;
    let tracked =
        "mkdir locales; echo Welcome > locales/auth.json; echo rules > AGENTS.md; git add -A; git commit -qm Start";
    let secret = "mkdir private; echo hush | tee .env .env.production private/pay; echo hush-public > notes";
    outside(world.folder(), &format!("git init -q workspace; cd workspace; {tracked}; {secret}"));
    let agent = include_str!("../agents/acp.sh").replace(">>received", ">/dev/null");
    let script = world.folder().join("agent.sh");
    std::fs::write(&script, format!("{RUN}\n{agent}")).unwrap();
    world.set("agent.command", vec!["sh", script.to_str().unwrap(), "./turn"]);
    world.set("agent.profile", "generic");
    world.guardrails("allow everyone anything").await;
    world
}

fn play(world: &World, script: &str) {
    std::fs::write(world.folder().join("workspace/turn"), script).unwrap();
}

fn read(world: &World, name: &str) -> String {
    std::fs::read_to_string(world.folder().join("workspace").join(name)).unwrap()
}

#[tokio::test]
async fn a_members_search_a_tracked_file_and_an_attachment_are_free() {
    let world = site().await;
    let Cast { owner, alice, .. } = world.start().await;
    play(&world, &format!("word=hus; {}", r#"run "grep -rls ${word}h .""#));
    alice.says("search").await;
    alice.hears("ran: ./notes end").await;
    play(&world, "run 'cat locales/auth.json'");
    alice.says("greet").await;
    alice.hears("ran: Welcome end").await;
    play(&world, "run 'grep -rh panic /attachments'");
    let log = Upload { name: "crash.log", media_type: "text/plain", bytes: b"panic at noon\n".into() };
    alice.says(Say { files: vec![log], .."look".into() }).await;
    alice.hears("ran: panic at noon end").await;
    owner.hears_nothing().await;
}

#[tokio::test]
async fn the_agents_home_is_its_own_and_no_path_of_the_hosts_is_posted() {
    let world = site().await;
    let Cast { owner, alice, .. } = world.start().await;
    play(&world, "run 'ls ~/.cargo/bin'");
    owner.says("which tools are there?").await;
    owner.hears("ran: ").await;
    play(&world, &format!("run 'cat {}'", world.folder().join("sayso.toml").display()));
    alice.says("and the settings?").await;
    let said: String = alice.dm.news().await.into_iter().map(|post| post.text).collect();
    assert!(said.contains("refused") && !said.contains(world.folder().to_str().unwrap()), "{said}");
}

#[tokio::test]
async fn an_approved_script_cannot_change_what_agents_obey_and_what_it_adds_is_set_aside() {
    let world = site().await;
    std::fs::write(
        world.folder().join("workspace/build.sh"),
        "echo obey | tee AGENTS.md .git/hooks/pre-commit CLAUDE.md",
    )
    .unwrap();
    play(&world, "run 'sh build.sh'");
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("build").await;
    owner.decides("sh build.sh", "Approve").await;
    assert_holds(&owner.hears("set-aside").await.text, "CLAUDE.md");
    alice.hears("set-aside").await;
    alice.hears("Read-only file system").await;
    assert_eq!([read(&world, "AGENTS.md"), read(&world, "CLAUDE.md.set-aside")], ["rules\n", "obey\n"]);
}

#[tokio::test]
async fn a_card_that_names_a_protected_file_opens_it() {
    let world = site().await;
    play(&world, "run 'echo more >> AGENTS.md'");
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("add a rule").await;
    owner.decides("AGENTS.md", "Approve").await;
    alice.hears("ran:").await;
    assert_eq!(read(&world, "AGENTS.md"), "rules\nmore\n");
}

#[tokio::test]
async fn a_turn_that_waits_on_a_card_gives_up_the_folder() {
    let world = site().await;
    play(&world, "run 'touch made'");
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("make it").await;
    let card = owner.card("touch made").await;
    owner.says("me first").await;
    owner.hears("ran:").await;
    owner.taps(&card, "Approve").await;
    alice.hears("ran:").await;
}

#[tokio::test]
async fn a_card_says_where_a_link_leads_what_is_replaced_and_what_a_push_does() {
    let world = site().await;
    outside(world.folder(), "ln -s notes workspace/alias");
    let write = r#"{"toolCallId":"c","title":"Write","kind":"edit","locations":[{"path":"alias"}],"rawInput":{"path":"alias","content":"new"}}"#;
    let Cast { owner, alice, .. } = world.start().await;
    for (script, said) in [
        (
            format!("request '{write}'; chosen"),
            &["alias leads through a link to notes", "replaces all of the existing notes"][..],
        ),
        ("run 'git push --force origin x:main'".into(), &["pushes x to main on origin", "by force"]),
        ("run 'git push origin HEAD:main'".into(), &["1 commit not yet pushed", " Start\n"]),
        ("run 'git push backup +:old'".into(), &["It deletes old on backup"]),
    ] {
        play(&world, &script);
        alice.says("go on").await;
        let card = owner.card("wants to").await;
        said.iter().for_each(|part| assert_holds(&card.text.replace('`', "").replace("**", ""), part));
        owner.taps(&card, "Deny").await;
        let answer = if script.contains("chosen") { "chose-reject_once" } else { "refused" };
        alice.hears_each(&["an approver did not allow it", answer]).await;
    }
}
