//! What makes each coding agent ask before it acts, and what its tools do.

mod claude;
mod codex;
mod opencode;

use sayso_core::agent::AgentError;
use serde_json::{Value, json};

use super::AcpSettings;
use super::bridge::Bridge;
use crate::model::Provider;

/// How long an agent waits for the hook or the bridge, which may mean a card and then a slow command.
const PATIENCE_SECONDS: u64 = 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    Claude,
    Codex,
    Opencode,
    /// Any agent that the operator vouches for, as asking before every call.
    Generic,
}

/// What is known of one agent.
pub(super) struct Known {
    /// The version that the profile was tested on.
    pub(super) tested: &'static str,
    /// What it puts before the names of the bridge's tools.
    pub(super) bridged: &'static str,
    /// Its own tools. Any other is refused.
    pub(super) tools: &'static [(&'static str, Effect)],
    /// Whether a call's arguments come in its updates, and not in its permission request.
    pub(super) asks_in_brief: bool,
    /// The only provider that it can use.
    provider: Option<Provider>,
    recipe: fn(&Wiring) -> Recipe,
}

/// What a tool does, with the argument that says to what.
#[derive(Clone, Copy, Debug)]
pub(super) enum Effect {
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

/// What a recipe is made from.
pub(super) struct Wiring<'a> {
    pub(super) settings: &'a AcpSettings,
    pub(super) bridge: &'a Bridge,
    pub(super) hook_token: &'a str,
}

/// How one agent process is set up.
pub(super) struct Recipe {
    pub(super) env: Vec<(&'static str, String)>,
    /// Sent with each new or loaded session.
    pub(super) session_meta: Value,
    /// Requests about the session that are made before each turn: a method, its one parameter and the value.
    pub(super) before_turn: &'static [(&'static str, &'static str, &'static str)],
    /// The command of a hook that the agent runs only once it is trusted.
    pub(super) hook_to_trust: Option<String>,
    /// Whether `env` tells the agent of the bridge already.
    pub(super) holds_bridge: bool,
}

impl Recipe {
    fn with_env(env: Vec<(&'static str, String)>) -> Self {
        Self { env, session_meta: json!({}), before_turn: &[], hook_to_trust: None, holds_bridge: false }
    }
}

/// The variables hold keys.
impl std::fmt::Debug for Recipe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recipe").finish_non_exhaustive()
    }
}

impl Profile {
    /// The provider that the agent needs, if it can't use both.
    pub fn provider(self) -> Option<Provider> {
        self.known()?.provider
    }

    pub(super) fn known(self) -> Option<&'static Known> {
        match self {
            Self::Claude => Some(&claude::KNOWN),
            Self::Codex => Some(&codex::KNOWN),
            Self::Opencode => Some(&opencode::KNOWN),
            Self::Generic => None,
        }
    }

    /// Whether its own shell is switched off, so that it needs Sayso's.
    pub(super) fn borrows_shell(self) -> bool {
        self.known().is_some_and(|known| !known.tools.iter().any(|(_, effect)| matches!(effect, Effect::Shell(_))))
    }

    pub(super) fn recipe(self, wiring: &Wiring) -> Result<Recipe, AgentError> {
        let Some(known) = self.known() else {
            return Ok(Recipe::with_env(vec![("SAYSO_HOOK_TOKEN", wiring.hook_token.into())]));
        };
        // Otherwise one provider's key would be sent to the other.
        if let Some(needed) = known.provider.filter(|needed| *needed != wiring.settings.model.provider) {
            let detail = format!("the profile needs {}", needed.key_variable());
            return Err(crate::text::failure("the agent can't use the configured provider", detail));
        }
        Ok((known.recipe)(wiring))
    }
}

fn switched_on(names: &[&'static str]) -> Vec<(&'static str, String)> {
    names.iter().map(|name| (*name, "1".into())).collect()
}
