//! Roles: from an origin, and what the store knows of it, to what it may do.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::guard::Guard;
use crate::id::{ChatId, GroupName, PlatformGroupId, RoleName};
use crate::match_rule::MatchRule;
use crate::origin::{Account, ChannelOrigin, Platform, SessionOrigin, Stamp};
use crate::permission::Permission;

pub const OWNER: &str = "owner";
pub const TRUSTED: &str = "trusted";
pub const MEMBER: &str = "member";
pub const GUEST: &str = "guest";

/// The settings of one `[roles.NAME]` table.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub matches: Option<Vec<MatchRule>>,
    pub permissions: Option<Vec<Permission>>,
}

/// A named set of permissions, and the match rules that say who holds it.
#[derive(Clone, Debug)]
pub struct Role {
    pub name: RoleName,
    pub matches: Vec<MatchRule>,
    pub permissions: Arc<BTreeSet<Permission>>,
}

/// Every role but guest, in the order in which they are tried.
#[derive(Clone, Debug)]
pub struct Roles(Vec<Role>);

/// Why a `[roles.NAME]` table is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RoleError {
    #[error("a guest holds nothing, so `guest` can't be configured; to let anyone in, give a role `match = [\"*\"]`")]
    Guest,
    #[error("the custom role `{0}` needs both `match` and `permissions`; either may be `[]`")]
    Incomplete(RoleName),
    #[error("`*` is no permission; list each one that `{0}` holds")]
    Wildcard(RoleName),
}

/// What the store knows of one account in one chat.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredProfile {
    /// Every account of the same person, this one included. Empty if there is no record yet.
    pub accounts: Vec<Account>,
    pub groups: Vec<GroupName>,
    /// From a claim or `admit`.
    pub account_role: Option<RoleName>,
    /// From `admit here`.
    pub chat_role: Option<RoleName>,
    /// The chat's other id, if it has moved.
    pub chat_alias: Option<ChatId>,
    pub blocked: bool,
    pub paused: bool,
}

/// What someone may do, and why.
#[derive(Clone, Debug)]
pub struct Rights {
    pub role: RoleName,
    pub basis: Basis,
    permissions: Arc<BTreeSet<Permission>>,
}

/// Why someone holds their role.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Basis {
    Matched(Box<MatchRule>),
    Admitted,
    ChatAdmitted,
    Terminal,
    Stamped,
    Blocked,
    Unmatched,
}

/// Someone who is speaking, with all that policy needs to know of them.
#[derive(Clone, Debug)]
pub struct Speaker {
    pub origin: SessionOrigin,
    pub profile: StoredProfile,
    pub rights: Rights,
    /// Whether the origin is in a project that this person may not use.
    pub is_outside_project: bool,
}

impl Default for Roles {
    fn default() -> Self {
        Self(vec![
            Role::new(OWNER, vec![MatchRule::TERMINAL], Permission::built_in()),
            Role::new(TRUSTED, Vec::new(), Permission::of_trusted()),
            Role::new(MEMBER, Vec::new(), Permission::of_member()),
        ])
    }
}

impl Roles {
    /// Adds or changes a role. Call it in the order of the file: a custom role outranks those declared before it.
    pub fn declare(&mut self, name: &str, declaration: Declaration) -> Result<(), RoleError> {
        let name = RoleName::new(name.to_lowercase());
        let Declaration { matches, permissions } = declaration;
        if name.as_str() == GUEST {
            return Err(RoleError::Guest);
        }
        if permissions.iter().flatten().any(|permission| permission.as_str().contains('*')) {
            return Err(RoleError::Wildcard(name));
        }
        match (self.0.iter_mut().find(|role| role.name == name), matches, permissions) {
            (Some(role), matches, permissions) => {
                role.matches.extend(matches.into_iter().flatten());
                if let Some(permissions) = permissions {
                    role.permissions = Arc::new(permissions.into_iter().collect());
                }
            }
            (None, Some(matches), Some(permissions)) => {
                self.0.insert(2, Role::new(name.as_str(), matches, permissions))
            }
            (None, ..) => return Err(RoleError::Incomplete(name)),
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Role> {
        self.0.iter()
    }

    pub fn named(&self, name: &str) -> Option<&Role> {
        self.iter().find(|role| role.name.as_str().eq_ignore_ascii_case(name))
    }

    /// Returns what a role may do, which is nothing if there is no such role.
    pub fn rights_of(&self, name: &str) -> Rights {
        self.named(name).map_or_else(|| Rights::none(Basis::Unmatched), |role| role.rights(Basis::Stamped))
    }

    pub fn speaker(&self, origin: SessionOrigin, profile: StoredProfile) -> Speaker {
        Speaker { rights: self.resolve(&origin, &profile), origin, profile, is_outside_project: false }
    }

    pub fn resolve(&self, origin: &SessionOrigin, profile: &StoredProfile) -> Rights {
        if let SessionOrigin::Cron { stamp, .. } | SessionOrigin::Subagent { stamp, .. } = origin {
            return self.under_stamp(stamp, profile);
        }
        if origin.channel().is_some_and(ChannelOrigin::is_operator) {
            return self.resolve(&SessionOrigin::Tui, profile);
        }
        // `/as` plays a member, whatever `*` has been given.
        let played = origin.channel().is_some_and(|channel| channel.platform == Platform::Terminal);
        self.first(profile, |role| {
            let matched = role.matches.iter().find(|rule| !played && rule.matches(origin, profile.chat_alias.as_ref()));
            matched
                .map(|rule| Basis::Matched(Box::new(rule.clone())))
                .or_else(|| role.is(&profile.account_role).then_some(Basis::Admitted))
                .or_else(|| role.is(&profile.chat_role).then_some(Basis::ChatAdmitted))
                .or_else(|| (played && role.name.as_str() == MEMBER).then_some(Basis::Terminal))
        })
    }

    /// Returns the rights that an account holds by name: through `author:`, a claim or `admit`.
    /// Only these can decide a card,
    /// and they can wherever it is shown. A rule that also asks for a badge can't be checked there, so it names nobody.
    pub fn by_name(&self, account: &Account, profile: &StoredProfile) -> Rights {
        if *account == SessionOrigin::Tui.account() {
            return self.resolve(&SessionOrigin::Tui, profile);
        }
        self.first(profile, |role| {
            let naming =
                |rule: &&MatchRule| rule.platform_groups().is_empty() && rule.account().as_ref() == Some(account);
            let matched = role.matches.iter().find(naming).map(|rule| Basis::Matched(Box::new(rule.clone())));
            matched.or_else(|| role.is(&profile.account_role).then_some(Basis::Admitted))
        })
    }

    /// Returns the roles whose named accounts are sent cards.
    pub fn deciding(&self) -> impl Iterator<Item = &Role> {
        self.iter().filter(|role| role.permissions.contains(&Permission::APPROVAL_DECIDE))
    }

    pub fn platform_groups_in_use(&self, platform: Platform) -> impl Iterator<Item = &PlatformGroupId> {
        let rules = self.iter().flat_map(|role| &role.matches);
        rules.filter(move |rule| rule.platform() == Some(platform)).flat_map(MatchRule::platform_groups)
    }

    fn first(&self, profile: &StoredProfile, basis: impl Fn(&Role) -> Option<Basis>) -> Rights {
        match self.iter().find_map(|role| Some(role.rights(basis(role)?))) {
            Some(rights) if rights.is_owner() || !profile.blocked => rights,
            _ => Rights::none(if profile.blocked { Basis::Blocked } else { Basis::Unmatched }),
        }
    }

    fn under_stamp(&self, stamp: &Stamp, profile: &StoredProfile) -> Rights {
        let (then, now) = (self.rights_of(stamp.role.as_str()), self.resolve(&stamp.maker, profile));
        let rank = |rights: &Rights| self.iter().position(|role| role.name == rights.role).unwrap_or(usize::MAX);
        Rights {
            permissions: Arc::new(then.permissions.intersection(&now.permissions).cloned().collect()),
            role: if rank(&then) > rank(&now) { then.role } else { now.role },
            basis: Basis::Stamped,
        }
    }
}

impl Role {
    fn new(name: &str, matches: Vec<MatchRule>, permissions: impl IntoIterator<Item = Permission>) -> Self {
        Self { name: RoleName::new(name), matches, permissions: Arc::new(permissions.into_iter().collect()) }
    }

    fn is(&self, name: &Option<RoleName>) -> bool {
        name.as_ref() == Some(&self.name)
    }

    fn rights(&self, basis: Basis) -> Rights {
        Rights { role: self.name.clone(), basis, permissions: self.permissions.clone() }
    }
}

impl Rights {
    fn none(basis: Basis) -> Self {
        Self { role: RoleName::new(GUEST), basis, permissions: Arc::default() }
    }

    pub fn has(&self, permission: &Permission) -> bool {
        self.permissions.contains(permission)
    }

    pub fn permissions(&self) -> impl Iterator<Item = &Permission> {
        self.permissions.iter()
    }

    pub fn is_owner(&self) -> bool {
        self.role.as_str() == OWNER
    }

    pub fn is_admitted(&self) -> bool {
        self.has(&Permission::CHANNEL_RESPOND)
    }

    pub fn is_guarded(&self) -> bool {
        !self.has(&Permission::APPROVAL_SKIP)
    }

    pub fn bypasses(&self, guard: Guard) -> bool {
        guard.bypasses().iter().any(|permission| self.has(permission))
    }
}

impl Speaker {
    /// Returns whether a pause stops this speaker's work, which it does only for guarded people.
    pub fn is_paused(&self) -> bool {
        self.profile.paused && self.rights.is_guarded()
    }

    /// Returns whether `account` is this speaker's, or linked to it.
    pub fn is(&self, account: &Account) -> bool {
        self.profile.accounts.contains(account)
            || match self.origin.channel() {
                Some(channel) => channel.platform == account.platform && channel.author == account.user,
                None => self.origin.account() == *account,
            }
    }
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Matched(rule) => return write!(f, "by the match rule {rule}"),
            Self::Admitted => "by a claim or admission",
            Self::ChatAdmitted => "as this chat is admitted",
            Self::Terminal => "as played in the terminal",
            Self::Stamped => "by its maker's stamp",
            Self::Blocked => "by a block",
            Self::Unmatched => "as no role matches",
        })
    }
}
