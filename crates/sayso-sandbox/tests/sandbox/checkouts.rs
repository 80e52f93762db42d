//! Private checkouts of a mirror.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use sayso_sandbox::{
    DiffFormat, Error, Lease, Limits, Listeners, Opened, Output, Project, Repository, Retention, Saved, Settings,
    Setup, SetupObserver, Speaker, Workspace,
};
use tokio::io::AsyncWriteExt;

use crate::world::{PATIENCE, World, id, open, outside, refused, sh, speaker};

/// Greets whatever connects to the HTTP proxy, and keeps the output of each run of `setup`.
#[derive(Debug, Default)]
struct Observer(Mutex<Vec<String>>);

#[async_trait]
impl SetupObserver for Observer {
    async fn serve(&self, listeners: Listeners) {
        while let Ok((mut client, _)) = listeners.http.accept().await {
            client.write_all(b"package\n").await.unwrap();
        }
    }

    async fn finished(&self, output: &Output) {
        self.0.lock().push(output.to_string());
    }
}

pub(crate) fn shop() -> World {
    let world = World::new();
    let files = "echo build/ > .gitignore; echo 'tea 3' > prices.txt; echo old > old.txt";
    outside(&world.path(""), &format!("git init -qb main source; git init -q --bare mirror; cd source; {files}"));
    publish(&world, "true");
    world
}

/// Commits a change to the mirror's `main`, and returns the commit.
pub(crate) fn publish(world: &World, change: &str) -> String {
    let line = format!("{change}; git add -A; git commit -qm Change; git push -q ../mirror main; git rev-parse HEAD");
    outside(&world.path("source"), &line)
}

fn settings(world: &World, setup: Option<(&str, &Arc<Observer>)>) -> Settings {
    let setup =
        setup.map(|(line, observer)| Setup { command: line.into(), timeout: PATIENCE, observer: observer.clone() });
    let repository = Repository { mirror: world.path("mirror"), branch: "main".into(), setup, submodules: Vec::new() };
    Settings { name: "shop".into(), workspace: Workspace::Repository(repository), ..Settings::default() }
}

/// Returns the settings of the shop, with no `setup`.
pub(crate) fn plain_settings(world: &World) -> Settings {
    settings(world, None)
}

async fn save(lease: Lease) -> Vec<u8> {
    match lease.finish().await.unwrap().saved {
        Some(Saved::Work(work)) => work,
        other => panic!("{other:?}"),
    }
}

async fn resume(project: &Project, saved: &[u8]) -> Lease {
    project.open(&id("alice"), &speaker("alice"), Some(saved)).await.unwrap()
}

#[tokio::test]
async fn a_conversation_has_its_own_branch_and_the_requester_as_author() {
    let world = shop();
    outside(&world.path("mirror"), "git tag v1 main; git config remote.origin.url https://token@example.com");
    let project = world.project(settings(&world, None)).await;
    let name = "Al \"ice\"\n\\[core]";
    let lease = project.open(&id("alice"), &Speaker { name: name.into(), ..speaker("alice") }, None).await.unwrap();
    assert_eq!(lease.opened(), Opened::New);
    let place = sh(&lease, "pwd; git branch --show-current; git describe --tags; git status --short").await;
    assert_eq!(place, format!("/workspace\n{}\nv1", lease.branch().unwrap()));
    let author = sh(&lease, "echo 'rye 4' >> prices.txt; git commit -qam Rye; git log -1 --format='%an <%ae>'").await;
    assert_eq!(author, "Al \"ice\"\\[core] <alice@example.com>");
    refused(&lease, &["touch /run/sayso/objects/new", "grep -rs token@ /run/sayso/objects/../etc .git"]).await;
    assert_eq!(sh(&open(&project, "bob").await, "cat prices.txt; git log --all --format=%s").await, "tea 3\nChange");
}

#[tokio::test]
async fn setup_runs_once_for_each_commit_from_its_last_result() {
    let (world, observer) = (shop(), Arc::default());
    let line =
        "mkdir -p build; cat < /dev/tcp/127.0.0.1/${http_proxy##*:} > build/tool; echo run >> ~/runs; touch lock";
    let project = world.project(settings(&world, Some((line, &observer)))).await;
    for name in ["alice", "bob"] {
        let lease = open(&project, name).await;
        assert_eq!(sh(&lease, "cat build/tool ~/runs; echo spoilt | tee build/tool > ~/runs").await, "package\nrun");
    }
    publish(&world, "echo 'tea 5' > prices.txt");
    project.refresh().await.unwrap();
    assert_eq!(sh(&open(&project, "carol").await, "cat prices.txt ~/runs").await, "tea 5\nrun\nrun");
    assert_eq!(observer.0.lock().len(), 2);
    // What setup left is not a conversation's own work.
    assert_eq!(open(&project, "alice").await.opened(), Opened::Moved);
    assert_eq!(project.diff(&id("alice"), None, DiffFormat::Text).await.unwrap(), b"");
}

#[tokio::test]
async fn a_failed_setup_is_reported_once_and_turns_go_on_without_it() {
    let (world, observer) = (shop(), Arc::default());
    let project = world.project(settings(&world, Some(("touch half; echo no compiler; exit 1", &observer)))).await;
    assert_eq!(sh(&open(&project, "alice").await, "ls").await, "old.txt\nprices.txt");
    project.refresh().await.unwrap();
    assert_eq!(*observer.0.lock(), ["no compiler\n[exit code 1]"]);
}

#[tokio::test]
async fn only_a_checkout_with_no_work_moves_to_the_newest_commit() {
    let world = shop();
    let project = world.project(settings(&world, None)).await;
    let work =
        [("idle", "mkdir build; touch build/ignored"), ("new", "touch new"), ("done", "git commit -qm. --allow-empty")];
    for (name, line) in work {
        sh(&open(&project, name).await, line).await;
    }
    project.refresh().await.unwrap();
    let newest = publish(&world, "echo 'tea 5' > prices.txt");
    for (name, opened, price) in
        [("late", Opened::New, 5), ("idle", Opened::Moved, 5), ("new", Opened::Kept, 3), ("done", Opened::Kept, 3)]
    {
        let lease = open(&project, name).await;
        assert_eq!((lease.opened(), sh(&lease, "cat prices.txt").await), (opened, format!("tea {price}")), "{name}");
    }
    let mut lease = open(&project, "new").await;
    let old = lease.branch().unwrap().to_owned();
    lease.restart_branch().await.unwrap();
    assert_ne!(lease.branch().unwrap(), old);
    assert_eq!(sh(&lease, "git rev-parse HEAD; git stash pop > /dev/null; ls new").await, format!("{newest}\nnew"));
}

#[tokio::test]
async fn work_is_rebuilt_on_another_disk_and_comes_back_newer() {
    const STATE: &str =
        "git branch -v; git status --short; git stash list --format=%H; cat prices.txt; ls -l run link | cut -c-4";
    let mut world = shop();
    let first = world.project(settings(&world, None)).await;
    let lease = open(&first, "alice").await;
    let commits =
        "git branch side; echo free > shipping.txt; git add -A; git commit -qm Ship; date > old.txt; git stash -q";
    let changes = "echo 'rye 4' >> prices.txt; rm old.txt; printf '\\0\\1' > run; chmod +x run; ln -s run link";
    let before = sh(&lease, &format!("{commits}; {changes}; mkdir build; touch build/ignored; {STATE}")).await;
    let saved = save(lease).await;

    publish(&world, "echo later > later.txt");
    world.host.state = world.path("elsewhere");
    let second = world.project(settings(&world, None)).await;
    let patch = second.diff(&id("alice"), Some(&saved), DiffFormat::Patch).await.unwrap();
    world.write("work.patch", std::str::from_utf8(&patch).unwrap());
    assert_eq!(outside(&world.path("source"), "git apply ../work.patch; cat shipping.txt; wc -c < run"), "free\n2");
    let lease = resume(&second, &saved).await;
    assert_eq!((lease.opened(), sh(&lease, STATE).await), (Opened::Rebuilt, before));
    refused(&lease, &["ls build", "ls later.txt"]).await;
    sh(&lease, "echo more > more.txt").await;
    let newer = save(lease).await;

    let lease = resume(&first, &newer).await;
    assert_eq!((lease.opened(), &*sh(&lease, "cat more.txt; echo most > more.txt").await), (Opened::Rebuilt, "more"));
    // The store misses this save, so the disk is ahead of it.
    save(lease).await;
    let lease = resume(&first, &newer).await;
    assert_eq!((lease.opened(), &*sh(&lease, "cat more.txt").await), (Opened::Kept, "most"));
}

#[tokio::test]
async fn every_kind_of_change_is_saved_as_git_add_would_see_it() {
    const STATE: &str = "git add -A; git write-tree";
    let changes = [
        "mv folder moved; ln -s moved folder",
        "rm -r folder; echo plain > folder; rm old.txt; mkdir old.txt; echo inner > old.txt/inner",
        "git rm -q --cached old.txt; echo old.txt >> .gitignore",
        "git rm -q --cached old.txt; echo staged > new; git add new; echo later > new; touch meant; git add -N meant",
        r"touch -- -n ' a b ' $'line\nbreak' $'\xff' '*' ':(top)x'; git mv prices.txt renamed",
        "git checkout -q --orphan fresh; echo new > new",
        "echo a > old.txt; git stash -q; echo b > old.txt; git commit -qam B; git stash pop > /dev/null; git stash drop -q",
        "git checkout -q --detach; git rm -q old.txt; git commit -qm Remove",
    ];
    let mut world = shop();
    publish(&world, "mkdir folder; echo one > folder/one");
    let first = world.project(settings(&world, None)).await;
    world.host.state = world.path("elsewhere");
    let second = world.project(settings(&world, None)).await;
    for (number, change) in changes.into_iter().enumerate() {
        let name = format!("change{number}");
        let lease = open(&first, &name).await;
        sh(&lease, change).await;
        let saved = save(lease).await;
        let expected = sh(&open(&first, &name).await, STATE).await;
        let rebuilt = second.open(&id(&name), &speaker(&name), Some(&saved)).await.unwrap();
        assert!(String::from_utf8_lossy(&saved).contains(&format!("tree {expected}\n")), "{change}");
        assert_eq!(sh(&rebuilt, "rm .git/index; git add -A; git write-tree").await, expected, "{change}");
    }
}

#[tokio::test]
async fn a_merge_that_stopped_at_a_conflict_can_be_finished_after_a_rebuild() {
    let mut world = shop();
    let lease = open(&world.project(settings(&world, None)).await, "alice").await;
    let theirs = "git checkout -qb side; echo 'tea 4' > prices.txt; touch added; git add -A; git commit -qm Theirs";
    let ours = "git checkout -q -; echo 'tea 5' > prices.txt; git commit -qam Ours";
    sh(&lease, &format!("{theirs}; {ours}; git merge side; git branch -qD side")).await;
    let saved = save(lease).await;

    world.host.state = world.path("elsewhere");
    let lease = resume(&world.project(settings(&world, None)).await, &saved).await;
    sh(&lease, "grep '^<<<<<<<' prices.txt && echo 'tea 6' > prices.txt && git commit -qa --no-edit").await;
    let seen = sh(&lease, "git show -s --format=%s HEAD^1 HEAD^2; git ls-tree --name-only HEAD added").await;
    assert_eq!(seen, "Ours\nTheirs\nadded");
}

#[tokio::test]
async fn work_is_saved_even_if_its_sandbox_has_stopped() {
    let world = shop();
    let lease = open(&world.project(settings(&world, None)).await, "alice").await;
    let tree = sh(&lease, "touch note; git add note; git write-tree").await;
    lease.sandbox().stop().await;
    assert!(String::from_utf8_lossy(&save(lease).await).contains(&format!("tree {tree}\n")));
}

#[tokio::test]
async fn only_checkouts_whose_work_is_saved_are_swept() {
    let world = shop();
    let sandboxes = world.sandboxes();
    let project = sandboxes.project(settings(&world, None)).await.unwrap();
    for (name, line) in [("large", "head -c 20100000 /dev/urandom > data"), ("nested", "git clone -q . data")] {
        let lease = open(&project, name).await;
        sh(&lease, line).await;
        assert_eq!(lease.finish().await.unwrap().saved, Some(Saved::OnDiskOnly), "{name}");
    }
    sh(&open(&project, "crashed").await, "touch data").await;
    let lease = open(&project, "alice").await;
    let branch = lease.branch().unwrap().to_owned();
    let saved = save(lease).await;
    sandboxes.sweep(Retention { checkouts: Duration::ZERO, ..Retention::default() }).await.unwrap();
    let lease = resume(&project, &saved).await;
    assert_eq!((lease.opened(), sh(&lease, "git branch --show-current").await), (Opened::Rebuilt, branch));
    for name in ["large", "nested", "crashed"] {
        sh(&open(&project, name).await, "ls -d data").await;
    }
}

#[tokio::test]
async fn what_is_planted_in_a_checkout_neither_runs_outside_nor_hides_a_change() {
    let world = shop();
    let project = world.project(settings(&world, None)).await;
    let lease = open(&project, "alice").await;
    let touch = format!("touch {} 2> /dev/null; cat", world.path("ran").display());
    let attributes = "echo '* -diff filter=planted' > .gitattributes";
    sh(&lease, &format!("git config filter.planted.clean '{touch}'; {attributes}; echo 'rye 4' >> prices.txt")).await;
    let diff = project.diff(&id("alice"), None, DiffFormat::Text).await.unwrap();
    assert!(String::from_utf8(diff).unwrap().contains("+rye 4"));
    save(lease).await;
    assert!(!world.path("ran").exists());
}

#[tokio::test]
async fn an_empty_repository_and_a_full_disk_are_named() {
    let world = shop();
    let limits = Limits { free_space: u64::MAX, ..Limits::default() };
    let full = world.project(Settings { limits, ..settings(&world, None) }).await;
    assert!(matches!(full.open(&id("alice"), &speaker("alice"), None).await, Err(Error::DiskFull)));
    outside(&world.path("mirror"), "git update-ref -d refs/heads/main");
    let empty = world.project(settings(&world, None)).await;
    assert!(matches!(empty.open(&id("alice"), &speaker("alice"), None).await, Err(Error::NoBranch(_))));
}

#[tokio::test]
async fn submodules_are_checked_out_and_work_in_one_stays_on_disk() {
    let world = shop();
    outside(&world.path(""), "git init -q lib; cd lib; echo shared > code; git add -A; git commit -qm Start");
    publish(&world, "git -c protocol.file.allow=always submodule -q add ../lib vendor");
    let submodules = vec![("vendor".into(), world.path("lib/.git"))];
    let repository = Repository { mirror: world.path("mirror"), branch: "main".into(), setup: None, submodules };
    let project = world.project(Settings { workspace: Workspace::Repository(repository), ..Settings::default() }).await;
    let lease = open(&project, "alice").await;
    assert_eq!(sh(&lease, "cat vendor/code; git status --short").await, "shared");
    save(lease).await;
    let lease = open(&project, "alice").await;
    sh(&lease, "echo mine > vendor/code").await;
    assert_eq!(lease.finish().await.unwrap().saved, Some(Saved::OnDiskOnly));
    let refusal = project.diff(&id("alice"), None, DiffFormat::Patch).await.unwrap_err();
    assert!(format!("{refusal:?}").contains("in a submodule"), "{refusal:?}");
}
