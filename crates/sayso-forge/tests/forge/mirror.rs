//! Keeping a mirror fresh.

use sayso_core::forge::ForgeError;
use sayso_forge::{Mirror, MirrorSettings};

use crate::shop::{Shop, branch, repository, settings, sh};

#[tokio::test]
async fn a_mirror_follows_the_remote_and_keeps_what_checkouts_borrow() {
    let (shop, server) = Shop::start().await;
    let theirs = shop.remote_tip("theirs").await.unwrap();
    shop.run("colleague", "commit prices.txt 'oats 2'; git tag -am v1 v1; git push -q origin :theirs; git push -q origin main v1 main:theirs/new").await;
    // A git that was killed leaves its locks behind.
    sh(shop.mirror.path(), "touch refs/heads/main.lock packed-refs.lock").await;
    let head = shop.mirror.refresh().await.unwrap();
    assert_eq!((&head.branch, Some(&head.commit)), (&branch("main"), shop.remote_tip("main").await.as_ref()));
    let refs =
        sh(shop.mirror.path(), &format!("git cat-file -e {theirs}; git for-each-ref --format='%(refname:short)'"))
            .await;
    assert_eq!(refs, "main\ntheirs/new\nv1");

    *server.outage.lock() = Some(503);
    let restarted = Mirror::new(&shop.folder.path().join("mirror"), shop.settings.clone());
    assert!(restarted.refresh().await.unwrap_err().is_transient());
    assert_eq!(restarted.head().await, Some(head));
}

#[tokio::test]
async fn callers_that_wait_together_share_one_fetch() {
    let (shop, server) = Shop::start().await;
    server.requests.lock().clear();
    shop.mirror.refresh().await.unwrap();
    let alone = std::mem::take(&mut *server.requests.lock()).len();
    tokio::try_join!(shop.mirror.refresh(), shop.mirror.refresh(), shop.mirror.refresh()).unwrap();
    assert_eq!(server.requests.lock().len(), alone);
}

#[tokio::test]
async fn a_repository_that_cannot_be_mirrored_says_why() {
    let (shop, server) = Shop::start().await;
    shop.run(".", "git init -q --bare empty.git; cd colleague; head -c 300000 /dev/urandom > big; commit a b; git push -q origin main").await;
    let error = async |settings| {
        let folder = tempfile::tempdir().unwrap();
        let mirror = Mirror::new(folder.path(), settings);
        let error = mirror.refresh().await.unwrap_err();
        assert!(!error.is_transient() && mirror.head().await.is_none(), "{error}");
        error
    };
    assert_eq!(error(settings(&format!("{}/empty.git", server.url))).await, ForgeError::Empty);
    for missing in [format!("{}/missing.git", server.url), format!("{}/missing", shop.folder.path().display())] {
        assert!(matches!(error(settings(&missing)).await, ForgeError::NotFound(_)));
    }
    let other_branch = MirrorSettings { branch: Some(branch("trunk")), ..shop.settings.clone() };
    assert_eq!(error(other_branch).await, ForgeError::NoBranch("trunk".into()));
    let small = MirrorSettings { max_bytes: 100_000, ..shop.settings.clone() };
    assert!(matches!(error(small).await, ForgeError::TooLarge { .. }));
    *server.outage.lock() = Some(403);
    assert!(matches!(error(shop.settings.clone()).await, ForgeError::Denied(_)));
}

#[tokio::test]
async fn of_a_local_path_only_the_branch_and_our_own_are_seen() {
    let folder = repository().await;
    let path = folder.path().join("shop.git");
    sh(&path, "git tag private theirs; git branch sayso/1 main").await;
    let mut shop = Shop::with(folder, settings(path.to_str().unwrap())).await;
    let push = shop.push("commit prices.txt 'rye 4'; git push -q origin HEAD:rye").await;
    shop.publish(&push).await;
    assert_eq!(shop.remote_tip("rye").await, Some(push.proposal.tip));
    let _open = shop.open();
    assert_eq!(shop.run("work", "git ls-remote --refs origin | cut -d/ -f3-").await, "main\nrye\nsayso/1");
    shop.refused(&format!("git fetch origin {}", shop.remote_tip("theirs").await.unwrap())).await;
    assert!(shop.refused("git push origin HEAD:refs/heads/theirs").await.contains("is taken"));
}

#[tokio::test]
async fn submodules_are_mirrored_when_asked_and_lfs_is_noticed() {
    let (shop, _server) = Shop::start().await;
    let head = shop.mirror.refresh().await.unwrap();
    assert!(!shop.mirror.uses_lfs(&head).await.unwrap());
    let script = "git clone -q --bare ../shop.git ../lib.git; git -c protocol.file.allow=always submodule -q add ../lib.git vendor/lib
        commit art/.gitattributes '*.psd filter=lfs'; git push -q origin main";
    shop.run("colleague", script).await;
    assert_eq!(shop.mirror.refresh().await.unwrap().submodules, []);
    let mirror =
        Mirror::new(&shop.folder.path().join("mirror"), MirrorSettings { submodules: true, ..shop.settings.clone() });
    let newer = mirror.refresh().await.unwrap();
    let [submodule] = &newer.submodules[..] else { panic!("{newer:?}") };
    assert_eq!((submodule.path.as_str(), &submodule.commit), ("vendor/lib", &head.commit));
    assert!(submodule.mirror.starts_with(mirror.path()) && mirror.uses_lfs(&newer).await.unwrap());
    assert_eq!(sh(&submodule.mirror, &format!("git show {}:prices.txt", submodule.commit)).await, "tea 3");
}
