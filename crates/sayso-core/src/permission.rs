//! Permissions, and which built-in role holds which.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use crate::guard::{Guard, Tier};

/// Something that a role may do. The set is open, since tool servers and custom commands may declare their own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Permission(Cow<'static, str>);

macro_rules! permissions {
    ($($list:ident { $($name:ident = $text:literal,)* })*) => {
        impl Permission {
            $($(pub const $name: Self = Self(Cow::Borrowed($text));)*)*
        }
        $(const $list: &[Permission] = &[$(Permission::$name),*];)*
    };
}

permissions! {
    FROM_MEMBER {
        CHANNEL_RESPOND = "channel.respond",
        SESSION_CONTROL = "session.control",
        SUBAGENT_SPAWN = "subagent.spawn",
        SUBAGENT_CANCEL = "subagent.cancel",
        SUBAGENT_OUTPUT = "subagent.output",
        BYPASS_LOW = "security.bypass.low",
    }
    FROM_TRUSTED {
        SESSION_ADMIN = "session.admin",
        CRON_SCHEDULE = "cron.schedule",
        SUBAGENT_OPERATOR = "subagent.spawn.operator",
        SEE_PRIVATE = "fs.see.private",
        SEE_SECRETS = "fs.see.secrets",
        BYPASS_MEDIUM = "security.bypass.medium",
        GUARDRAILS_MANAGE = "guardrails.manage",
    }
    OWNER_ONLY {
        CRON_MODIFY = "cron.modify",
        BYPASS_HIGH = "security.bypass.high",
        APPROVAL_DECIDE = "approval.decide",
        APPROVAL_SKIP = "approval.skip",
    }
}

impl Permission {
    pub fn new(name: impl Into<String>) -> Self {
        Self(Cow::Owned(name.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn of_member() -> impl Iterator<Item = Self> {
        FROM_MEMBER.iter().cloned()
    }

    pub(crate) fn of_trusted() -> impl Iterator<Item = Self> {
        Self::of_member().chain(FROM_TRUSTED.iter().cloned())
    }

    /// Returns every permission that Sayso itself knows, which is also the owner's list.
    pub fn built_in() -> impl Iterator<Item = Self> {
        let bypasses = Guard::iter().map(Guard::bypasses).map(|[own, _tier]| own);
        Self::of_trusted().chain(OWNER_ONLY.iter().cloned()).chain(bypasses)
    }
}

impl Guard {
    /// Returns the permissions that bypass the guard: its own, and its tier's.
    pub fn bypasses(self) -> [Permission; 2] {
        let tier = match self.tier() {
            Tier::Medium => Permission::BYPASS_MEDIUM,
            Tier::High => Permission::BYPASS_HIGH,
        };
        [Permission::new(format!("security.bypass.{self}")), tier]
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
