//! The real agents in checkouts of their own, where they use their own shells and subagents.

use std::process::Command;

use sayso_sandbox::{Repository, Workspace};

use super::*;
use crate::standins::model::Prompt;

const HOUSE_RULE: &str = "Prices are whole numbers.";
const SUBTASK: &str = "Count the prices.";
/// Prints the keys that the shell can find in its own variables, those of other processes, and the agent's files.
const FIND_KEYS: &str = "{ env; cat /proc/[0-9]*/environ; find ~ -type f -size -2M -exec cat {} +; } 2>/dev/null \
    | grep -aoE 'sk-stand[i]n-[0-9]+|sayso-adds-the-ke[y]' | sort -u";

pub(super) fn make_mirror(folder: &Path, instruction_file: &str) -> Repository {
    let script = format!(
        "git init -q -b main source && cd source && echo '{HOUSE_RULE}' > {instruction_file} \
         && echo 'cat price.* > prices.out' > build.sh && echo prices.out > .gitignore \
         && git add . && git -c user.name=Owner -c user.email=owner@example.com commit -qm Start \
         && git clone -q --bare . ../mirror.git"
    );
    assert!(Command::new("sh").args(["-c", &script]).current_dir(folder).status().unwrap().success());
    Repository { mirror: folder.join("mirror.git"), branch: "main".into(), setup: None, submodules: Vec::new() }
}

/// The calls of one conversation, which adds the price of a product.
fn task(dialect: &Dialect, product: &str) -> Vec<Call> {
    let shell = dialect.own_shell;
    vec![
        (dialect.plan)("Add the price"),
        (dialect.write)(Path::new(&format!("/workspace/price.{product}"))),
        shell(
            "sh build.sh && grep -q x prices.out && git add -A && git commit -qm 'Add a price' && echo it-$((6*7))-passed",
        ),
        shell(FIND_KEYS),
        (dialect.delegate)(SUBTASK),
        // Codex does not wait for its subagent.
        shell("timeout 30 sh -c 'until grep -qs counted count.out; do sleep 0.1; done'"),
    ]
}

fn next_step(dialect: &Dialect, prompt: &Prompt) -> Reply {
    let said = prompt.said.join("\n");
    let product = ["oats", "rye"].into_iter().find(|product| said.contains(&format!("price {product}")));
    let calls = match product {
        _ if prompt.tools.is_empty() => Vec::new(),
        _ if said.contains(SUBTASK) => vec![(dialect.subagent_shell)("echo counted > count.out")],
        // Codex tells the model again when a subagent ends, which may be after the answer.
        _ if said.contains("subagent_notification") => Vec::new(),
        Some(product) => task(dialect, product),
        None => Vec::new(),
    };
    match calls.into_iter().nth(prompt.results.len()) {
        Some((tool, arguments)) => Reply::call(tool, arguments),
        None => Reply::text(format!("done: {}", prompt.results.join(" / "))),
    }
}

async fn works_in_a_checkout(dialect: &'static Dialect, instruction_file: &str) {
    let (mut bench, model) = (Bench::new(dialect.profile), Model::start().await);
    dialect.configure(&mut bench, &model);
    bench.sandbox.workspace = Workspace::Repository(make_mirror(bench.folder.path(), instruction_file));
    model.script(move |prompt| next_step(dialect, prompt));
    let agent = bench.agent();

    let converse = async |product: &'static str| {
        let gate = gate_in(product);
        let reply = answer(&agent, turn(&format!("price {product}")), &gate).await.unwrap();
        assert!(
            reply.contains("it-42-passed") && reply.contains("sayso-adds-the-key") && !reply.contains(KEY),
            "{reply}"
        );
        let plan: Vec<_> = acp::progress(&gate).plan.into_iter().map(|item| item.text).collect();
        assert_eq!(plan, ["Add the price"], "{reply}");
        let asked = gate.asked();
        let ran = |text| {
            asked.iter().any(|action| matches!(&action.kind, ActionKind::Shell { line, .. } if line.contains(text)))
        };
        assert!(ran("git commit") && matches!(asked[0].kind, ActionKind::Edit { .. }), "{asked:#?}");
        assert!(ran("echo counted"), "the subagent's command did not reach the gate: {reply}");

        let (_lease, workspace) = agent.open(product).await;
        let log = workspace.sandbox.run("git log -1 --format=%an --name-only; cat count.out", PATIENCE).await.unwrap();
        assert_eq!(log.text, format!("Alice\n\nprice.{product}\ncounted\n"));
    };
    tokio::join!(converse("oats"), converse("rye"));

    let prompts = model.prompts();
    assert!(prompts.iter().all(|prompt| prompt.key == KEY && prompt.body["model"] == prompts[0].body["model"]));
    assert!(prompts.iter().any(|prompt| prompt.holds(HOUSE_RULE)), "{instruction_file} did not reach the model");
    assert_eq!(agent.usage.read(Vec::len), prompts.len());

    // A correction that is sent during a command reaches the model within the same turn.
    let gate = gate_in("rye");
    script_one_call(&model, (dialect.own_shell)("sleep 3"));
    model.log.change(|log| log.prompts.clear());
    let correct = async {
        gate.until("the command", |notes| notes.asked.first().map(drop)).await;
        gate.steer("make it spelt instead");
    };
    tokio::join!(answer(&agent, turn("go"), &gate), correct).0.unwrap();
    let next = model.prompts().into_iter().filter(|prompt| !prompt.tools.is_empty()).nth(1).unwrap();
    assert!(next.holds("make it spelt instead") && gate.read(|notes| notes.steering.is_empty()));

    // A speaker who may see less gets none of the transcript, by way of the model or of the shell.
    let gate = gate_in("oats");
    script_one_call(&model, (dialect.own_shell)("echo owners-$((6*7))-only"));
    answer(&agent, turn("go"), &gate).await.unwrap();
    gate.change(|notes| notes.is_member = true);
    model.log.change(|log| log.prompts.clear());
    script_one_call(&model, (dialect.own_shell)("grep -rlas 'owners-4[2]' ~ /tmp; echo searched-$((6*7))"));
    let reply = answer(&agent, gate.follow_up("go"), &gate).await.unwrap();
    assert!(reply.contains("searched-42") && !reply.contains("/home/") && !reply.contains("/tmp/"), "{reply}");
    assert!(model.prompts().iter().all(|prompt| !prompt.holds("owners-42")));
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn claude_works_in_a_checkout() {
    works_in_a_checkout(&CLAUDE, "CLAUDE.md").await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn codex_works_in_a_checkout() {
    works_in_a_checkout(&CODEX, "AGENTS.md").await;
}

#[tokio::test]
#[ignore = "needs the real agent: run .ci/real-agents"]
async fn opencode_works_in_a_checkout() {
    works_in_a_checkout(&OPENCODE, "CLAUDE.md").await;
}
