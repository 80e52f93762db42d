//! The forges' own command-line tools, which have no token inside.

use sayso_sandbox::{Repository, Settings, Workspace};

use crate::world::{World, open, outside, sh};

#[tokio::test]
async fn in_a_checkout_they_name_the_tools_to_use_instead() {
    let world = World::new();
    outside(
        &world.path(""),
        "git init -qb main source; git -C source commit -qm Start --allow-empty; git clone -q --bare source mirror",
    );
    let workspace = Workspace::Repository(Repository {
        mirror: world.path("mirror"),
        branch: "main".into(),
        setup: None,
        submodules: Vec::new(),
    });
    let project = world.project(Settings { name: "shop".into(), workspace, ..Settings::default() }).await;
    let lease = open(&project, "alice").await;
    for program in ["gh pr create", "glab mr create"] {
        let output = sh(&lease, &format!("{program} 2>&1 || echo failed")).await;
        assert!(output.contains("open_pull_request") && output.ends_with("failed"), "{output}");
    }
}
