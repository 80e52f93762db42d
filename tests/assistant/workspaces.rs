//! Plans, summaries and earlier files, for agents that work in a sandbox.

use std::fs;
use std::path::Path;

use super::*;
use crate::standins::{Say, Upload};

everywhere!(
    a_plan_is_a_checklist_in_the_status_and_no_part_of_the_answer,
    a_coding_agent_that_is_retold_gets_the_summary_and_the_earlier_picture,
);

/// Has a script play a coding agent that runs these shell words in each turn. Its folder is `workspace`.
fn use_coding_agent(world: &World, turn: &str) {
    let workspace = world.folder().join("workspace");
    fs::create_dir(&workspace).unwrap();
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/agents/acp.sh"), workspace.join("acp.sh"))
        .unwrap();
    fs::write(workspace.join("turn.sh"), turn).unwrap();
    world.set("agent.command", json!(["/bin/sh", "acp.sh", "./turn.sh"]));
    world.set("agent.profile", "generic");
}

async fn a_plan_is_a_checklist_in_the_status_and_no_part_of_the_answer(world: World) {
    let entries = json!([{"content": "Look", "status": "completed"}, {"content": "Fix", "status": "in_progress"}]);
    let plan = json!({"sessionUpdate": "plan", "entries": entries});
    use_coding_agent(&world, &format!("update '{plan}'; until [ -e go ]; do sleep 0.05; done; say done"));
    world.set("limits.status_after", "1s");
    let Cast { owner, team, .. } = world.start().await;
    owner.sends(team, Say { to_bot: true, .."fix the build".into() }).await;
    let status = team.hears("☑ Look\n▸ Fix").await;
    assert_eq!(status.labels(), ["Stop"]);

    fs::write(world.folder().join("workspace/go"), "").unwrap();
    assert_eq!(team.hears("done").await.text, "done");
    world.settle().await;
    assert_eq!(team.reread(&status).text, "Answered.");
}

async fn a_coding_agent_that_is_retold_gets_the_summary_and_the_earlier_picture(world: World) {
    // It answers with the end of each picture whose path is in its prompt.
    use_coding_agent(
        &world,
        r#"say "done $(for path in $(printf %s "$line" | grep -o '/attachments/[^\\"]*'); do tail -c 5 "$path"; done)""#,
    );
    world.set("limits.history_turns", 4);
    world.agent.replies([Reply::text("They counted.")]);
    let Cast { owner, .. } = world.start().await;
    for number in 1..=6 {
        owner.says(&format!("turn-{number}.")).await;
        owner.hears("done").await;
    }
    let picture = Upload { name: "cat.jpg", media_type: "image/jpeg", bytes: b"\xff\xd8\xff\xe0 a cat".into() };
    owner.says(Say { files: vec![picture], .."what is this?".into() }).await;
    owner.hears("done a cat").await;
    assert!(matches!(&world.agent.prompts()[..], [only] if only.holds("turn-1.")));

    fs::write(world.folder().join("workspace/forgetful"), "").unwrap();
    world.restart().await;
    owner.says("and its colour?").await;
    owner.hears("done a cat").await;
    let received = fs::read_to_string(world.folder().join("workspace/received")).unwrap();
    let retold = received.lines().rfind(|line| line.contains("session/prompt")).unwrap();
    assert!(retold.contains("They counted.") && retold.contains("turn-6.") && !retold.contains("turn-1."), "{retold}");
}
