//! A tool call, and the one gate in front of it.

pub(crate) mod footprint;
mod gate;
mod rules;
#[cfg(test)]
mod tests;
mod verdict;

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::footprint::{ARGUMENT_LIMIT, ARGUMENT_NESTING_LIMIT};
pub use self::gate::{ContextTrust, PolicyInput, decide};
pub use self::rules::suggested_subject;
pub use self::verdict::{AllowReason, Cause, DenyReason, HoldReason, Verdict};
pub use crate::guard::git::remotes_changed;
use crate::id::{Digest, JobId, RoleName};
use crate::permission::Permission;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    pub tool: ToolName,
    /// Whole. A call whose arguments are unknown is refused before it becomes an action.
    pub arguments: Value,
    /// Where it would run; relative paths start here.
    pub folder: PathBuf,
    pub kind: ActionKind,
}

/// Written `server.tool`, or bare for a tool that is built in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolName {
    pub server: Option<String>,
    pub name: String,
}

/// What a call does, as far as the agent's profile and the configuration can tell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    Shell {
        line: String,
        confinement: Confinement,
    },
    Read {
        paths: Vec<PathBuf>,
    },
    /// Reads all that is under its paths.
    Search {
        paths: Vec<PathBuf>,
        query: String,
    },
    /// Writes, moves or deletes.
    Edit {
        paths: Vec<PathBuf>,
        diff: Option<String>,
    },
    Fetch {
        url: String,
    },
    Server(ServerTool),
    Schedule(ScheduleChange),
    Subagent(SubagentAccess),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    Sandboxed,
    Unconfined,
}

/// A tool of an MCP server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerTool {
    pub risk: Risk,
    /// The permission that the server declares, and `fs.see.secrets` if it is handed secrets.
    pub needs: Vec<Permission>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// Named in the server's `free` list.
    Free,
    /// Read-only or not destructive, by the server's own word.
    Mild,
    Destructive,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleChange {
    Add,
    /// Removing one's own job.
    RemoveOwn,
    /// Removing someone else's.
    RemoveOther,
    /// Changing a job that goes on running under its stamp. `own` is whether the caller made it.
    Change {
        job: JobId,
        stamped: RoleName,
        own: bool,
    },
}

/// What a subagent may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubagentAccess {
    Reader,
    Operator,
}

impl Action {
    /// Equal only for the same tool, arguments and folder, whatever the order of the arguments' keys.
    pub fn digest(&self) -> Digest {
        let mut arguments = self.arguments.clone();
        arguments.sort_all_objects();
        Digest::of([
            self.tool.server.as_deref().unwrap_or_default().as_bytes(),
            self.tool.name.as_bytes(),
            arguments.to_string().as_bytes(),
            self.folder.as_os_str().as_encoded_bytes(),
        ])
    }
}

impl ToolName {
    pub fn built_in(name: impl Into<String>) -> Self {
        Self { server: None, name: name.into() }
    }

    /// Whether a rule that says `tool <name>` means this one.
    pub fn goes_by(&self, name: &str) -> bool {
        name.eq_ignore_ascii_case(&self.name) || name.eq_ignore_ascii_case(&self.to_string())
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.server.iter().try_for_each(|server| write!(f, "{server}."))?;
        f.write_str(&self.name)
    }
}
