//! Sandboxes and checkouts, on real bubblewrap and git.

#![cfg(test)]
#![cfg(target_os = "linux")]

mod checkouts;
mod commands;
mod confinement;
mod folders;
mod forge_tools;
mod processes;
mod proxy;
mod spares;
mod world;

/// The test binary stands in for `sayso` as the launcher, by running only this.
#[test]
#[ignore = "runs only as the first process of a sandbox"]
fn launcher() {
    if std::env::args().any(|argument| argument == "--exact") {
        assert_eq!(sayso_sandbox::launcher::main(), std::process::ExitCode::SUCCESS);
    }
}
