//! The costs within a turn: each command, and saving and proposing at its end.

use std::time::Instant;

use tokio::process::Command;

use super::comparisons::{SandboxRuntime, output};
use super::repository::Repository;
use super::shop::{Shop, numbers};
use crate::figures::{NOT_MEASURED, heading, median, row};

const STEPS: usize = 21;
const ROUNDS: usize = 7;
const BARE_SANDBOX: &str = "--unshare-all --ro-bind / / --dev /dev --proc /proc bash -c true";
const TIME_STATUS: &str = "from=$EPOCHREALTIME; git status > /dev/null; echo $from $EPOCHREALTIME";

pub(super) async fn commands(repositories: &[Repository]) {
    heading("One shell command, ms", &["Sayso, call to next request", "sandbox-runtime", "Bare bubblewrap"]);
    let lines: Vec<_> = (0..STEPS).map(|step| format!("true {step}")).collect();
    for repository in repositories {
        let shop = Shop::start(repository, |_| ()).await;
        shop.turn(&lines[..1]).await;
        shop.wait_for_spares().await;
        let ours = median(shop.turn(&lines).await.steps());
        let (runtime, mut theirs, mut bare) = (SandboxRuntime::find(), Vec::new(), Vec::new());
        for _ in 0..repository.rounds() {
            theirs.push(match &runtime {
                Some(runtime) => runtime.run(&repository.checkout(), "true").await.1,
                None => NOT_MEASURED,
            });
        }
        for _ in 0..STEPS {
            bare.push(output(Command::new("bwrap").args(BARE_SANDBOX.split(' '))).await.1);
        }
        row(&repository.label(), [ours, median(theirs), median(bare)]);
    }
}

/// Each time runs from the model's last answer to the post in the chat, so it includes the commit and the send.
pub(super) async fn saving(repositories: &[Repository]) {
    let columns = [
        "`git status`",
        "Nothing to save",
        "Four files to save",
        "× status",
        "A proposal's card",
        "× status",
        "`git push`",
    ];
    heading("The end of a turn, ms", &columns);
    for repository in repositories {
        let shop = Shop::start(repository, |_| ()).await;
        // Git reads a file that is as new as the index, until the index is written in a later second.
        shop.turn(&["sleep 1; git status".into()]).await;
        shop.wait_for_spares().await;
        let mut samples = [const { Vec::new() }; 5];
        let [statuses, unchanged, saves, proposals, pushes] = &mut samples;
        for _ in 0..ROUNDS {
            let turn = shop.turn(&["true".into()]).await;
            unchanged.push(turn.since_answer(turn.replied));
        }
        for round in 0..ROUNDS {
            let files = [7, repository.files / 2, repository.files - 1].map(Repository::file).join(" ");
            let edit = format!("echo round {round} | tee -a {files} new-{round}.txt");
            let turn = shop.turn(&[edit, TIME_STATUS.into()]).await;
            let times = numbers(&turn.results[1]);
            statuses.push((times[1] - times[0]) * 1e3);
            saves.push(turn.since_answer(turn.replied));

            let branch = format!("change-{round}-of-prices");
            let lines =
                ["git add -A && git commit -qm Change".into(), format!("git push -q origin HEAD:refs/heads/{branch}")];
            let (turn, carded) = tokio::join!(shop.turn(&lines), async {
                shop.world.cast().owner.card(&branch).await;
                Instant::now()
            });
            proposals.push(turn.since_answer(carded));
            pushes.push(turn.steps()[1]);
        }
        let [status, unchanged, save, proposal, push] = samples.map(median);
        row(&repository.label(), [status, unchanged, save, save / status, proposal, proposal / status, push]);
    }
}
