//! Generated repositories.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Instant;

use tempfile::TempDir;

use crate::figures::millis;

/// Names the folder for repositories and checkouts. The store stays in the usual temporary folder, on disk.
pub(super) const CHECKOUTS_VARIABLE: &str = "SAYSO_TEST_CHECKOUTS";
const WORDS: [&str; 12] =
    ["let", "price", "return", "order", "if", "total", "match", "customer", "for", "stock", "self", "invoice"];

/// A repository of one commit, with 25 files to a folder and about 2 kB to a file. It is made when first used.
pub(super) struct Repository {
    pub(super) files: usize,
    folder: OnceLock<TempDir>,
}

impl Repository {
    pub(super) fn new(files: usize) -> Self {
        Self { files, folder: OnceLock::new() }
    }

    /// Returns a file's path within the repository.
    pub(super) fn file(number: usize) -> String {
        format!("package-{}/module-{}/{number}.txt", number / 500, number / 25)
    }

    pub(super) fn label(&self) -> String {
        format!("{} files", self.files)
    }

    /// Returns how often to try something that needs a new checkout each time.
    pub(super) fn rounds(&self) -> usize {
        if self.files > 10_000 { 3 } else { 5 }
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.get_or_init(|| generate(self.files)).path().join("shop.git")
    }

    /// Returns a clone, which is made once.
    pub(super) fn checkout(&self) -> PathBuf {
        let checkout = self.path().with_file_name("checkout");
        if !checkout.exists() {
            self.clone_to(&checkout);
        }
        checkout
    }

    /// Returns the milliseconds that a clone takes. It links the objects, so it is the quickest kind.
    pub(super) fn time_clone(&self) -> f64 {
        let folder = folder_for_checkouts();
        self.clone_to(folder.path())
    }

    fn clone_to(&self, folder: &Path) -> f64 {
        let (source, start) = (self.path(), Instant::now());
        assert!(git().args(["clone", "-q"]).args([&*source, folder]).status().unwrap().success());
        millis(start.elapsed())
    }
}

pub(super) fn folder_for_checkouts() -> TempDir {
    TempDir::new_in(std::env::var_os(CHECKOUTS_VARIABLE).map_or_else(std::env::temp_dir, PathBuf::from)).unwrap()
}

fn git() -> Command {
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

fn generate(files: usize) -> TempDir {
    let (folder, mut random) = (folder_for_checkouts(), fastrand::Rng::with_seed(files as u64));
    let path = folder.path().join("shop.git");
    assert!(git().args(["init", "-q", "--bare", "-b", "main"]).arg(&path).status().unwrap().success());
    let mut import = git().current_dir(path).args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut input = BufWriter::new(import.stdin.take().unwrap());
    writeln!(input, "commit refs/heads/main\ncommitter Owner <owner@example.com> 1700000000 +0000\ndata 5\nStart")
        .unwrap();
    let mut add = |name: &str, text: &str| writeln!(input, "M 644 inline {name}\ndata {}\n{text}", text.len()).unwrap();
    add("AGENTS.md", &"Prices are whole numbers, and each change needs a test.\n".repeat(30));
    for number in 1..files {
        let lines = random.usize(10..190);
        let mut word = || WORDS[random.usize(..WORDS.len())];
        let text: String = (0..lines).flat_map(|_| [word(), " ", word(), " ", word(), ";\n"]).collect();
        add(&Repository::file(number), &text);
    }
    drop(input);
    assert!(import.wait().unwrap().success());
    folder
}
