//! Reading, writing and editing files.
//!
//! A process inside opens each file, so links lead only where the agent's own commands could go, and masks hold.

use std::time::Duration;

use tokio::time::timeout;

use super::Sandbox;
use crate::error::{Error, Result};

const LARGEST_EDIT: usize = 16 << 20;
const TIMEOUT: Duration = Duration::from_secs(60);
/// Refuses a folder, a pipe or a device, on which the script could hang.
const PRELUDE: &str = r#"case $file in "~/"*) file=$HOME/${file#"~/"} ;; /*) ;; *) file=./$file ;; esac
if [ -d "$file" ]; then echo "it is a folder" >&2; exit 1; fi
if [ -e "$file" ] && [ ! -f "$file" ]; then echo "it is hidden, or is no ordinary file" >&2; exit 1; fi
"#;
const READ: &str = r#"exec cat "$file""#;
const WRITE: &str = r#"mkdir -p "${file%/*}/" && exec cat > "$file""#;

/// How many places an edit may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occurrences {
    /// The text must occur exactly once.
    One,
    All,
}

impl Sandbox {
    /// Reads a file of at most `limit` bytes. A relative path starts at the workspace.
    pub async fn read_file(&self, path: &str, limit: usize) -> Result<Vec<u8>> {
        self.with_file("read", path, READ, &[], limit).await
    }

    /// Writes a file, and makes any missing folders. An existing file keeps its mode.
    pub async fn write_file(&self, path: &str, content: &[u8]) -> Result<()> {
        self.with_file("write", path, WRITE, content, 0).await.map(drop)
    }

    /// Replaces text in a file, and returns the number of places changed. Lines that end in CRLF stay so.
    pub async fn edit_file(&self, path: &str, old: &str, new: &str, occurrences: Occurrences) -> Result<usize> {
        let refused = |cause: &str| Error::File(format!("could not edit {path}: {cause}"));
        if old.is_empty() {
            return Err(refused("the text to replace is empty"));
        }
        let text = String::from_utf8(self.read_file(path, LARGEST_EDIT).await?);
        let text = text.map_err(|_| refused("it is not UTF-8 text"))?;
        let is_crlf = text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count();
        let [old, new] =
            [old, new].map(|part| if is_crlf { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.into() });
        match text.matches(&old).count() {
            0 => Err(refused("the text to replace is not in it")),
            count if count > 1 && occurrences == Occurrences::One => {
                Err(refused(&format!("the text to replace occurs {count} times; give more of its surroundings")))
            }
            count if count.saturating_mul(new.len()) > LARGEST_EDIT => Err(Error::TooLarge { limit: LARGEST_EDIT }),
            count => self.write_file(path, text.replace(&old, &new).as_bytes()).await.map(|()| count),
        }
    }

    async fn with_file(
        &self,
        verb: &'static str,
        path: &str,
        body: &str,
        input: &[u8],
        limit: usize,
    ) -> Result<Vec<u8>> {
        let refused = |cause: &str| Error::File(format!("could not {verb} {path}: {cause}"));
        let script = format!("{PRELUDE}{body}");
        match timeout(TIMEOUT, self.script(verb, &script, &[("file", path)], input, limit)).await {
            // The cause follows the names of the program and the file.
            Ok(Err(Error::Step { output, .. })) => Err(refused(output.rsplit(": ").next().unwrap_or_default())),
            Ok(outcome) => outcome,
            Err(_) => Err(refused("it took too long")),
        }
    }
}
