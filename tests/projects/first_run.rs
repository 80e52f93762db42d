//! From nothing to a first proposal in the terminal chat, with one key or with none.

use std::fs;

use super::*;
use crate::operations::assert_in_order;
use crate::world::MODEL_KEY;

/// A world whose own folder is someone's repository, with a committed `.env` and no trace of Sayso.
async fn repository() -> World {
    let world = World::across(&[]).await;
    let files = "mkdir src; echo 'tea 3' > src/prices.txt; echo 'TELEGRAM_BOT_TOKEN=1:of-the-app' > .env";
    outside(world.folder(), &format!("rm sayso.toml; git init -qb trunk; {files}; git add -A; git commit -qm Open"));
    world
}

async fn init(world: &World, flags: &[&str]) -> String {
    let ended = world.sayso(&[&["init"], flags].concat()).await;
    assert_eq!(ended.code, Some(0), "{ended:#?}");
    ended.err
}

/// Types the lines, each once the last has been answered, and returns the screen.
async fn chat(world: &World, arguments: &[&str], lines: &str) -> String {
    let mut program = world.spawn(arguments);
    program.types(lines).await;
    let ended = program.ended().await;
    assert_eq!(ended.code, Some(0), "{ended:#?}");
    ended.out
}

/// Reads a file on the one branch that Sayso has published.
fn published(world: &World, file: &str) -> String {
    outside(world.folder(), &format!("git show $(git branch --list 'sayso/*'):{file}"))
}

fn assert_nothing_to_commit(world: &World) {
    assert_eq!(outside(world.folder(), "git status --porcelain --untracked-files=all"), "");
}

#[tokio::test]
async fn one_key_leads_to_a_published_branch_and_nothing_to_commit() {
    let world = repository().await;
    init(&world, &["--base-url", &world.agent.base_url()]).await;
    world.env("OPENAI_API_KEY", "");
    // What the user checks out afterwards is not what the agent starts from.
    outside(world.folder(), "git switch -qc draft; echo 'cake 5' >> src/prices.txt; git commit -qam Draft");

    let work = "echo 'coffee 4' >> src/prices.txt; git commit -qam 'Sell coffee'; git push origin HEAD";
    world.agent.calls("shell", json!({"command": work}));
    let screen = chat(&world, &[], "add coffee and push\n/tap 1").await;
    assert_in_order(&screen, &["its own checkout", "Sell coffee", "+coffee 4", "[1] Approve"]);
    assert_eq!(world.agent.asked("add coffee").await.key, MODEL_KEY);
    assert_eq!(published(&world, "src/prices.txt"), "tea 3\ncoffee 4\n");
    assert_nothing_to_commit(&world);

    outside(world.folder(), "git clean -qfdx; git stash -q --all");
    let doctor = world.command(&["doctor"]).current_dir(world.folder().join("src")).output().await.unwrap();
    assert_holds(&String::from_utf8(doctor.stdout).unwrap(), ".sayso/sayso.toml loads");
}

#[tokio::test]
async fn only_a_models_key_is_taken_from_the_applications_dotenv() {
    let world = repository().await;
    world.env("OPENAI_API_KEY", "");
    outside(world.folder(), &format!("echo OPENAI_API_KEY={MODEL_KEY} >> .env; git commit -qam Key"));
    init(&world, &["--base-url", &world.agent.base_url(), "--no-repository"]).await;
    let read = |name| fs::read_to_string(world.folder().join(".sayso").join(name)).unwrap();
    assert!(read(".env").contains(MODEL_KEY) && !read(".env").contains("of-the-app"));
    assert!(!read("sayso.toml").contains("[projects"));
    assert_nothing_to_commit(&world);
}

#[tokio::test]
async fn with_no_key_the_echo_agent_proposes_words_as_they_were_typed() {
    let world = repository().await;
    world.env("OPENAI_API_KEY", "");
    init(&world, &[]).await;
    let screen = chat(&world, &[], "hello\n/as alice  Propose it's $(id) \\n\n/tap 1\n/tap 1").await;
    assert_in_order(&screen, &["You said: hello", "propose <words>", "Alice", "› /tap 1", "NOTES.md", "[1] Approve"]);
    assert_eq!(published(&world, "NOTES.md"), "it's $(id) \\n\n");
    assert_nothing_to_commit(&world);
}

#[tokio::test]
async fn a_gitignore_that_takes_in_every_folder_still_leaves_nothing_to_commit() {
    let world = repository().await;
    outside(world.folder(), r"printf '*\n!*/\n!*.txt\n' > .gitignore");
    init(&world, &["--agent", "echo"]).await;
    outside(world.folder(), "git add -A");
    assert_nothing_to_commit(&world);
}

#[tokio::test]
async fn the_demo_has_a_real_checkout_and_gate_and_keeps_nothing() {
    let world = World::on(Platform::Telegram).await;
    let scratch = tempfile::tempdir().unwrap();
    world.env("TMPDIR", scratch.path().to_str().unwrap());
    let lines = [
        "$ pwd; echo $((6 * 7)); exit 3",
        "propose Sell coffee.",
        "/tap 1",
        "$ git fetch -q; git log --remotes --format=published:%s",
        "$ git push origin HEAD:main",
        "/guardrails allow terminal:bob anything",
        "/guardrails deny terminal:bob run git push",
        "/as bob propose Sell cake.",
    ];
    let screen = chat(&world, &["demo"], &lines.join("\n")).await;
    assert_in_order(
        &screen,
        &["/workspace", "42", "[exit code 3]", "+Sell coffee.", "published:Add a note", "rejected"],
    );
    assert_in_order(&screen, &["Sell cake.", "1 file changed", "Refused, and nothing ran"]);
    assert!(world.agent.prompts().is_empty() && !world.folder().join("sayso.db").exists());
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_configuration_that_is_put_among_the_repositorys_files_is_ignored_too() {
    let world = repository().await;
    let flags = ["--agent", "echo", "--config", "bot [1]/sayso.toml"];
    assert_holds(&init(&world, &flags).await, "sayso --config");
    chat(&world, &flags[2..], "$ true").await;
    assert!(world.folder().join("bot [1]/sandboxes").exists());
    assert_nothing_to_commit(&world);
}

#[tokio::test]
async fn no_key_is_written_to_a_dotenv_that_git_would_commit() {
    let world = repository().await;
    world.env("TELEGRAM_BOT_TOKEN", "");
    outside(world.folder(), "echo PORT=80 > .env; echo '!.env' > src/.gitignore; git add -A; git commit -qm Port");
    for (path, why) in [("sayso.toml", "git tracks"), ("src/sayso.toml", "a .gitignore")] {
        let ended = world.sayso(&["init", "--base-url", &world.agent.base_url(), "--config", path]).await;
        assert!(ended.code == Some(1) && ended.err.contains(why), "{ended:#?}");
        assert_nothing_to_commit(&world);
    }
}
