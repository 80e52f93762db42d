//! What git prints of a hostile push is read without a panic, and names only files and commits that it holds.

#![no_main]

use sayso_core::proposal::Concern;
use sayso_core::secret::Secrets;

#[path = "../../crates/sayso-forge/src/quarantine/changes.rs"]
mod changes;
#[path = "../../crates/sayso-forge/src/quarantine/secrets.rs"]
mod secrets;

libfuzzer_sys::fuzz_target!(|output: &str| {
    assert!(changes::parse(output).iter().all(|file| output.contains(&file.path)));
    let log = format!("commit {}\n{output}", "a".repeat(40));
    for concern in secrets::scan(&log, &Secrets::default()) {
        assert!(matches!(concern, Concern::Secret { commit, .. } if log.contains(commit.as_str())));
    }
});
