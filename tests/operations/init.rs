//! `sayso init`, as a script runs it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::standins::model::Reply;
use crate::standins::telegram;
use crate::world::{Cast, MODEL_KEY, PLATFORMS};

/// An empty folder, with the tokens of these platforms and a model's key in the environment.
async fn unconfigured(platforms: &[Platform]) -> World {
    let world = World::across(platforms).await;
    fs::remove_file(world.folder().join("sayso.toml")).unwrap();
    world
}

/// The command line, with every address that of a stand-in.
fn init(world: &World, flags: &str) -> String {
    let urls = PLATFORMS.map(|platform| format!("--{platform}-api-url {}", world.standin(platform).api_url()));
    format!("init {} --base-url {} {flags}", urls.join(" "), world.agent.base_url()).trim().to_owned()
}

fn read(world: &World, name: &str) -> String {
    fs::read_to_string(world.folder().join(name)).unwrap()
}

#[tokio::test]
async fn from_a_token_to_a_first_card() {
    let world = unconfigured(&[Platform::Telegram]).await;
    world.agent.script(|_| Reply::verdict("ask", None));
    let code = output(&world, &init(&world, "")).await;
    // From here on, the files have to be enough.
    world.env("TELEGRAM_BOT_TOKEN", "");
    world.env("OPENAI_API_KEY", "");

    let _gateway = world.start_program().await;
    let Cast { owner, alice, team, .. } = world.cast();
    owner.says(code.trim()).await;
    owner.hears("owner").await;
    owner.runs(team, "/guardrails admit here").await;
    team.hears("Done: admit").await;
    alice.asks("what is the plan?").await;
    owner.decides("what is the plan?", "Approve").await;
    assert_eq!(world.agent.asked("what is the plan?").await.key, MODEL_KEY);
    // The model answers everything with a verdict, so as the judge it objects to its own reply.
    owner.hears("would get this reply").await;
    output(&world, "doctor").await;
}

#[tokio::test]
async fn tokens_go_to_a_private_file_and_nowhere_else() {
    let world = unconfigured(&PLATFORMS).await;
    let ended = world.sayso(&init(&world, "").split(' ').collect::<Vec<_>>()).await;
    assert_in_order(&ended.err, &["@demo_bot", "oauth2/authorize", "SLACK_APP_TOKEN opened", "standin", "its owner"]);
    assert_eq!(fs::metadata(world.folder().join(".env")).unwrap().permissions().mode() & 0o777, 0o600);
    let tokens = PLATFORMS.iter().flat_map(|platform| world.standin(*platform).tokens());
    for (name, token) in tokens.chain([("OPENAI_API_KEY", MODEL_KEY)]) {
        assert!(read(&world, ".env").contains(&format!("{name}={token}\n")));
        assert!(!format!("{ended:?}{}", read(&world, "sayso.toml")).contains(token), "{name}");
    }
}

#[tokio::test]
async fn a_failed_check_writes_nothing() {
    let world = unconfigured(&[Platform::Telegram]).await;
    world.agent.script(|_| Reply::Status(401));
    assert_in_order(
        &complaint(&world, &init(&world, "")).await,
        &["did not accept the API key", "nothing was written"],
    );
    world.env("TELEGRAM_BOT_TOKEN", "900:WRONG");
    assert_in_order(
        &complaint(&world, &init(&world, "")).await,
        &["rejected TELEGRAM_BOT_TOKEN", "nothing was written"],
    );
    assert_eq!(files_in(&world), [""; 0]);
}

#[tokio::test]
async fn slack_without_tokens_is_given_its_manifest() {
    let world = unconfigured(&[]).await;
    let said = complaint(&world, &init(&world, "--platform slack")).await;
    assert_in_order(&said, &[sayso_chat::slack::MANIFEST, "connections:write", "SLACK_BOT_TOKEN is not set"]);
}

#[tokio::test]
async fn nothing_is_replaced_without_leave() {
    let world = on_telegram().await;
    let (toml, dotenv) =
        (read(&world, "sayso.toml"), "# mine\r\nexport telegram_bot_token=\"1:old\"\r\nNOTES=kept\r\n");
    fs::write(world.folder().join(".env"), dotenv).unwrap();
    assert_in_order(&complaint(&world, &init(&world, "")).await, &["sayso.toml exists", "--force"]);
    let elsewhere = complaint(&world, &init(&world, "--config other.toml")).await;
    assert_in_order(&elsewhere, &["another TELEGRAM_BOT_TOKEN", "--force"]);
    assert_eq!([read(&world, "sayso.toml"), read(&world, ".env")], [toml, dotenv.into()]);
    assert_eq!(files_in(&world), [".env", "sayso.toml"]);

    output(&world, &init(&world, "--force --agent echo")).await;
    assert_eq!(read(&world, ".env"), format!("# mine\nNOTES=kept\nTELEGRAM_BOT_TOKEN={}\n", telegram::TOKEN));
    assert!(read(&world, "sayso.toml").contains("kind = \"echo\""));
}

#[tokio::test]
async fn an_awkward_key_and_model_name_are_read_back_as_they_were() {
    let world = unconfigured(&[]).await;
    let (key, model) = (r#"pa$HOME's"\n#word"#, r#"my"model\1"#);
    world.env("OPENAI_API_KEY", key);
    assert_eq!(output(&world, &init(&world, &format!("--model {model}"))).await, "");
    world.env("OPENAI_API_KEY", "");
    let mut chat = world.spawn(&[]);
    chat.types("hello there").await;
    let prompt = world.agent.asked("hello there").await;
    assert_eq!((prompt.key.as_str(), prompt.body["model"].as_str()), (key, Some(model)));
}

#[tokio::test]
async fn a_dollar_sign_never_shortens_a_value_in_silence() {
    let world = unconfigured(&[]).await;
    let load = async |line: &str| {
        std::fs::write(world.folder().join(".env"), format!("# It costs $5.\n{line}\n")).unwrap();
        world.sayso(&["guardrails", "help"]).await
    };
    for line in ["WORD=pa$sw0rd", "WORD=pa$$sw0rd"] {
        let ended = load(line).await;
        assert!(ended.err.contains("line 2: a `$`") && !ended.err.contains("sw0rd"), "{ended:#?}");
    }
    for line in ["WORD='pa$sw0rd'", "WORD=pa\\$sw0rd", "WORD=$UNSET", "WORD=a${UNSET}", "WORD=/bin:$PATH # or $5"] {
        assert_eq!(load(line).await.code, Some(0), "{line}");
    }
}

#[tokio::test]
async fn a_coding_agent_that_is_not_installed_is_refused() {
    let world = unconfigured(&[]).await;
    world.env("PATH", "/usr/bin:/bin");
    assert_in_order(&complaint(&world, &init(&world, "--agent codex")).await, &["doesn't run", "nothing was written"]);
    assert_eq!(files_in(&world), [""; 0]);
}
