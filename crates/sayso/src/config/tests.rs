use std::time::Duration;

use sayso_agent::{Provider, ServerAddress};

use super::*;

const TOKEN: &str = "900:FAKE-fake-FAKE";

fn load_bytes(toml: &[u8], dotenv: &[u8]) -> Result<Config> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(FILE_NAME), toml).unwrap();
    std::fs::write(folder.path().join(".env"), dotenv).unwrap();
    Config::load(&folder.path().join(FILE_NAME), Environment::default())
}

fn load(toml: &str, dotenv: &str) -> Config {
    load_bytes(toml.as_bytes(), dotenv.as_bytes()).unwrap()
}

fn complaint(toml: &str, dotenv: &str) -> String {
    format!("{:#}", load_bytes(toml.as_bytes(), dotenv.as_bytes()).unwrap_err())
}

#[test]
fn a_token_is_read_however_it_was_saved() {
    for dotenv in [
        format!("TELEGRAM_BOT_TOKEN={TOKEN}"),
        format!("\u{feff}TELEGRAM_BOT_TOKEN={TOKEN}\r\n"),
        format!("# the bot\r\n\r\nexport TELEGRAM_BOT_TOKEN = \"{TOKEN}\"  \r\n"),
        format!("# the bot\rTELEGRAM_BOT_TOKEN={TOKEN}\r"),
        format!("TELEGRAM_BOT_TOKEN='{TOKEN} ' # mine\n"),
        format!("telegram_bot_token=“{TOKEN}”\u{a0}\nDISCORD_BOT_TOKEN=\n"),
    ] {
        match load("", &dotenv).connections.as_slice() {
            [Connection::Telegram { token, .. }] => assert_eq!(token.expose(), TOKEN, "{dotenv}"),
            other => panic!("{dotenv}: {other:?}"),
        }
    }
}

#[test]
fn the_process_wins_over_the_file_unless_its_value_is_empty() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(".env"), "A=file\nB=file").unwrap();
    let environment =
        Environment::from_iter([("A", "process"), ("B", "")]).with_file(&folder.path().join(".env")).unwrap();
    assert_eq!([environment.text("A"), environment.text("B")], [Some("process"), Some("file")]);
}

#[test]
fn a_file_is_read_however_it_was_saved() {
    let config = load(
        "\u{feff}[approvals]\r\ncard_ttl = \" 2H \"  \r\n[roles.Member]\r\nmatch = \"telegram:-5\"\r\n[admission]\r\nguests = \"Ask\"",
        "",
    );
    assert_eq!(config.settings.approvals.card_ttl, Duration::from_secs(7_200));
    assert_eq!(config.settings.roles.named("member").unwrap().matches, ["telegram:-5".parse().unwrap()]);
    assert_eq!(config.settings.guests, sayso_gateway::Guests::Ask);
}

#[test]
fn utf16_is_named_as_the_cause() {
    let utf16: Vec<u8> = "\u{feff}A=b".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for result in [load_bytes(&utf16, b""), load_bytes(b"", &utf16)] {
        assert!(result.unwrap_err().to_string().contains("save it as UTF-8"));
    }
}

#[test]
fn a_wrong_file_is_refused_with_the_line_and_the_right_form() {
    for (toml, line, hint) in [
        ("[approvals]\ncard_tll = \"1h\"", 2, "write `card_ttl`"),
        ("\n\n[aprovals]", 3, "write `approvals`"),
        ("[approvals]\ncard_ttl = 24", 2, "such as \"24h\""),
        ("[approvals]\ncard_ttl = “1h”", 2, "straight quotation marks"),
        ("[approvals]\rcard_ttl\u{a0}= \"1h\"", 2, "no-break"),
        ("```toml\n[approvals]\n```", 1, "backticks"),
        ("[limits]\npending_cards = \"5\"", 2, "whole number from 1 up, without quotation marks"),
        ("[limits]\nhistory_turns = -1", 2, "whole number from 0 up"),
        ("[judge]\nenabled = \"no\"", 2, "true or false"),
        ("[approvals]\nchats = [\"slack:*\"]", 2, "exactly one chat"),
        ("[roles.member]\nmatch = [\n  \"*\",\n  \"tg:42\",\n]", 4, "`telegram:42`"),
        ("[commands.custom.Go]\ncommand = \"x\"\n[commands.custom.go]\ncommand = \"y\"", 3, "a /go already"),
        ("[roles.member]\nmatch = 60", 2, "a list of strings"),
        ("[roles.member]\nmatch = [1.1111111111111112e18]", 2, "a match rule in quotes"),
        ("[roles.member]\nmatch = [\"\"]", 2, "can't be empty"),
        ("\n[roles.ops]\nmatch = []", 2, "needs both"),
        ("[roles.member]\npermissions = [\"*\"]", 1, "no permission"),
        ("[agent]\nkind = \"modle\"", 2, "write `model`"),
        ("[agent]\nkind = \"model\"", 2, "OPENAI_API_KEY"),
        ("[agent]\nkind = \"acp\"\ncommand = [\"x\"]", 2, "profile = \"claude\""),
        ("[agent.mcp.notes]\ncommand = \"npx notes\"", 2, "[\"npx\", \"notes\"]"),
        ("[agent.mcp.notes]\nfree = []", 1, "either command"),
        ("[commands.custom.stop]\ncommand = [\"x\"]", 1, "built in"),
        ("[commands.custom.go]\ncommand = [\"x\"]\nenv = [\"UNSET\"]", 1, "UNSET"),
        ("[http]\nlisten = \"9464\"", 2, "127.0.0.1:9464"),
    ] {
        let complaint = complaint(toml, "");
        assert!(complaint.contains(&format!("line {line}:")) && complaint.contains(hint), "{toml}\n{complaint}");
    }
}

#[test]
fn no_complaint_repeats_a_token() {
    for (toml, dotenv, hint) in [
        (format!("[telegram]\ntoken = \"{TOKEN}\""), String::new(), ".env"),
        (format!("TELEGRAM_BOT_TOKEN={TOKEN}"), String::new(), "line 1"),
        (format!("[store]\nurl = \"mysql://me:{TOKEN}@db\""), String::new(), "sqlite://"),
        (String::new(), format!("A=b\nTELEGRAM_BOT_TOKEN {TOKEN}"), "line 2"),
        (String::new(), format!("TELEGRAM_BOT_TOKEN=\"Bot {TOKEN}\""), "TELEGRAM_BOT_TOKEN"),
        (String::new(), format!("SLACK_BOT_TOKEN={TOKEN}"), "SLACK_APP_TOKEN"),
    ] {
        let complaint = complaint(&toml, &dotenv);
        assert!(complaint.contains(hint) && !complaint.contains("FAKE"), "{complaint}");
    }
}

#[test]
fn the_last_custom_role_in_the_file_comes_first() {
    let table = |name| format!("[roles.{name}]\nmatch = []\npermissions = []\n");
    let config = load(&(table("mike") + &table("zulu") + &table("alfa")), "");
    let order: Vec<_> = config.settings.roles.iter().map(|role| role.name.as_str()).collect();
    assert_eq!(order, ["owner", "trusted", "alfa", "zulu", "mike", "member"]);
}

#[test]
fn what_grants_nothing_draws_a_warning() {
    let toml = "[roles.member]\nmatch = [\"cron\"]\npermissions = [\"chanel.respond\"]\n\
                [commands.custom.go]\ncommand = [\"x\"]\npermission = \"sesion.admin\"";
    let warnings = load(toml, "").warnings.iter().map(ToString::to_string).collect::<Vec<_>>();
    let expected =
        ["take the role of whoever made them", "Did you mean channel.respond?", "Did you mean session.admin?"];
    assert!(
        warnings.len() == 3 && warnings.iter().zip(expected).all(|(warning, hint)| warning.contains(hint)),
        "{warnings:?}"
    );
    let warnings = load("[commands]\nallow_from = [\"line:*\"]", "").warnings;
    assert!(matches!(&warnings[..], [only] if only.cause.contains("allow_from grants nothing")), "{warnings:?}");
}

#[test]
fn a_key_picks_the_agent_and_the_judge() {
    let providers = |toml, dotenv| {
        let Agents { agent, judge, .. } = load(toml, dotenv).agents;
        (
            if let AgentChoice::Model(model) = agent { Some(model.provider) } else { None },
            judge.map(|judge| judge.provider),
        )
    };
    assert_eq!(providers("", ""), (None, None));
    assert_eq!(providers("", "ANTHROPIC_API_KEY=k"), (Some(Provider::Anthropic), Some(Provider::Anthropic)));
    assert_eq!(providers("[judge]\nenabled = false", "OPENAI_API_KEY=k"), (Some(Provider::OpenAi), None));
    assert_eq!(
        providers("[judge]\nprovider = \"anthropic\"", "OPENAI_API_KEY=k\nANTHROPIC_API_KEY=k"),
        (Some(Provider::OpenAi), Some(Provider::Anthropic))
    );
}

#[test]
fn the_file_says_where_to_listen_before_the_environment_does() {
    let port = |toml| load(toml, "SAYSO_HTTP_LISTEN=127.0.0.1:1").listen.map(|address| address.port());
    assert_eq!([port(""), port("[http]\nlisten = \"127.0.0.1:2\"")], [Some(1), Some(2)]);
    assert_eq!(load("", "").listen, None);
}

#[test]
fn a_servers_token_comes_from_the_variable_that_it_names_and_is_kept_secret() {
    let toml = "[agent.mcp.notes]\nurl = \"https://notes.example\"\ntoken_env = \"NOTES\"";
    let config = load(toml, &format!("NOTES={TOKEN}"));
    let address = &config.agents.servers[0].address;
    assert!(matches!(address, ServerAddress::Url(remote) if remote.token.as_ref().unwrap().expose() == TOKEN));
    assert!(!config.settings.secrets.hide(TOKEN.to_owned()).contains(TOKEN));
    assert!(complaint(toml, "").contains("`token_env` must name a variable that is set"));
}

#[test]
fn a_listed_host_may_have_a_private_address() {
    let addresses = load("", "SAYSO_HTTP_ALLOW_HOSTS=wiki.example").agents.addresses;
    let is_open = |host| addresses.check_resolved(host, [10, 0, 0, 1].into()).is_ok();
    assert!(is_open("wiki.example") && !is_open("other.example"));
}
