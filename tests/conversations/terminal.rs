//! The terminal chat as a person has it, on a pseudo-terminal that util-linux's `script` provides.

use std::process::Stdio;
use std::sync::Arc;

use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::standins::{PATIENCE, Watched};

const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const LEFT: &str = "\x1b[D";
const BACKSPACE: &str = "\x7f";
const CTRL_A: &str = "\x01";
const CTRL_D: &str = "\x04";
const CTRL_U: &str = "\x15";
/// The editor turns bracketed paste on when it starts to read a line, and off when it has one.
const PASTE_ON: &str = "\x1b[?2004h";
const PASTE_OFF: &str = "\x1b[?2004l";

/// `sayso chat` with nothing set up, so that its agent only repeats what it is told.
struct Terminal {
    script: Child,
    screen: Arc<Watched<String>>,
    lines_sent: usize,
    folder: TempDir,
}

impl Terminal {
    /// Opens the chat. The terminal's settings are printed before and after it.
    fn open() -> Self {
        let folder = TempDir::new().unwrap();
        let line = r#"echo "settings $(stty -g)"; "$SAYSO" chat; echo "exit $?, settings $(stty -g)"; echo closed"#;
        let mut command = Command::new("script");
        command.args(["--quiet", "--flush", "--command", line, "/dev/null"]).current_dir(folder.path()).env_clear();
        command.envs([("PATH", "/usr/bin:/bin"), ("TERM", "xterm"), ("SAYSO", env!("CARGO_BIN_EXE_sayso"))]);
        command.env("NO_COLOR", "1").env("HOME", folder.path());
        let mut script = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let (mut output, screen) = (script.stdout.take().unwrap(), Arc::<Watched<String>>::default());
        let recording = screen.clone();
        tokio::spawn(async move {
            let mut bytes = Vec::new();
            while output.read_buf(&mut bytes).await.unwrap() > 0 {
                recording.change(|screen| *screen = String::from_utf8_lossy(&bytes).into());
            }
        });
        Self { script, screen, lines_sent: 0, folder }
    }

    /// Presses the keys once the editor is reading a new line, and returns how much was on the screen before.
    async fn press(&mut self, keys: &str) -> usize {
        let is_reading = |screen: &String| (screen.matches(PASTE_ON).count() > self.lines_sent).then_some(screen.len());
        let before = self.screen.until("the prompt", is_reading).await;
        self.script.stdin.as_mut().unwrap().write_all(keys.as_bytes()).await.unwrap();
        self.lines_sent += 1;
        before
    }

    /// Presses the keys and Enter, and waits for the agent to repeat `message`.
    async fn sends(&mut self, keys: &str, message: &str) {
        let (before, answer) = (self.press(&format!("{keys}\r")).await, format!("You said: {message}\r"));
        let is_answered = |screen: &String| screen.get(before..)?.contains(&answer).then_some(());
        self.screen.until(&answer, is_answered).await;
    }

    /// Presses the keys that end the chat, and checks that it leaves the terminal as it found it.
    async fn quits(&mut self, keys: &str) {
        self.press(keys).await;
        let screen = self.screen.until("the end", |screen| screen.contains("closed\r").then(|| screen.clone())).await;
        let settings: Vec<_> = screen.split("settings ").skip(1).filter_map(|rest| rest.lines().next()).collect();
        assert!(matches!(settings[..], [before, after] if before == after), "{settings:?}");
        assert!(screen.contains("exit 0") && screen.rfind(PASTE_OFF) > screen.rfind(PASTE_ON), "{screen:?}");
        tokio::time::timeout(PATIENCE, self.script.wait()).await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn a_line_can_be_edited_and_recalled() {
    let mut terminal = Terminal::open();
    terminal.sends(&format!("red bokx{LEFT}{BACKSPACE}{CTRL_A}a "), "a red box").await;
    terminal.sends(&format!("never mind{CTRL_U}crème brûléé{BACKSPACE}e"), "crème brûlée").await;
    terminal.sends(&format!("{UP}{UP}es"), "a red boxes").await;
    terminal.sends(&format!("{UP}{UP}{UP}{DOWN}"), "crème brûlée").await;
    terminal.quits(CTRL_D).await;
}

#[tokio::test]
async fn a_paste_of_several_lines_is_one_message_and_history_is_not_saved() {
    let mut terminal = Terminal::open();
    terminal.sends("\x1b[200~first line\r/quit\x1b[201~", "first line").await;
    terminal.sends("still here", "still here").await;
    terminal.quits("/quit\r").await;
    let screen = terminal.screen.read(String::clone);
    assert_eq!(screen.matches("You said").count(), 2, "{screen:?}");
    let mut names = std::fs::read_dir(terminal.folder.path()).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(names.all(|name| name.to_string_lossy().starts_with("sayso.db")));
}
