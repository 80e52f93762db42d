//! Runs `driver.ts`, which does jobs in Chromium.

use std::process::Stdio;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

/// One browser with one tab.
pub(super) struct Browser {
    driver: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Browser {
    /// Starts the script that `SAYSO_TEST_BROWSER` names, with the Node that is on `PATH`.
    pub(super) fn start(home: &str, width: u32) -> Self {
        let script = std::env::var("SAYSO_TEST_BROWSER").expect("run this through .ci/browser");
        let mut command = Command::new("node");
        command.args([&script, home, &width.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut driver = command.spawn().unwrap();
        Self { answers: BufReader::new(driver.stdout.take().unwrap()).lines(), driver }
    }

    /// Does a job of `jobs.ts`, which is given as its name and its arguments.
    pub(super) async fn does<const N: usize>(&mut self, job: [&str; N]) {
        let line = format!("{}\n", json!(job.as_slice()));
        self.driver.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
        assert_eq!(self.answers.next_line().await.unwrap().as_deref(), Some("done"), "the browser failed at {job:?}");
    }

    /// Ends the driver's input, at which it closes the browser.
    pub(super) async fn close(mut self) {
        assert!(self.driver.wait().await.unwrap().success());
    }
}
