//! Telling a command from a request, and the gate in front of commands.

use serde::{Deserialize, Serialize};

use crate::adapter::Capabilities;
use crate::inbound::Message;
use crate::match_rule::MatchRule;
use crate::permission::Permission;
use crate::role::Speaker;
use crate::shell::listed;
use crate::typed::{Words, quoted, trim_closing};

/// The commands that halt work. Missing one costs more than taking a file's name, such as `/stop.sh`, for it.
const URGENT: &str = "stop new guardrails";

/// A message of the form `/name arguments`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine<'a> {
    /// In lower case.
    pub name: String,
    pub arguments: &'a str,
}

impl<'a> CommandLine<'a> {
    /// Reads a message as a command, whatever punctuation follows its name. A path such as `/etc/hosts` is none.
    pub fn parse(text: &'a str) -> Option<Self> {
        // Taking the mention out of "@bot, /stop" leaves its comma.
        let text = Words::new(Words::new(text).rest().trim_start_matches([',', ':', '，', '：'])).rest();
        let closed = trim_closing(text);
        let wrapped = quoted(closed).or_else(|| {
            ["`", "**", "*", "_"].into_iter().find_map(|mark| closed.strip_prefix(mark)?.strip_suffix(mark))
        });
        let line = wrapped.unwrap_or(text).strip_prefix(['/', '／'])?;
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let (name, rest) = line.split_at(line.find(|c| !is_in_name(c)).unwrap_or(line.len()));
        let rest = rest.strip_prefix('@').map_or(rest, |bot| bot.trim_start_matches(is_in_name));

        let attached = rest.split(char::is_whitespace).next().unwrap_or_default();
        let arguments = if !attached.contains(|c: char| c.is_alphanumeric() || c == '/') {
            rest.strip_prefix(attached)?
        } else if listed(URGENT, &name.to_ascii_lowercase()) && !attached.contains('/') {
            rest.trim_start_matches(|c: char| !c.is_alphanumeric())
        } else {
            // A dot or a hyphen with letters after it is part of a file's name.
            rest.strip_prefix([',', ';', ':', '!', '?', '…', '—', '，', '。'])?
        };
        let name = name.to_ascii_lowercase();
        is_command_name(&name).then(|| Self { name, arguments: arguments.trim() })
    }
}

/// Returns whether a name has the form that all three platforms accept in their menus.
pub fn is_command_name(name: &str) -> bool {
    (1..=32).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// The `[commands]` settings, which narrow who may use commands.
#[derive(Clone, Debug)]
pub struct CommandGate {
    pub allow_from: Vec<MatchRule>,
    pub access_groups: bool,
    pub when_off: WhenOff,
    /// Whether a command may be typed as an ordinary message.
    pub text: bool,
}

impl Default for CommandGate {
    fn default() -> Self {
        Self { allow_from: vec![MatchRule::ANYWHERE], access_groups: true, when_off: WhenOff::Configured, text: true }
    }
}

/// Who may use commands when `access_groups` is off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenOff {
    Allow,
    Deny,
    Configured,
}

/// What one command asks of its caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    pub permission: Permission,
    /// Whether the authorizers have a say as well.
    pub require_auth: bool,
}

/// Why a command is refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandDenyReason {
    Lacks(Permission),
    NotAuthorized,
    SwitchedOff,
    NotNative,
}

/// How a command was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invocation {
    /// Through the platform's own commands or buttons.
    Native,
    Typed,
}

impl Invocation {
    /// Tells how a command was given, on a platform with these capabilities.
    pub fn of(message: &Message, capabilities: Capabilities) -> Self {
        if message.interaction.is_some() || capabilities.typed_commands_are_native { Self::Native } else { Self::Typed }
    }
}

struct Authorizer {
    configured: bool,
    allowed: bool,
}

impl CommandGate {
    pub fn check(
        &self,
        speaker: &Speaker,
        needs: &Requirement,
        invocation: Invocation,
    ) -> Result<(), CommandDenyReason> {
        if !speaker.rights.has(&needs.permission) {
            return Err(CommandDenyReason::Lacks(needs.permission.clone()));
        }
        if needs.require_auth { self.check_settings(speaker, invocation) } else { self.check_invocation(invocation) }
    }

    fn check_invocation(&self, invocation: Invocation) -> Result<(), CommandDenyReason> {
        if invocation == Invocation::Typed && !self.text { Err(CommandDenyReason::NotNative) } else { Ok(()) }
    }

    /// Checks all but the permission. It is for a caller whose right to a command comes from a rule.
    pub fn check_settings(&self, speaker: &Speaker, invocation: Invocation) -> Result<(), CommandDenyReason> {
        self.check_invocation(invocation)?;
        let alias = speaker.profile.chat_alias.as_ref();
        let listed = Authorizer {
            configured: !self.allow_from.is_empty(),
            allowed: self.allow_from.iter().any(|rule| rule.matches(&speaker.origin, alias)),
        };
        // The terminal is always an owner, so there is always one configured.
        let owner = Authorizer { configured: true, allowed: speaker.rights.is_owner() };
        match (self.access_groups, self.when_off) {
            (false, WhenOff::Allow) => Ok(()),
            (false, WhenOff::Deny) => Err(CommandDenyReason::SwitchedOff),
            (false, WhenOff::Configured) if !listed.configured => Ok(()),
            _ if [owner, listed].iter().any(|authorizer| authorizer.configured && authorizer.allowed) => Ok(()),
            _ => Err(CommandDenyReason::NotAuthorized),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::CommandDenyReason::*;
    use super::*;
    use crate::testing::speaker;

    #[test]
    fn a_command_is_read_as_a_phone_types_it() {
        let line = CommandLine::parse(" /Revoke@Demo_Bot \u{a0} 7  8 ").unwrap();
        assert_eq!((line.name.as_str(), line.arguments), ("revoke", "7  8"));
        for text in ["/etc/hosts is what?", "/", "/ stop", "stop", "/語", "/tmp/", "/notes.txt is what?", "/my-app"] {
            assert_eq!(CommandLine::parse(text), None, "{text}");
        }
    }

    #[test]
    fn punctuation_does_not_make_a_command_a_request() {
        for text in
            ["/stop.", "/Stop!!", "/stop…", "/stop🙏", "/stop@demo_bot?", "\u{200e}/stop。", "`/stop`", "“/stop”."]
        {
            assert_eq!(CommandLine::parse(text), Some(CommandLine { name: "stop".into(), arguments: "" }), "{text}");
        }
        assert_eq!(CommandLine::parse("/new.please"), Some(CommandLine { name: "new".into(), arguments: "please" }));
        assert_eq!(CommandLine::parse("/stop.now"), Some(CommandLine { name: "stop".into(), arguments: "now" }));
        for text in [", /stop", ": /stop", "*/stop*", "**/stop**.", "_/stop_"] {
            assert_eq!(CommandLine::parse(text), Some(CommandLine { name: "stop".into(), arguments: "" }), "{text}");
        }
        for text in ["/guardrails, pause", "/guardrails:pause", "/guardrails.pause", "/Guardrails-pause"] {
            assert_eq!(CommandLine::parse(text), Some(CommandLine { name: "guardrails".into(), arguments: "pause" }));
        }
    }

    #[test]
    fn every_branch_of_the_gate() {
        const LISTED: &[&str] = &["telegram:* author:1"];
        const UNLISTED: &[&str] = &["telegram:* author:2"];
        let control = Requirement { permission: Permission::SESSION_CONTROL, require_auth: true };
        for (role, allow_from, access_groups, when_off, expected) in [
            ("member", LISTED, true, WhenOff::Deny, Ok(())),
            ("member", UNLISTED, true, WhenOff::Allow, Err(NotAuthorized)),
            ("member", &[], true, WhenOff::Configured, Err(NotAuthorized)),
            ("owner", UNLISTED, true, WhenOff::Configured, Ok(())),
            ("owner", &[], true, WhenOff::Configured, Ok(())),
            ("member", UNLISTED, false, WhenOff::Allow, Ok(())),
            ("member", LISTED, false, WhenOff::Deny, Err(SwitchedOff)),
            ("owner", LISTED, false, WhenOff::Deny, Err(SwitchedOff)),
            ("member", &[], false, WhenOff::Configured, Ok(())),
            ("member", LISTED, false, WhenOff::Configured, Ok(())),
            ("member", UNLISTED, false, WhenOff::Configured, Err(NotAuthorized)),
            ("owner", UNLISTED, false, WhenOff::Configured, Ok(())),
            ("guest", LISTED, false, WhenOff::Allow, Err(Lacks(Permission::SESSION_CONTROL))),
        ] {
            let allow_from = allow_from.iter().map(|rule| rule.parse().unwrap()).collect();
            let gate = CommandGate { allow_from, access_groups, when_off, text: true };
            assert_eq!(gate.check(&speaker(role), &control, Invocation::Typed), expected, "{role} under {gate:?}");
        }
    }

    #[test]
    fn an_open_command_skips_the_authorizers_but_not_its_permission() {
        let gate = CommandGate { allow_from: Vec::new(), ..CommandGate::default() };
        let open = |permission| {
            gate.check(&speaker("member"), &Requirement { permission, require_auth: false }, Invocation::Typed)
        };
        assert_eq!(open(Permission::CHANNEL_RESPOND), Ok(()));
        assert_eq!(open(Permission::SESSION_ADMIN), Err(Lacks(Permission::SESSION_ADMIN)));
    }

    #[test]
    fn with_text_off_only_native_commands_pass() {
        let gate = CommandGate { text: false, ..CommandGate::default() };
        let needs = Requirement { permission: Permission::SESSION_CONTROL, require_auth: true };
        assert_eq!(gate.check(&speaker("owner"), &needs, Invocation::Typed), Err(NotNative));
        assert_eq!(gate.check(&speaker("owner"), &needs, Invocation::Native), Ok(()));
    }
}
