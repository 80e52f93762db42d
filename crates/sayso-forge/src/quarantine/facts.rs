//! Makes a proposal from a push.

use std::collections::BTreeSet;
use std::path::Path;

use sayso_core::forge::ForgeError;
use sayso_core::forge::repository::Push;
use sayso_core::proposal::{BranchUpdate, Commit, CommitId, Concern, Proposal};

use super::{QuarantineSettings, Received, changes, secrets};
use crate::git::{End, Git, Output, blocking, is_ancestor, local, merge_base};
use crate::mirror::Head;

const MAX_DIFF_BYTES: usize = 8 << 20;
const MAX_MESSAGE_BYTES: usize = 4 << 20;

pub(super) async fn gather(
    repository: &Path,
    base: &Head,
    settings: &QuarantineSettings,
    received: Received,
) -> Result<Push, ForgeError> {
    let mut concerns = BTreeSet::new();
    let update = classify(repository, settings, &received, &mut concerns).await?;
    let from = diff_start(repository, base, &received, update).await?;
    let Received { branch, tip, previous } = received;
    let known = [&base.commit].into_iter().chain(&previous).map(|id| format!("^{id}\n"));
    let range: String = [format!("{tip}\n")].into_iter().chain(known).collect();
    // The quarantine is bare, so a committed `.gitattributes` hides nothing from these commands.
    let log = |options: &[&str]| {
        Git::new(repository, ["log", "--stdin", "--topo-order", "--reverse", "--no-renames"])
            .args(options)
            .input(range.as_str())
    };
    let diff =
        |options: &[&str]| Git::new(repository, ["diff-tree", "-r", "-M"]).args(options).args([&from, tip.as_str()]);

    let pack = Git::new(repository, ["pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset"]);
    let max_pack = usize::try_from(settings.max_bytes.saturating_mul(2)).unwrap_or(usize::MAX);
    // The futures are boxed, since together they would take much of a thread's stack.
    let (commits, files, patch, touched, history, pack) = tokio::try_join!(
        Box::pin(log(&["-z", "--format=%H%n%an%n%B"]).max_output(MAX_MESSAGE_BYTES).output()),
        Box::pin(diff(&["-z", "--raw", "--numstat"]).output()),
        Box::pin(diff(&["--patch"]).max_output(MAX_DIFF_BYTES).output()),
        Box::pin(log(&["-z", "-c", "--name-only", "--format="]).output()),
        Box::pin(log(&["-c", "--patch", "--text", "--unified=0", "--format=raw"]).output()),
        Box::pin(pack.input(range.as_str()).max_output(max_pack).output()),
    )?;
    let commits = parse_commits(&up_to_limit(commits, &mut concerns)?.text());
    let files = changes::parse(&up_to_limit(files, &mut concerns)?.text());
    let patch = up_to_limit(patch, &mut concerns)?.text();
    let touched = up_to_limit(touched, &mut concerns)?.text();
    let history = up_to_limit(history, &mut concerns)?;
    let pack = pack.succeeded()?.stdout;

    let (own_secrets, changed) = (settings.secrets.clone(), files.clone());
    let found = blocking(move || {
        let changed = changed.iter().flat_map(|file| [&file.path].into_iter().chain(&file.renamed_from));
        let paths = touched.split('\0').chain(changed.map(String::as_str)).filter_map(Concern::for_path);
        Ok(paths.chain(secrets::scan(&history.text(), &own_secrets)).collect::<Vec<_>>())
    });
    concerns.extend(found.await?);

    let (base, concerns) = (base.branch.clone(), concerns.into_iter().collect());
    Ok(Push { proposal: Proposal { branch, base, tip, previous, update, commits, files, diff: patch, concerns }, pack })
}

/// Works out what the push does to its branch. This repeats the hook's check, so that safety does not rest on a script.
async fn classify(
    repository: &Path,
    settings: &QuarantineSettings,
    Received { branch, tip, previous }: &Received,
    concerns: &mut BTreeSet<Concern>,
) -> Result<BranchUpdate, ForgeError> {
    let Some(previous) = previous else { return Ok(BranchUpdate::Creates) };
    match (settings.published.get(branch), is_ancestor(repository, previous, tip).await?) {
        (Some(_), true) => Ok(BranchUpdate::ExtendsOwn),
        (Some(published), false) => {
            concerns.extend((published != previous).then_some(Concern::DropsOthersCommits));
            Ok(BranchUpdate::RewritesOwn)
        }
        (None, true) => Ok(BranchUpdate::ExtendsOthers),
        (None, false) => Err(ForgeError::Moved(branch.clone())),
    }
}

/// Chooses what to compare the tip with.
async fn diff_start(
    repository: &Path,
    base: &Head,
    push: &Received,
    update: BranchUpdate,
) -> Result<String, ForgeError> {
    let fork = merge_base(repository, &base.commit, &push.tip).await?;
    let start = match (update, &push.previous, &fork) {
        // If the project's branch was merged in, its changes are not this conversation's.
        (BranchUpdate::ExtendsOwn, Some(previous), Some(fork)) if !is_ancestor(repository, fork, previous).await? => {
            fork
        }
        (BranchUpdate::ExtendsOwn | BranchUpdate::ExtendsOthers, Some(previous), _) => previous,
        (_, _, Some(fork)) => fork,
        (_, _, None) => {
            let empty_tree = Git::new(repository, ["hash-object", "-t", "tree", "--stdin"]).run().await?;
            return Ok(empty_tree.trim().into());
        }
    };
    Ok(start.to_string())
}

/// Raises a concern if git had more to say than its limits allow.
fn up_to_limit(output: Output, concerns: &mut BTreeSet<Concern>) -> Result<Output, ForgeError> {
    match output.end {
        End::Success => {}
        End::Truncated | End::TimedOut => concerns.extend([Concern::TooLargeToCheck]),
        End::Failure => return Err(local(output.stderr)),
    }
    Ok(output)
}

fn parse_commits(log: &str) -> Vec<Commit> {
    let commit = |record: &str| {
        let mut fields = record.splitn(3, '\n');
        let id: CommitId = fields.next()?.parse().ok()?;
        Some(Commit { id, author: fields.next()?.into(), message: fields.next()?.trim().into() })
    };
    log.split('\0').filter_map(commit).collect()
}
