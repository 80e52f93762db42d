//! The operator's own folder as a workspace.

use std::path::PathBuf;

use futures_util::FutureExt;
use sayso_sandbox::{FolderRights, Lease, Project, Settings, Speaker, Workspace};

use crate::world::{World, id, open, outside, refused, sh, speaker};

const SEARCH: &str = "grep -rls hush . | sort; true";

async fn site() -> (World, Project) {
    let mut world = World::new();
    for name in ["AGENTS.md", "docs/AGENTS.md", "locales/auth.json", ".aws/task.json", ".claude/settings.json"] {
        world.write(&format!("site/{name}"), "tracked\n");
    }
    outside(&world.path("site"), "ln -s AGENTS.md CLAUDE.md; git init -q; git add -A; git commit -qm Start");
    for name in
        [".env", ".env.production", "keys/id_rsa", ".docker/config.json", ".aws/config", "private/pay", "sayso.toml"]
    {
        world.write(&format!("site/{name}"), "hush\n");
    }
    world.host.hidden = vec![world.path("site/sayso.toml")];
    let project =
        world.project(Settings { workspace: Workspace::Folder(world.path("site")), ..Settings::default() }).await;
    (world, project)
}

async fn as_owner(project: &Project) -> Lease {
    let folder = FolderRights { see_private: true, see_secrets: true, write_protected: true };
    project.open(&id("owner"), &Speaker { folder, ..speaker("owner") }, None).await.unwrap()
}

async fn set_aside(lease: Lease) -> Vec<String> {
    lease.finish().await.unwrap().set_aside.iter().map(|file| file.path.display().to_string()).collect()
}

#[tokio::test]
async fn a_search_finds_only_what_the_speaker_may_see() {
    let (_world, project) = site().await;
    let lease = open(&project, "alice").await;
    assert_eq!(sh(&lease, SEARCH).await, "");
    refused(&lease, &["cat .env", "ls private", "echo spoilt > .env", "touch private/new"]).await;
    assert!(lease.sandbox().read_file(".env", 100).await.is_err());
    lease.finish().await.unwrap();
    assert_eq!(sh(&as_owner(&project).await, SEARCH).await, "./.env.production\n./keys/id_rsa\n./private/pay");
    assert!(project.check(&[]).await.unwrap().masked.contains(&PathBuf::from("keys/id_rsa")));
}

#[tokio::test]
async fn a_tracked_file_is_no_secret_and_git_works_among_masks() {
    let (_world, project) = site().await;
    sh(&open(&project, "alice").await, "echo more | tee -a locales/auth.json >> .aws/task.json").await;
    let line =
        "git stash -q && git stash pop -q && git add -A && git commit -qm More && git show --format= --name-only";
    assert_eq!(sh(&open(&project, "alice").await, line).await, ".aws/task.json\nlocales/auth.json");
}

#[tokio::test]
async fn one_turn_cannot_unmask_a_file_for_the_next() {
    let (_world, project) = site().await;
    let track = "git update-index --add --cacheinfo 100644,$(git hash-object -w AGENTS.md),.env";
    sh(&open(&project, "alice").await, &format!("{track}; mv .docker plain; mv keys node_modules; chmod 0 plain"))
        .await;
    assert_eq!(sh(&open(&project, "alice").await, &format!("chmod 700 plain 2> /dev/null; {SEARCH}")).await, "");
}

#[tokio::test]
async fn a_secret_that_the_operator_replaces_is_masked_again() {
    let (world, project) = site().await;
    let lease = as_owner(&project).await;
    let first = lease.sandbox().clone();
    lease.finish().await.unwrap();
    assert_eq!(*as_owner(&project).await.sandbox(), first);
    outside(&world.path("site"), "echo hush > new; mv new .env");
    refused(&as_owner(&project).await, &["cat .env"]).await;
}

#[tokio::test]
async fn what_git_and_agents_obey_is_read_only_unless_named() {
    let (world, project) = site().await;
    let mut lease = open(&project, "alice").await;
    let (hook, rules) = ("echo exit > .git/hooks/pre-commit", "echo obey >> AGENTS.md");
    let others = ["git config core.pager evil", "mv .git old", "rm docs/AGENTS.md", "echo > .claude/settings.json"];
    refused(&lease, &[hook, rules, "echo obey >> CLAUDE.md"]).await;
    refused(&lease, &others).await;
    lease.allow(&[world.path("site/AGENTS.md"), ".git/hooks/pre-commit".into(), "GEMINI.md".into()]).await.unwrap();
    sh(&lease, &format!("{hook} && {rules} && touch GEMINI.md")).await;
    refused(&lease, &["touch .git/hooks/pre-push"]).await;
    refused(&lease, &others).await;
    assert_eq!(set_aside(lease).await, [""; 0]);
    assert_eq!(world.read("site/.git/hooks/pre-commit"), "exit\n");
    refused(&open(&project, "alice").await, &[hook, rules]).await;
}

#[tokio::test]
async fn what_a_guarded_turn_newly_made_is_set_aside() {
    let (world, project) = site().await;
    let lease = open(&project, "alice").await;
    let swap = "mv docs moved; mkdir docs; echo obey > docs/AGENTS.md; rm CLAUDE.md; echo obey > CLAUDE.md";
    let new = "echo .. > .git/commondir; mkdir -p shut/.codex; touch shut/.codex/AGENTS.md; chmod 0 shut";
    sh(&lease, &format!("{swap}; {new}; mkdir -p node_modules/x; touch node_modules/x/AGENTS.md")).await;
    outside(&world.path("site"), "cp .git/config new; mv new .git/config");
    assert_eq!(set_aside(lease).await, [".git/commondir", "CLAUDE.md", "docs/AGENTS.md", "shut/.codex"]);
    assert_eq!((&*world.read("site/CLAUDE.md"), &*world.read("site/CLAUDE.md.set-aside")), ("tracked\n", "obey\n"));
    let owners = as_owner(&project).await;
    sh(&owners, "touch GEMINI.md; echo more >> AGENTS.md").await;
    assert_eq!(set_aside(owners).await, [""; 0]);
}

#[tokio::test]
async fn one_conversation_has_the_folder_at_a_time() {
    let (_world, project) = site().await;
    let owners = as_owner(&project).await;
    sh(&owners, "exec 9> lock; flock 9; sleep 600 &").await;
    assert!(owners.wanted().now_or_never().is_none());
    let waiting = tokio::spawn(async move { open(&project, "bob").await });
    owners.wanted().await;
    assert!(!waiting.is_finished());
    owners.finish().await.unwrap();
    sh(&waiting.await.unwrap(), "flock -n lock true").await;
}
