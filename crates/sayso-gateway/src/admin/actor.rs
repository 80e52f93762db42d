//! Who is acting, and the checks of their rights.

use sayso_core::approval::Approver;
use sayso_core::command::{Invocation, Requirement};
use sayso_core::id::ChatId;
use sayso_core::origin::{Account, Audience, ChannelOrigin, SessionOrigin};
use sayso_core::permission::Permission;
use sayso_core::role::Speaker;
use sayso_store::{Readable, Result};

use crate::rejection::{AdminResult, Rejection};
use crate::step::Step;

/// Whoever asks for an administrative operation. The caller vouches for who it is, and the API checks what they may do.
#[derive(Clone, Debug)]
pub enum Actor {
    /// Whoever runs the command line. They hold the store and the configuration, so no check binds them.
    Operator,
    /// Someone outside any chat, who has only the rights that their account holds by name.
    Account(Account),
    /// Someone who gave a command or tapped a button, who has the rights that they hold in that chat.
    InChat { origin: Box<SessionOrigin>, name: String },
}

impl Actor {
    /// Returns the account that the audit names for this actor.
    pub fn account(&self) -> Account {
        match self {
            Self::Operator => SessionOrigin::Tui.account(),
            Self::Account(account) => account.clone(),
            Self::InChat { origin, .. } => origin.account(),
        }
    }

    /// Returns where the actor is, if they are in a chat.
    pub(crate) fn origin(&self) -> Option<&SessionOrigin> {
        match self {
            Self::InChat { origin, .. } => Some(origin),
            Self::Operator | Self::Account(_) => None,
        }
    }

    /// Returns the name that cards show for the actor.
    pub(super) async fn name(&self, step: &mut Step<impl Readable>) -> Result<String> {
        Ok(match self {
            Self::Operator => "Owner".to_owned(),
            Self::Account(account) => step.tx.person(account).await?.name.unwrap_or_else(|| account.to_string()),
            Self::InChat { name, .. } => name.clone(),
        })
    }

    /// Checks that the actor may use `/guardrails`, and returns them with their rights.
    pub(crate) async fn require_admin(&self, step: &mut Step<impl Readable>) -> AdminResult<Speaker> {
        let speaker = self.speaker(step).await?;
        if !matches!(self, Self::Operator) {
            let needs = Requirement { permission: Permission::GUARDRAILS_MANAGE, require_auth: true };
            step.settings.commands.check(&speaker, &needs, Invocation::Native).map_err(Rejection::NotAllowed)?;
        }
        Ok(speaker)
    }

    /// Returns the actor with the rights, projects and deputy rules by which they decide cards.
    pub(crate) async fn approver(&self, step: &mut Step<impl Readable>) -> Result<Approver> {
        match self.origin() {
            Some(origin) => step.approver_at(origin).await,
            None => step.approver(self.account()).await,
        }
    }

    /// Returns whether the actor may decide cards, and `[commands]` lets them ask for those.
    pub(crate) async fn may_list_own_cards(
        &self,
        step: &mut Step<impl Readable>,
        invocation: Invocation,
    ) -> Result<bool> {
        let speaker = self.speaker(step).await?;
        Ok(self.approver(step).await?.is_approver()
            && step.settings.commands.check_settings(&speaker, invocation).is_ok())
    }

    /// Checks that the actor is an admin and an owner.
    pub(super) async fn require_owner(&self, step: &mut Step<impl Readable>) -> AdminResult<()> {
        if self.require_admin(step).await?.rights.is_owner() { Ok(()) } else { Err(Rejection::OwnersOnly.into()) }
    }

    /// Checks that the actor is the operator. It is for what no chat command can do.
    pub(super) fn require_operator(&self) -> AdminResult<()> {
        if matches!(self, Self::Operator) { Ok(()) } else { Err(Rejection::OperatorOnly.into()) }
    }

    /// Returns the actor with the rights that they hold now.
    pub(super) async fn speaker(&self, step: &mut Step<impl Readable>) -> Result<Speaker> {
        let account = match self {
            Self::InChat { origin, .. } => return step.speaker(origin).await,
            Self::Account(account) if *account != SessionOrigin::Tui.account() => account,
            Self::Operator | Self::Account(_) => return step.speaker(&SessionOrigin::Tui).await,
        };
        let profile = step.tx.account_record(account, None).await?.profile;
        let rights = step.settings.roles.by_name(account, &profile);
        // Anything that is sent to them later needs their real direct chat, if one is on record.
        let last = step.tx.last_origin_of(account).await?.and_then(|origin| origin.channel().cloned());
        let origin = match last.filter(|last| last.audience == Audience::Direct) {
            Some(last) => ChannelOrigin { platform_groups: Vec::new(), ..last },
            None => assumed_origin(account, ChatId::new(account.user.as_str()), Audience::Direct),
        };
        Ok(Speaker { origin: SessionOrigin::Channel(origin), profile, rights, is_outside_project: false })
    }
}

/// Makes an origin for someone in a chat where they have not been seen. It claims no workspace and no platform group.
pub(super) fn assumed_origin(account: &Account, chat: ChatId, audience: Audience) -> ChannelOrigin {
    ChannelOrigin {
        platform: account.platform,
        workspace: None,
        chat,
        thread: None,
        audience,
        author: account.user.clone(),
        author_workspace: None,
        platform_groups: Vec::new(),
        placement: None,
    }
}
