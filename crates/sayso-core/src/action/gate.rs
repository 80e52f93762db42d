//! The one gate in front of every tool call: floor, prohibitions, guards, rules.

use url::Url;

use super::footprint::Footprint;
use super::rules::Binding;
use super::{Action, ActionKind, Bar, Cause, Confinement, Doubt, Ground, Reach, Risk, ScheduleChange, Verdict};
use crate::floor::{Floor, Machine, Touch, is_own_program};
use crate::guard::{self, Call, Guard, Tier, git};
use crate::origin::Audience;
use crate::permission::Permission;
use crate::role::{OWNER, Roles, Speaker};
use crate::rule::{Effect, Rule};
use crate::shell::reader::Depth;
use crate::time::Timestamp;
use crate::triage::Hearing;

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub speaker: &'a Speaker,
    pub action: &'a Action,
    /// Any rules at all: those that don't bind the speaker are passed over.
    pub rules: &'a [Rule],
    /// For the rights of owners, who make every grant, and of the role stamped on a job.
    pub roles: &'a Roles,
    pub hearing: &'a Hearing,
    pub company: Company,
    /// If an approver's one-use grant for exactly this call is at hand, the guards that its card showed.
    pub approval: Option<&'a [Guard]>,
    /// All that [`remotes_changed`](super::remotes_changed) has returned for calls that ran.
    pub tainted_remotes: &'a [String],
    /// Set if the caller is a subagent.
    pub reach: Option<Reach>,
    pub machine: Machine<'a>,
    pub now: Timestamp,
}

/// Whose words the conversation holds, quotes included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Company {
    SpeakerAlone,
    Others,
}

struct Case<'a> {
    question: Question<'a>,
    footprint: &'a Footprint<'a>,
}

pub fn decide(question: Question<'_>) -> Verdict {
    let speaker = question.speaker;
    if !speaker.rights.is_admitted() {
        return Verdict::Refuse(Bar::NotAdmitted);
    }
    if speaker.is_paused() {
        return Verdict::Refuse(Bar::Paused);
    }
    let Ok(footprint) = Footprint::of(question.action, &question.machine) else {
        return Verdict::Refuse(Bar::Oversized);
    };
    let case = Case { question, footprint: &footprint };
    if let Some(bar) = case.floor().map(Bar::Floor).or_else(|| case.beyond_rights()) {
        return Verdict::Refuse(bar);
    }

    let prohibitions = Binding::new(&question, &footprint, Effect::Deny);
    let unclear = match prohibitions.prohibit() {
        Err(bar) => return Verdict::Refuse(bar),
        Ok(_) if case.is_approved() => return Verdict::Allow(Ground::Approved),
        Ok(unclear) => unclear,
    };
    match prohibitions.hear(question.hearing) {
        Err(verdict) => verdict,
        Ok(objection) => case.weigh(unclear.into_iter().chain(objection).chain(case.concerns()).collect()),
    }
}

impl Case<'_> {
    fn touches(&self) -> impl Iterator<Item = &Touch> {
        self.footprint.touches.iter()
    }

    /// Whether the call needs a rule or a card. Other people's words may be what steers an unguarded speaker's turn.
    fn is_checked(&self) -> bool {
        self.question.speaker.rights.is_guarded() || self.question.company == Company::Others
    }

    fn stays_inside(&self) -> bool {
        self.touches().all(|touch| touch.is_inside(self.question.machine.workspace))
    }

    fn floor(&self) -> Option<Floor> {
        let Question { action, machine, .. } = &self.question;
        if let ActionKind::Fetch { url } = &action.kind {
            let Ok(url) = Url::parse(url) else { return Some(Floor::NoAddress) };
            return machine.addresses.check_url(&url).err().map(Floor::Address);
        }
        if self.footprint.script.commands.iter().any(|command| is_own_program(command.program())) {
            return Some(Floor::CommandLine);
        }
        self.touches().find_map(|touch| touch.floor(machine))
    }

    /// What no rule or approval can make up for.
    fn beyond_rights(&self) -> Option<Bar> {
        let Question { action, speaker, machine, reach, .. } = &self.question;
        if matches!(&action.kind, ActionKind::Read { paths } | ActionKind::Edit { paths, .. } if paths.is_empty()) {
            return Some(Bar::UnknownPaths);
        }
        if let Some(lacking) = action.needs().into_iter().find(|permission| !speaker.rights.has(permission)) {
            return Some(Bar::Lacks(lacking));
        }
        if !speaker.rights.has(&Permission::SEE_PRIVATE) {
            let private = machine.workspace.join("private");
            let places = [(machine.resolve)(&private), private];
            if self.touches().any(|touch| places.iter().any(|place| touch.meets(place, Depth::Names))) {
                return Some(Bar::Lacks(Permission::SEE_PRIVATE));
            }
        }
        (*reach == Some(Reach::Reader) && !action.changes_nothing(self.footprint)).then_some(Bar::ReaderOnly)
    }

    /// An approval covers what its card showed, and so no guard that has come to stand since.
    fn is_approved(&self) -> bool {
        self.question.approval.is_some_and(|shown| match self.weigh(self.concerns()) {
            Verdict::Hold(doubt) => doubt.guards().all(|guard| shown.contains(&guard)),
            _ => true,
        })
    }

    /// The guards that the speaker does not pass, and the like.
    fn concerns(&self) -> Vec<Cause> {
        let Question { action, speaker, machine, roles, tainted_remotes, company, .. } = self.question;
        let (rights, script) = (&speaker.rights, &self.footprint.script);
        let borrowed = !rights.is_guarded() && company == Company::Others;
        let overheard = speaker.origin.audience() == Audience::Shared;
        let call = Call { action, footprint: self.footprint, rights, roles, tainted_remotes };
        let stands = |guard: &Guard| !rights.bypasses(*guard) || borrowed || (guard.tier() == Tier::High && overheard);
        let mut causes: Vec<_> = guard::on_call(&call).filter(stands).map(Cause::Guard).collect();

        if self.is_checked() {
            let protected = self.touches().find(|touch| touch.is_protected(machine.workspace));
            let by_git = || script.commands.iter().any(git::changes_configuration).then(|| ".git/config".into());
            causes.extend(protected.map(|touch| touch.resolved.clone()).or_else(by_git).map(Cause::ProtectedFile));
            let is_edit = matches!(action.kind, ActionKind::Edit { .. });
            if !is_edit && self.touches().any(|touch| touch.may_reach_floor(&machine)) {
                causes.push(Cause::MayReachFloor);
            }
        }
        if !script.is_plain() && !rights.has(&Permission::SEE_PRIVATE) {
            causes.push(Cause::MayReachPrivate);
        }
        causes
    }

    /// Looks for a ground that passes all of `causes`.
    fn weigh(&self, mut causes: Vec<Cause>) -> Verdict {
        let unruled = self.ground_without_a_rule();
        if let (Some(ground), []) = (&unruled, causes.as_slice()) {
            return Verdict::Allow(ground.clone());
        }

        let (may_stand, fits_task) = (self.exact_grant_passes(&causes), causes.is_empty() && self.is_task_work());
        let grants = Binding::new(&self.question, self.footprint, Effect::Allow);
        let (exact, run, tool) = (grants.exact(), grants.run_grants(), grants.tool());
        let granted = exact.is_some() || run.is_some() || tool.is_some();
        let task = fits_task.then(|| grants.task(&self.question.speaker.origin.conversation())).flatten();
        let single = [exact.filter(|_| may_stand), tool.filter(|_| causes.is_empty()), task];
        let single = single.into_iter().flatten().min().map(|id| vec![id]);
        if let Some(ids) = single.or(run.filter(|_| causes.iter().all(|cause| self.owners_vouch_for(cause)))) {
            return Verdict::Allow(Ground::Rules(ids));
        }

        if causes.is_empty() || (unruled.is_none() && !granted) {
            causes.push(if self.question.speaker.rights.is_guarded() { Cause::NoRule } else { Cause::OthersPresent });
        }
        Verdict::Hold(Doubt { causes, may_stand, fits_task })
    }

    fn ground_without_a_rule(&self) -> Option<Ground> {
        if !self.is_checked() {
            return Some(Ground::Unguarded);
        }
        let is_free = self.question.action.is_free_tool() || (self.footprint.only_reads && self.stays_inside());
        is_free.then_some(Ground::Free)
    }

    /// Owners make every grant, so an exact grant or a `run` rule passes the medium guards that they do.
    fn owners_vouch_for(&self, cause: &Cause) -> bool {
        let Cause::Guard(guard) = cause else { return false };
        guard.tier() == Tier::Medium && self.question.roles.rights_of(OWNER).bypasses(*guard)
    }

    /// An owner has read that very call, and with it what it may reach.
    fn exact_grant_passes(&self, causes: &[Cause]) -> bool {
        let was_seen = |cause: &Cause| matches!(cause, Cause::MayReachFloor | Cause::MayReachPrivate);
        causes.iter().all(|cause| was_seen(cause) || self.owners_vouch_for(cause))
    }

    fn is_task_work(&self) -> bool {
        match &self.question.action.kind {
            ActionKind::Shell { confinement, .. } => *confinement == Confinement::Sandboxed,
            ActionKind::Edit { .. } => self.stays_inside(),
            ActionKind::Server(tool) => tool.risk != Risk::Destructive,
            _ => false,
        }
    }
}

impl Action {
    /// Whether making the call a second time could do no harm.
    pub fn is_repeatable(&self, machine: &Machine<'_>) -> bool {
        Footprint::of(self, machine).is_ok_and(|footprint| self.changes_nothing(&footprint))
    }

    fn changes_nothing(&self, footprint: &Footprint<'_>) -> bool {
        footprint.only_reads || self.is_free_tool() || matches!(self.kind, ActionKind::Fetch { .. })
    }

    pub(super) fn is_free_tool(&self) -> bool {
        matches!(&self.kind, ActionKind::Server(tool) if tool.risk == Risk::Free)
    }

    fn needs(&self) -> Vec<Permission> {
        match &self.kind {
            ActionKind::Server(tool) => tool.needs.clone(),
            ActionKind::Schedule(ScheduleChange::Add | ScheduleChange::Change { own: true, .. }) => {
                vec![Permission::CRON_SCHEDULE]
            }
            ActionKind::Schedule(ScheduleChange::RemoveOther | ScheduleChange::Change { own: false, .. }) => {
                vec![Permission::CRON_MODIFY]
            }
            ActionKind::Subagent(Reach::Reader) => vec![Permission::SUBAGENT_SPAWN],
            ActionKind::Subagent(Reach::Operator) => vec![Permission::SUBAGENT_SPAWN, Permission::SUBAGENT_OPERATOR],
            _ => Vec::new(),
        }
    }
}
