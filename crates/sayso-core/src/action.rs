//! Tool calls, as the gate sees them. [`crate::policy::action`] decides whether one runs.

pub(crate) mod tool_name;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::tool_name::ToolName;
use crate::host::HostName;
use crate::id::{Digest, JobId, RoleName};
use crate::permission::Permission;

/// One tool call that an agent wants to make.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    pub tool: ToolName,
    /// The complete arguments. A call whose arguments are unknown is refused before it becomes an action.
    pub arguments: Value,
    /// The folder that it would run in, where relative paths start.
    pub folder: PathBuf,
    pub kind: ActionKind,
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

/// Whether a shell line runs in the sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    Sandboxed,
    Unconfined,
}

/// What is known of a tool of an MCP server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerTool {
    pub risk: Risk,
    /// The permission that the server declares, and `fs.see.secrets` if it is handed secrets.
    pub needs: Vec<Permission>,
    /// Whether the server says that the tool only reads.
    #[serde(default)]
    pub only_reads: bool,
    /// Whether its results come from the world outside, as a page or a mail does.
    #[serde(default)]
    pub is_open_world: bool,
}

impl ServerTool {
    /// Describes a tool of which nothing is known but its risk.
    pub fn with_risk(risk: Risk) -> Self {
        Self { risk, needs: Vec::new(), only_reads: false, is_open_world: false }
    }
}

/// How much harm a tool of an MCP server can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// Named in the server's `free` list.
    Free,
    /// Read-only or not destructive, by the server's own word.
    Mild,
    Destructive,
}

/// What a call of the `schedule` tool would do to the jobs.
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
    /// Returns the host that the call fetches a page from, if it does.
    pub fn fetched_host(&self) -> Option<HostName> {
        let ActionKind::Fetch { url } = &self.kind else { return None };
        HostName::of(&url.parse().ok()?)
    }

    /// Returns a hash of the tool, arguments and folder. The order of the arguments' keys does not affect it.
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
