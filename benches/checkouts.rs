//! How long a new conversation takes to reach the model, in a project with a repository and a spare checkout.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use sayso_core::origin::Platform;

use crate::world::World;

const ROUNDS: usize = 5;

pub(crate) async fn run() {
    for files in [5_000, 50_000] {
        let world = World::on(Platform::Telegram).await;
        world.allow_unread_posts("a benchmark only times them");
        generate(&world.folder().join("shop"), files);
        world.toml("[projects.shop]\nmatch = [\"*\"]\nrepository = \"shop\"");
        let _gateway = world.start_program().await;
        let owner = world.cast().owner;
        let mut times = Vec::new();
        for round in 0..ROUNDS {
            while !has_spare(world.folder()) {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            let (text, started) = (format!("round-{round}"), Instant::now());
            owner.sends(owner.dm, &*text).await;
            world.agent.asked(&text).await;
            times.push(started.elapsed());
            owner.hears("done").await;
            owner.says("/new").await;
        }
        times.sort();
        println!(
            "new conversation to first model request, {files} files: median {:.1?} of {times:.1?}",
            times[ROUNDS / 2]
        );
    }
}

fn generate(folder: &Path, files: usize) {
    for file in 0..files {
        let parent = folder.join(format!("module-{}", file / 100));
        std::fs::create_dir_all(&parent).unwrap();
        std::fs::write(parent.join(format!("{file}.txt")), format!("line {file}\n").repeat(20)).unwrap();
    }
    let line = "git init -qb main; git add -A; git -c gc.auto=0 -c user.name=Owner -c user.email=o@example.com commit -qm Start";
    assert!(Command::new("sh").args(["-ec", line]).current_dir(folder).status().unwrap().success());
}

fn has_spare(folder: &Path) -> bool {
    let templates = folder.join("sandboxes/templates").read_dir().into_iter().flatten().flatten();
    templates.into_iter().any(|template| template.path().join("spare").exists())
}
