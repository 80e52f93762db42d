//! The one gate in front of every tool call: floor, prohibitions, guards, rules.

use url::Url;

use super::footprint::Footprint;
use super::rules::Binding;
use super::{
    Action, ActionKind, AllowReason, Cause, Confinement, DenyReason, HoldReason, Risk, ScheduleChange, SubagentAccess,
    Verdict,
};
use crate::floor::{Floor, FsView, PathAccess, is_own_program};
use crate::guard::{self, Call, Guard, Tier, git};
use crate::origin::Audience;
use crate::permission::Permission;
use crate::role::{OWNER, Roles, Speaker};
use crate::rule::{Effect, Rule};
use crate::shell::reader::Depth;
use crate::time::Timestamp;
use crate::triage::JudgeState;

#[derive(Clone, Copy)]
pub struct PolicyInput<'a> {
    pub speaker: &'a Speaker,
    pub action: &'a Action,
    /// Any rules at all: those that don't bind the speaker are passed over.
    pub rules: &'a [Rule],
    /// For the rights of owners, who make every grant, and of the role stamped on a job.
    pub roles: &'a Roles,
    pub judge_state: &'a JudgeState,
    pub trust: ContextTrust,
    /// If an approver's one-use grant for exactly this call is at hand, the guards that its card showed.
    pub approval: Option<&'a [Guard]>,
    /// All that [`remotes_changed`](super::remotes_changed) has returned for calls that ran.
    pub tainted_remotes: &'a [String],
    /// Set if the caller is a subagent.
    pub reach: Option<SubagentAccess>,
    pub fs: FsView<'a>,
    pub now: Timestamp,
}

/// Whose words the conversation holds, quotes included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContextTrust {
    SpeakerOnly,
    ThirdParty,
}

struct Evaluation<'a> {
    question: PolicyInput<'a>,
    footprint: &'a Footprint<'a>,
}

pub fn decide(question: PolicyInput<'_>) -> Verdict {
    let speaker = question.speaker;
    if !speaker.rights.is_admitted() {
        return Verdict::Refuse(DenyReason::NotAdmitted);
    }
    if speaker.is_paused() {
        return Verdict::Refuse(DenyReason::Paused);
    }
    let Ok(footprint) = Footprint::of(question.action, &question.fs) else {
        return Verdict::Refuse(DenyReason::Oversized);
    };
    let evaluation = Evaluation { question, footprint: &footprint };
    if let Some(reason) = evaluation.floor().map(DenyReason::Floor).or_else(|| evaluation.beyond_rights()) {
        return Verdict::Refuse(reason);
    }

    let prohibitions = Binding::new(&question, &footprint, Effect::Deny);
    let unclear = match prohibitions.prohibit() {
        Err(reason) => return Verdict::Refuse(reason),
        Ok(_) if evaluation.is_approved() => return Verdict::Allow(AllowReason::Approved),
        Ok(unclear) => unclear,
    };
    match prohibitions.hear(question.judge_state) {
        Err(verdict) => verdict,
        Ok(objection) => evaluation.weigh(unclear.into_iter().chain(objection).chain(evaluation.concerns()).collect()),
    }
}

impl Evaluation<'_> {
    fn touches(&self) -> impl Iterator<Item = &PathAccess> {
        self.footprint.touches.iter()
    }

    /// Whether the call needs a rule or a card. Other people's words may be what steers an unguarded speaker's turn.
    fn is_checked(&self) -> bool {
        self.question.speaker.rights.is_guarded() || self.question.trust == ContextTrust::ThirdParty
    }

    fn stays_inside(&self) -> bool {
        self.touches().all(|touch| touch.is_inside(self.question.fs.workspace))
    }

    fn floor(&self) -> Option<Floor> {
        let PolicyInput { action, fs, .. } = &self.question;
        if let ActionKind::Fetch { url } = &action.kind {
            let Ok(url) = Url::parse(url) else { return Some(Floor::NoAddress) };
            return fs.addresses.check_url(&url).err().map(Floor::Address);
        }
        if self.footprint.script.commands.iter().any(|command| is_own_program(command.program())) {
            return Some(Floor::CommandLine);
        }
        self.touches().find_map(|touch| touch.floor(fs))
    }

    /// What no rule or approval can make up for.
    fn beyond_rights(&self) -> Option<DenyReason> {
        let PolicyInput { action, speaker, fs, reach, .. } = &self.question;
        if matches!(&action.kind, ActionKind::Read { paths } | ActionKind::Edit { paths, .. } if paths.is_empty()) {
            return Some(DenyReason::UnknownPaths);
        }
        if let Some(lacking) = action.needs().into_iter().find(|permission| !speaker.rights.has(permission)) {
            return Some(DenyReason::Lacks(lacking));
        }
        if !speaker.rights.has(&Permission::SEE_PRIVATE) {
            let private = fs.workspace.join("private");
            let places = [(fs.resolve)(&private), private];
            if self.touches().any(|touch| places.iter().any(|place| touch.meets(place, Depth::Names))) {
                return Some(DenyReason::Lacks(Permission::SEE_PRIVATE));
            }
        }
        (*reach == Some(SubagentAccess::Reader) && !action.changes_nothing(self.footprint))
            .then_some(DenyReason::ReaderOnly)
    }

    /// An approval covers what its card showed, and so no guard that has come to stand since.
    fn is_approved(&self) -> bool {
        self.question.approval.is_some_and(|shown| match self.weigh(self.concerns()) {
            Verdict::Hold(hold) => hold.guards().all(|guard| shown.contains(&guard)),
            _ => true,
        })
    }

    /// The guards that the speaker does not pass, and the like.
    fn concerns(&self) -> Vec<Cause> {
        let PolicyInput { action, speaker, fs, roles, tainted_remotes, trust, .. } = self.question;
        let (rights, script) = (&speaker.rights, &self.footprint.script);
        let has_third_party_text = !rights.is_guarded() && trust == ContextTrust::ThirdParty;
        let overheard = speaker.origin.audience() == Audience::Shared;
        let call = Call { action, footprint: self.footprint, rights, roles, tainted_remotes };
        let stands = |guard: &Guard| {
            !rights.bypasses(*guard) || has_third_party_text || (guard.tier() == Tier::High && overheard)
        };
        let mut causes: Vec<_> = guard::on_call(&call).filter(stands).map(Cause::Guard).collect();

        if self.is_checked() {
            let protected = self.touches().find(|touch| touch.is_protected(fs.workspace));
            let by_git = || script.commands.iter().any(git::changes_configuration).then(|| ".git/config".into());
            causes.extend(protected.map(|touch| touch.resolved.clone()).or_else(by_git).map(Cause::ProtectedFile));
            let is_edit = matches!(action.kind, ActionKind::Edit { .. });
            if !is_edit && self.touches().any(|touch| touch.may_reach_floor(&fs)) {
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
        if let (Some(reason), []) = (&unruled, causes.as_slice()) {
            return Verdict::Allow(reason.clone());
        }

        let (may_stand, fits_task) = (self.exact_grant_passes(&causes), causes.is_empty() && self.is_task_work());
        let grants = Binding::new(&self.question, self.footprint, Effect::Allow);
        let (exact, run, tool) = (grants.exact(), grants.run_grants(), grants.tool());
        let granted = exact.is_some() || run.is_some() || tool.is_some();
        let task = fits_task.then(|| grants.task(&self.question.speaker.origin.conversation())).flatten();
        let single = [exact.filter(|_| may_stand), tool.filter(|_| causes.is_empty()), task];
        let single = single.into_iter().flatten().min().map(|id| vec![id]);
        if let Some(ids) = single.or(run.filter(|_| causes.iter().all(|cause| self.owners_vouch_for(cause)))) {
            return Verdict::Allow(AllowReason::Rules(ids));
        }

        if causes.is_empty() || (unruled.is_none() && !granted) {
            causes.push(if self.question.speaker.rights.is_guarded() { Cause::NoRule } else { Cause::OthersPresent });
        }
        Verdict::Hold(HoldReason { causes, may_stand, fits_task })
    }

    fn ground_without_a_rule(&self) -> Option<AllowReason> {
        if !self.is_checked() {
            return Some(AllowReason::Unguarded);
        }
        let is_free = self.question.action.is_free_tool() || (self.footprint.only_reads && self.stays_inside());
        is_free.then_some(AllowReason::Free)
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
    pub fn is_repeatable(&self, fs: &FsView<'_>) -> bool {
        Footprint::of(self, fs).is_ok_and(|footprint| self.changes_nothing(&footprint))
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
            ActionKind::Subagent(SubagentAccess::Reader) => vec![Permission::SUBAGENT_SPAWN],
            ActionKind::Subagent(SubagentAccess::Operator) => {
                vec![Permission::SUBAGENT_SPAWN, Permission::SUBAGENT_OPERATOR]
            }
            _ => Vec::new(),
        }
    }
}
