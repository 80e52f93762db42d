//! What the unit tests share.

use crate::id::{ChatId, RoleName, RuleId, UserId, WorkspaceId};
use crate::origin::{Audience, ChannelOrigin, Platform, SessionOrigin};
use crate::role::{Roles, Speaker, StoredProfile};
use crate::rule::{Effect, Rule, Scope, Subject};
use crate::time::Timestamp;

pub(crate) fn noon() -> Timestamp {
    "2027-01-01T12:00:00Z".parse().unwrap()
}

pub(crate) fn channel(platform: Platform, workspace: Option<&str>, chat: &str, author: &str) -> ChannelOrigin {
    ChannelOrigin {
        platform,
        workspace: workspace.map(WorkspaceId::new),
        chat: ChatId::new(chat),
        thread: None,
        audience: Audience::Shared,
        author: UserId::new(author),
        author_workspace: workspace.map(WorkspaceId::new),
        platform_groups: Vec::new(),
        placement: None,
    }
}

/// Someone in the Telegram group -5.
pub(crate) fn telegram(author: &str) -> SessionOrigin {
    SessionOrigin::Channel(channel(Platform::Telegram, None, "-5", author))
}

/// Telegram user 1, in a built-in role.
pub(crate) fn speaker(role: &str) -> Speaker {
    Roles::default()
        .speaker(telegram("1"), StoredProfile { account_role: Some(RoleName::new(role)), ..StoredProfile::default() })
}

/// A rule for everyone that never expires.
pub(crate) fn rule(id: &str, effect: Effect, subject: Subject) -> Rule {
    Rule {
        id: RuleId::new(id),
        effect,
        scope: Scope::Everyone,
        subject,
        project: None,
        author: SessionOrigin::Tui.account(),
        made_at: noon(),
        expires_at: None,
        last_used_at: None,
    }
}
