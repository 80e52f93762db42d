//! Line editing and history, for a person at a terminal.

use std::io::{self, Write};
use std::sync::Arc;

use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor, ExternalPrinter};
use tokio::sync::{Mutex, mpsc};

const BRACKETED_PASTE_OFF: &str = "\x1b[?2004l";
/// Erases the prompt, and any further rows of a line that was being typed.
const ERASE_PROMPT: &str = "\r\x1b[J";

/// Reads lines with editing. Its history is never written to disk, as it may hold secrets.
pub(super) struct LineEditor(DefaultEditor);

/// Prints above the line that is being typed.
pub(super) struct Printer(Arc<Mutex<dyn ExternalPrinter + Send>>);

/// Puts the terminal back as it was when it is dropped. A read can't be cancelled, so the editor may never get to.
pub(super) struct RestoresOnDrop(Termios);

/// Takes over the terminal. Returns None for one that can't edit lines, such as with `TERM=dumb`.
pub(super) fn open() -> Option<(LineEditor, Printer, RestoresOnDrop)> {
    let original = tcgetattr(io::stdin()).ok()?;
    let mut editor = DefaultEditor::with_config(Config::builder().auto_add_history(true).build()).ok()?;
    let printer = Printer(Arc::new(Mutex::new(editor.create_external_printer().ok()?)));
    Some((LineEditor(editor), printer, RestoresOnDrop(original)))
}

impl LineEditor {
    /// Reads on a thread of its own, until Ctrl-C, Ctrl-D or a last line. A paste of several lines comes as one.
    pub(super) fn lines(mut self, prompt: String, is_last: fn(&str) -> bool) -> mpsc::Receiver<io::Result<String>> {
        let (sender, receiver) = mpsc::channel(1);
        std::thread::spawn(move || {
            loop {
                let line = match self.0.readline(&prompt) {
                    Err(ReadlineError::Eof | ReadlineError::Interrupted) => return,
                    outcome => outcome.map_err(io::Error::other),
                };
                let goes_on = line.as_deref().is_ok_and(|line| !is_last(line));
                if sender.blocking_send(line).is_err() || !goes_on {
                    return;
                }
            }
        });
        receiver
    }
}

impl Printer {
    /// Prints on another thread, because the editor may be slow to take the text.
    pub(super) async fn print(&self, text: String) -> io::Result<()> {
        let printer = self.0.clone();
        tokio::task::spawn_blocking(move || printer.blocking_lock().print(text)).await?.map_err(io::Error::other)
    }
}

impl Drop for RestoresOnDrop {
    fn drop(&mut self) {
        // Nothing can be done about a terminal that has gone away.
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
        let _ = write!(io::stdout(), "{BRACKETED_PASTE_OFF}{ERASE_PROMPT}").and_then(|()| io::stdout().flush());
    }
}
