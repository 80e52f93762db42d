//! Profiles: the settings that make each coding agent ask before it acts, and what its tools do.

mod claude;
mod codex;
mod opencode;

use sayso_core::agent::AgentError;
use serde_json::{Value, json};

use super::AcpSettings;
use super::bridge::Bridge;
use crate::model::Provider;

/// How long an agent waits for the hook or the bridge, which may mean a card and then a slow command.
const TOOL_TIMEOUT_SECONDS: u64 = 3600;

/// Which coding agent a command starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    Claude,
    Codex,
    Opencode,
    /// Any agent that the operator vouches for, as asking before every call.
    Generic,
}

/// What Sayso knows about the agent of a named profile.
pub(super) struct ProfileSpec {
    /// The version that the profile was tested on.
    pub(super) tested: &'static str,
    /// What it puts before the names of the bridge's tools.
    pub(super) bridge_prefix: &'static str,
    /// Its own tools. Any other is refused.
    pub(super) tools: &'static [(&'static str, ToolEffect)],
    /// Whether a call's arguments come in its updates, and not in its permission request.
    pub(super) arguments_in_updates: bool,
    /// The only provider that it can use.
    provider: Option<Provider>,
    launch_config: fn(&LaunchContext) -> LaunchConfig,
}

/// What a tool does, with the name of the argument that holds its command or path.
#[derive(Clone, Copy, Debug)]
pub(super) enum ToolEffect {
    Shell(&'static str),
    Read(&'static str),
    /// Takes a `pattern`, and perhaps a `path`.
    Search,
    /// As [`Self::Search`], where the pattern is itself a path.
    Glob,
    Edit(&'static str),
    /// An edit in OpenAI's patch format.
    Patch(&'static str),
}

/// The inputs from which a profile builds its [`LaunchConfig`].
pub(super) struct LaunchContext<'a> {
    pub(super) settings: &'a AcpSettings,
    pub(super) bridge: &'a Bridge,
    pub(super) hook_token: &'a str,
}

/// How one agent process is set up.
pub(super) struct LaunchConfig {
    pub(super) env: Vec<(&'static str, String)>,
    /// Sent with each new or loaded session.
    pub(super) session_meta: Value,
    /// Requests about the session that are made before each turn: a method, its one parameter and the value.
    pub(super) before_turn: &'static [(&'static str, &'static str, &'static str)],
    /// The command of a hook that the agent runs only once it is trusted.
    pub(super) hook_to_trust: Option<String>,
    /// Whether `env` tells the agent of the bridge already.
    pub(super) configures_bridge: bool,
}

impl LaunchConfig {
    fn with_env(env: Vec<(&'static str, String)>) -> Self {
        Self { env, session_meta: json!({}), before_turn: &[], hook_to_trust: None, configures_bridge: false }
    }
}

/// Prints no field, because the variables hold keys.
impl std::fmt::Debug for LaunchConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recipe").finish_non_exhaustive()
    }
}

impl Profile {
    /// Returns the provider that the agent needs, if it can't use both.
    pub fn provider(self) -> Option<Provider> {
        self.spec()?.provider
    }

    pub(super) fn spec(self) -> Option<&'static ProfileSpec> {
        match self {
            Self::Claude => Some(&claude::SPEC),
            Self::Codex => Some(&codex::SPEC),
            Self::Opencode => Some(&opencode::SPEC),
            Self::Generic => None,
        }
    }

    /// Whether its own shell is switched off, so that it needs Sayso's.
    pub(super) fn needs_sayso_shell(self) -> bool {
        self.spec().is_some_and(|spec| !spec.tools.iter().any(|(_, effect)| matches!(effect, ToolEffect::Shell(_))))
    }

    pub(super) fn launch_config(self, context: &LaunchContext) -> Result<LaunchConfig, AgentError> {
        let Some(spec) = self.spec() else {
            return Ok(LaunchConfig::with_env(vec![("SAYSO_HOOK_TOKEN", context.hook_token.into())]));
        };
        // Refuse a mismatch, or one provider's key would be sent to the other.
        if let Some(needed) = spec.provider.filter(|needed| *needed != context.settings.model.provider) {
            let detail = format!("the profile needs {}", needed.key_variable());
            return Err(crate::text::failure("the agent can't use the configured provider", detail));
        }
        Ok((spec.launch_config)(context))
    }
}

/// Sets each of these variables to `1`.
fn flags(names: &[&'static str]) -> Vec<(&'static str, String)> {
    names.iter().map(|name| (*name, "1".into())).collect()
}
