//! The parts that time work in a project with a repository, each beside its comparison.

mod agents;
mod comparisons;
mod network;
mod prompts;
mod repository;
mod shop;
mod threads;
mod turns;

use std::time::Instant;

use self::repository::Repository;

pub(crate) const PARTS: [&str; 8] =
    ["threads", "agents", "commands", "saving", "downloads", "model-proxy", "cache", "memory"];
/// A list of numbers of files, separated by commas, in place of the usual ones.
const FILES_VARIABLE: &str = "SAYSO_TEST_FILES";

pub(crate) async fn run(parts: &[&str]) {
    if parts.is_empty() || comparisons::run_isolated(parts) {
        return;
    }
    let started = Instant::now();
    let sizes = std::env::var(FILES_VARIABLE).unwrap_or("500,5000,50000".into());
    let repositories: Vec<_> = sizes.split(',').map(|files| Repository::new(files.trim().parse().unwrap())).collect();
    for part in parts {
        match *part {
            "threads" => threads::run(&repositories).await,
            "agents" => agents::run(&repositories).await,
            "commands" => turns::commands(&repositories).await,
            "saving" => turns::saving(&repositories).await,
            "downloads" => network::downloads(&repositories[0]).await,
            "model-proxy" => network::model_proxy(&repositories[0]).await,
            "cache" => prompts::run(&repositories[0]).await,
            "memory" => threads::memory(&repositories[0]).await,
            _ => unreachable!("it is one of PARTS"),
        }
        eprintln!("({part} ended after {:.0?})", started.elapsed());
    }
}
