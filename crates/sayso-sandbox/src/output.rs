//! The result of a shell command.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use crate::limits::Limit;

const HEAD_BYTES: usize = 10_000;
/// The end gets more room, as that is where failures are summed up.
const TAIL_BYTES: usize = 20_000;

/// What a command printed, and how it ended. Its `Display` is meant for the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// Standard output and standard error, in order. Of a long text, the head and the tail are kept.
    pub text: String,
    pub ending: Ending,
    /// The cap that the sandbox met while the command ran.
    pub exceeded: Option<Limit>,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// As in a shell, a signal gives 128 plus its number.
    Exited(i32),
    TimedOut(Duration),
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.text.is_empty() {
            writeln!(f, "{}", self.text.trim_end_matches('\n'))?;
        }
        if let Some(limit) = self.exceeded {
            writeln!(f, "[{limit}]")?;
        }
        match self.ending {
            Ending::Exited(code) => write!(f, "[exit code {code}]"),
            Ending::TimedOut(after) => write!(f, "[stopped after {} s]", after.as_secs_f32()),
        }
    }
}

/// A buffer that keeps the head and the tail of a stream.
#[derive(Debug, Default)]
pub(crate) struct HeadAndTail {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl HeadAndTail {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }

    pub(crate) fn into_text(mut self) -> String {
        if self.omitted > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.omitted).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into()
    }
}
