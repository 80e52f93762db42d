//! A new thread with each real coding agent, beside that agent started cold with no sandbox.

use std::path::Path;
use std::time::{Duration, Instant};

use sayso_sandbox::process::ProcessTree;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::sleep;

use super::comparisons::{self, installed};
use super::repository::{Repository, folder_for_checkouts};
use super::shop::Shop;
use crate::figures::{NOT_MEASURED, heading, median, millis, row};

const ROUNDS: usize = 3;

/// How to run one agent.
struct Agent {
    name: &'static str,
    profile: &'static str,
    program: &'static str,
    arguments: &'static [&'static str],
    model: &'static str,
    /// Given the model's address, the variables that point it there and keep it from waiting for the network.
    variables: fn(&str) -> Vec<(&'static str, String)>,
    /// The files in its home that do the same.
    files: &'static [(&'static str, &'static str)],
}

const AGENTS: [Agent; 3] = [
    Agent {
        name: "Claude Code",
        profile: "claude",
        program: "claude-agent-acp",
        arguments: &[],
        model: "claude-sonnet-5",
        variables: |url| {
            vec![
                ("ANTHROPIC_BASE_URL", url.trim_end_matches("/v1").into()),
                ("ANTHROPIC_API_KEY", "stand-in".into()),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            ]
        },
        files: &[],
    },
    Agent {
        name: "Codex",
        profile: "codex",
        program: "codex-acp",
        arguments: &[],
        model: "gpt-5.5",
        variables: |url| {
            let provider =
                json!({"name": "own", "base_url": url, "wire_api": "responses", "env_key": "OPENAI_API_KEY"});
            let config = json!({"model": "gpt-5.5", "model_provider": "own", "model_providers": {"own": provider}});
            vec![
                ("CODEX_CONFIG", config.to_string()),
                ("MODEL_PROVIDER", "own".into()),
                ("OPENAI_API_KEY", "stand-in".into()),
                ("DEFAULT_AUTH_REQUEST", json!({"methodId": "api-key"}).to_string()),
            ]
        },
        files: &[(".codex/config.toml", "[features]\nplugins = false\napps = false\n")],
    },
    Agent {
        name: "opencode",
        profile: "opencode",
        program: "opencode",
        arguments: &["acp"],
        model: "standin",
        variables: |url| {
            let options = json!({"baseURL": url, "apiKey": "stand-in"});
            let provider = json!({"npm": "@ai-sdk/openai-compatible", "models": {"standin": {}}, "options": options});
            let config = json!({
                "model": "own/standin", "provider": {"own": provider}, "agent": {"title": {"disable": true}},
                "autoupdate": false, "snapshot": false,
            });
            let flags = ["OPENCODE_PURE", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_DEFAULT_PLUGINS"];
            let flags = flags.map(|name| (name, "1".to_owned()));
            flags.into_iter().chain([("OPENCODE_CONFIG_CONTENT", config.to_string())]).collect()
        },
        files: &[
            (".config/opencode/node_modules/.keep", ""),
            (".config/opencode/package-lock.json", r#"{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}"#),
        ],
    },
];

pub(super) async fn run(repositories: &[Repository]) {
    let columns = ["Sayso", "Cold, with no sandbox", "× cold", "The gateway's first thread"];
    heading("A new thread to its first model request, coding agents, ms", &columns);
    for agent in &AGENTS {
        let Some(program) = installed(&format!("node_modules/.bin/{}", agent.program)) else {
            row(agent.name, [NOT_MEASURED; 4]);
            continue;
        };
        // The home is kept, so the median leaves out what an agent does only on its very first start.
        let home = folder_for_checkouts();
        for (path, content) in agent.files {
            std::fs::create_dir_all(home.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(home.path().join(path), content).unwrap();
        }
        for repository in repositories {
            let shop = Shop::start(repository, |world| {
                let command = [&[program.to_str().unwrap()][..], agent.arguments].concat();
                world.toml(&format!("[projects.shop.agent]\nkind = \"acp\"\ncommand = {}", json!(command)));
                world.toml(&format!("profile = {:?}\nmodel = {:?}", agent.profile, agent.model));
            })
            .await;
            let (mut ours, mut cold) = (Vec::new(), Vec::new());
            for round in 0..=ROUNDS {
                shop.gateway.logs_times("a spare agent is ready", round + 1).await;
                shop.wait_for_spares().await;
                if round > 0 {
                    cold.push(start_cold(agent, &program, home.path(), &repository.checkout(), &shop).await);
                    sleep(Duration::from_millis(100)).await;
                }
                let turn = shop.new_thread(&[]).await;
                ours.push(millis(turn.requests[0] - turn.asked));
            }
            let (first, ours, cold) = (ours.remove(0), median(ours), median(cold));
            row(&format!("{}, {}", agent.name, repository.label()), [ours, cold, ours / cold, first]);
        }
    }
}

/// Starts the agent and prompts it, and returns the milliseconds until the model is asked.
async fn start_cold(agent: &Agent, program: &Path, home: &Path, checkout: &Path, shop: &Shop) -> f64 {
    shop.script(&[]);
    let (mut command, start) = (comparisons::command(program, home), Instant::now());
    command.args(agent.arguments).envs((agent.variables)(&shop.world.agent.base_url())).current_dir(checkout);
    let (_process, stdout, mut stdin) = ProcessTree::spawn(&mut command).unwrap();
    let mut lines = BufReader::new(stdout).lines();
    let mut request = async |method: &str, params: Value| {
        let message = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        stdin.write_all(format!("{message}\n").as_bytes()).await.unwrap();
        loop {
            let answer: Value = serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap();
            if answer["id"] == method {
                return answer.get("result").unwrap_or_else(|| panic!("{answer}")).clone();
            }
        }
    };
    request("initialize", json!({"protocolVersion": 1})).await;
    let session = request("session/new", json!({"cwd": checkout, "mcpServers": []})).await;
    let prompt = json!({"sessionId": session["sessionId"], "prompt": [{"type": "text", "text": "please go on"}]});
    request("session/prompt", prompt).await;
    millis(shop.requested(1).await - start)
}
