//! The agents and the judge behind Sayso's gate.
//!
//! Nothing here decides. An agent describes each tool call as an action, and asks the gate that it is handed.

mod acp;
mod echo;
mod extractor;
mod fetch;
mod files;
mod judge;
mod mcp;
mod model;
mod model_agent;
mod summary;
mod text;
mod tool_output;
mod toolbox;
mod user_message;
mod workspace;

pub use acp::{AcpAgent, AcpLimits, AcpSettings, Profile, SpareAgent, hook};
pub use echo::Echo;
pub use extractor::Extractor;
pub use judge::ModelJudge;
pub use mcp::{
    Header, HeaderValue, Login, LoginError, OAuthSettings, RemoteServer, ServerAddress, ServerSettings, Sharing,
    log_out,
};
pub use model::{Api, ModelSettings, Provider, list_models};
pub use model_agent::{ModelAgent, ModelAgentSettings};
pub use sayso_sandbox::process::Program;
pub use workspace::{Workspace, WorkspaceKind};
