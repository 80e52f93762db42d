//! Who the actor is, and how much they may see.

use sayso_core::approval::Approver;
use sayso_core::command::{Invocation, Requirement};
use sayso_core::id::{ProjectName, RoleName};
use sayso_core::permission::Permission;
use sayso_core::role::Speaker;
use sayso_core::time::Timestamp;
use sayso_core::zone::Zone;
use sayso_store::{Person, Readable};

use super::{Actor, Admin};
use crate::rejection::{AdminResult, Rejection};
use crate::step::Step;

/// The actor, with what a front end needs in order to offer them only what they may do.
#[derive(Clone, Debug)]
pub struct Identity {
    pub person: Person,
    pub role: RoleName,
    pub is_owner: bool,
    pub is_admin: bool,
    pub is_approver: bool,
    /// How many open cards they may decide. Counting stops at a hundred.
    pub waiting_cards: u32,
    pub is_paused: bool,
    /// The projects that they may know of. It is empty if there is only `default`.
    pub projects: Vec<ProjectName>,
    pub zone: Zone,
    pub now: Timestamp,
}

/// An actor who may use the console, with the rights that they hold at this moment.
pub(super) struct Standing {
    pub(super) speaker: Speaker,
    pub(super) approver: Approver,
    pub(super) is_admin: bool,
}

impl Standing {
    /// Reads the actor's rights, and rejects anyone who is neither admitted nor an approver.
    pub(super) async fn of(step: &mut Step<impl Readable>, actor: &Actor) -> AdminResult<Self> {
        let speaker = actor.speaker(step).await?;
        let approver = actor.approver(step).await?;
        let check = |permission| check_gate(step, actor, &speaker, permission);
        // A deputy's role may hold only in a shared chat, and their cards still link here.
        if !(approver.is_approver() && step.settings.commands.check_settings(&speaker, Invocation::Native).is_ok()) {
            check(Permission::CHANNEL_RESPOND)?;
        }
        let is_admin = check(Permission::GUARDRAILS_MANAGE).is_ok();
        Ok(Self { speaker, approver, is_admin })
    }

    pub(super) fn is_owner(&self) -> bool {
        self.is_admin && self.speaker.rights.is_owner()
    }
}

/// Puts the actor to the command gate, as a command that needs `permission` would.
pub(super) fn check_gate<T>(
    step: &Step<T>,
    actor: &Actor,
    speaker: &Speaker,
    permission: Permission,
) -> AdminResult<()> {
    if matches!(actor, Actor::Operator) {
        return Ok(());
    }
    let needs = Requirement { permission, require_auth: true };
    Ok(step.settings.commands.check(speaker, &needs, Invocation::Native).map_err(Rejection::NotAllowed)?)
}

impl Admin<'_> {
    /// Describes the actor.
    pub async fn identity(&self) -> AdminResult<Identity> {
        let mut step = self.services.read().await;
        let standing = Standing::of(&mut step, &self.actor).await?;
        let (account, settings) = (self.actor.account(), step.settings.clone());
        let is_known = |name: &ProjectName| standing.is_admin || standing.approver.projects.contains(name);
        let projects = settings.projects.iter().filter(|it| is_known(&it.name) || it.is_open_to(&standing.speaker));
        Ok(Identity {
            role: standing.speaker.rights.role.clone(),
            is_owner: standing.is_owner(),
            is_admin: standing.is_admin,
            is_approver: standing.approver.is_approver(),
            waiting_cards: standing.count_waiting_cards(&mut step).await?,
            is_paused: standing.speaker.profile.paused,
            projects: projects.filter(|_| settings.projects.are_configured()).map(|it| it.name.clone()).collect(),
            zone: settings.zone_or_default(step.tx.timezone_of(&account).await?.as_deref()),
            person: Person { name: Some(self.actor.name(&mut step).await?), account },
            now: step.now,
        })
    }
}
