//! What `origin` accepts, and the facts of a proposal.

use sayso_core::proposal::{BranchUpdate, Concern, FileKind, LineCounts, Proposal};
use sayso_core::secret::{Secret, Secrets};

use crate::shop::{Shop, attempt, branch};

#[tokio::test]
async fn a_push_waits_in_the_quarantine_and_its_facts_are_exact() {
    let (shop, _server) = Shop::start().await;
    let open = shop.open();
    let script = r"commit .gitattributes '* -diff'; git mv list.txt 'größe list.txt'; ln -s /etc link; printf 'a\0b' > picture
        chmod +x prices.txt; commit prices.txt 'rye 4'
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm 'Add a library' -m Because.
        git push origin HEAD:rye";
    assert!(shop.run("work", script).await.contains("rye is waiting for approval"));
    let proposal = open.finish().await.unwrap().remove(0).proposal;
    assert_eq!((proposal.update, &proposal.base, &proposal.previous), (BranchUpdate::Creates, &branch("main"), &None));
    let messages: Vec<_> = proposal.commits.iter().map(|commit| commit.message.as_str()).collect();
    assert_eq!(messages, ["Change .gitattributes", "Change prices.txt", "Add a library\n\nBecause."]);
    let files: Vec<_> =
        proposal.files.iter().map(|file| (file.path.as_str(), file.after.unwrap(), file.lines)).collect();
    let added = |added| Some(LineCounts { added, removed: 0 });
    let expected = [
        (".gitattributes", FileKind::Regular, added(1)),
        ("größe list.txt", FileKind::Regular, added(0)),
        ("lib", FileKind::Submodule, added(1)),
        ("link", FileKind::Symlink, added(1)),
        ("picture", FileKind::Regular, None),
        ("prices.txt", FileKind::Executable, added(1)),
    ];
    assert_eq!(files, expected);
    assert_eq!(proposal.files[1].renamed_from.as_deref(), Some("list.txt"));
    assert!(proposal.diff.contains("+rye 4") && proposal.is_routine());
    assert_eq!(serde_json::from_str::<Proposal>(&serde_json::to_string(&proposal).unwrap()).unwrap(), proposal);
    assert_eq!(shop.remote_tip("rye").await, None);
    assert!(!attempt(shop.mirror.path(), &format!("git cat-file -e {}", proposal.tip)).await.0);
}

#[tokio::test]
async fn what_could_never_be_published_is_refused_in_gits_own_output() {
    let (mut shop, _server) = Shop::start().await;
    shop.quarantine.max_bytes = 100_000;
    let open = shop.open();
    shop.run("work", "commit prices.txt 'rye 4'").await;
    for (refspec, reason) in [
        ("HEAD:main", "only through a pull request"),
        ("HEAD:refs/heads/Main", "only through a pull request"),
        ("HEAD:refs/tags/v1", "tags are not published"),
        ("HEAD:refs/notes/commits", "only branches"),
        (":theirs", "not deleted"),
        ("+HEAD:theirs", "someone else's branch"),
        ("HEAD:refs/heads/-f", "could be mistaken"),
        ("HEAD:fine HEAD:main", "only through a pull request"),
        ("$(seq -f HEAD:b%g 11)", "up to 10 branches"),
    ] {
        let output = shop.refused(&format!("git push origin {refspec}")).await;
        assert!(output.contains("remote: Sayso refused") && output.contains(reason), "{output}");
    }
    let dot_git = r#"tree=$(printf '100644 blob %s\t.git\n' $(git rev-parse HEAD:prices.txt) | git mktree)
        git push origin $(git commit-tree -m Bad $tree):refs/heads/bad"#;
    assert!(shop.refused(dot_git).await.contains("hasDotgit"));
    assert!(
        shop.refused("head -c 900000 /dev/zero > big; commit a b; git push origin HEAD:big")
            .await
            .contains("large files")
    );
    let random = "head -c 110000 /dev/urandom > big; commit a b; git push origin HEAD:big";
    assert!(shop.refused(random).await.contains("exceeds maximum allowed size"));
    assert!(open.finish().await.unwrap().is_empty());
    assert!(shop.refused("git fetch").await.contains("`origin` is closed"));
}

#[tokio::test]
async fn the_remotes_default_is_protected_when_the_project_has_another_branch() {
    let (shop, _server) = Shop::start().await;
    let settings = sayso_forge::MirrorSettings { branch: Some(branch("theirs")), ..shop.settings.clone() };
    let shop = Shop::with(tempfile::tempdir().unwrap(), settings).await;
    let _open = shop.open();
    for target in ["main", "theirs"] {
        assert!(shop.refused(&format!("commit a b; git push origin HEAD:{target}")).await.contains("only through"));
    }
}

#[tokio::test]
async fn every_commit_is_scanned_and_not_only_the_net_change() {
    let (mut shop, _server) = Shop::start().await;
    shop.quarantine.secrets = Secrets::new([Secret::new("our own words")]);
    let script = r#"key=ghp_$(git rev-parse HEAD); printf '\0\n%s\n' $key > 'my data'; commit .github/workflows/ci.yml 'on: push'
        git rm -qr 'my data' .github; git commit -qm 'Tidy up' -m "It held $key"
        commit web/AGENTS.md 'our own words'; git push -q origin HEAD:tidy"#;
    let proposal = shop.push(script).await.proposal;
    let secret = |index: usize, path: Option<&str>| Concern::Secret {
        commit: proposal.commits[index].id.clone(),
        path: path.map(String::from),
    };
    let mut expected = vec![secret(0, Some("my data")), secret(1, None), secret(2, Some("web/AGENTS.md"))];
    expected.sort();
    expected.push(Concern::Ci { path: ".github/workflows/ci.yml".into() });
    expected.push(Concern::AgentInstructions { path: "web/AGENTS.md".into() });
    assert_eq!(proposal.concerns, expected);
    assert!(proposal.files.len() == 1 && !proposal.is_routine());
}

#[tokio::test]
async fn a_merge_is_charged_only_with_what_it_adds_itself() {
    let (mut shop, _server) = Shop::start().await;
    let first = shop.push("commit rye.txt 'rye 4'; git push -q origin HEAD:rye").await;
    shop.publish(&first).await;
    shop.run("colleague", "commit AGENTS.md ghp_$(git rev-parse HEAD); git push -q origin main").await;
    let merged = shop.push("git fetch -q; git merge -q origin/main; git push -q origin HEAD:rye").await.proposal;
    assert_eq!((merged.update, merged.concerns, merged.commits.len()), (BranchUpdate::ExtendsOwn, vec![], 1));
    let amend =
        "echo ghp_$(git rev-parse HEAD) >> rye.txt; git commit -qa --amend --no-edit; git push -q origin HEAD:rye";
    let amended = shop.push(amend).await.proposal;
    assert_eq!(amended.concerns, [Concern::Secret { commit: amended.tip, path: Some("rye.txt".into()) }]);
}

#[tokio::test]
async fn a_change_too_large_to_show_always_needs_a_card() {
    let (shop, _server) = Shop::start().await;
    let proposal = shop
        .push("yes \"$(seq -s ' ' 200)\" | head -c 9000000 > big; commit a b; git push -q origin HEAD:big")
        .await
        .proposal;
    assert_eq!(proposal.concerns, [Concern::TooLargeToCheck]);
}

#[tokio::test]
async fn each_branch_is_proposed_once_as_it_was_last_pushed() {
    let (shop, _server) = Shop::start().await;
    let open = shop.open();
    let script =
        "commit a b; git push -q origin HEAD:one; git push -q origin HEAD:two; commit a c; git push -q origin HEAD:one
        git checkout -q theirs; commit theirs.txt more; git push -q origin theirs";
    shop.run("work", script).await;
    assert_eq!(open.pushed().await.unwrap(), ["two", "one", "theirs"].map(branch));
    let pushes = open.finish().await.unwrap();
    assert_eq!(pushes.iter().map(|push| push.proposal.commits.len()).collect::<Vec<_>>(), [1, 2, 1]);
    let theirs = &pushes[2].proposal;
    assert_eq!((theirs.update, &theirs.previous), (BranchUpdate::ExtendsOthers, &shop.remote_tip("theirs").await));
    assert!(!theirs.is_routine() && !theirs.diff.contains("+a week"));
}

#[tokio::test]
async fn after_a_stopped_turn_the_same_commits_can_be_pushed_again_even_in_an_outage() {
    let (shop, server) = Shop::start().await;
    let stopped = shop.open();
    shop.run("work", "commit prices.txt 'rye 4'; git push -q origin HEAD:rye").await;
    drop(stopped);
    *server.outage.lock() = Some(503);
    assert_eq!(shop.push("git push -q origin HEAD:rye").await.proposal.commits.len(), 1);
}
