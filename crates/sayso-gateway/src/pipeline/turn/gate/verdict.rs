//! Asks core's policy about one tool call, and records the verdict.

use sayso_core::action::{Action, ActionKind};
use sayso_core::agent::Refusal;
use sayso_core::audit::{ActionReason, AuditEntry, AuditEvent, AuditReason, TurnRefusal};
use sayso_core::judge::{JudgeInput, Material};
use sayso_core::origin::SessionOrigin;
use sayso_core::policy::JudgeState;
use sayso_core::policy::action::{self, AllowReason, CallFacts, ContextTrust, DenyReason, PolicyInput, Verdict};
use sayso_core::role::Speaker;
use sayso_core::workspace::WorkspaceKind;
use sayso_store::{ActionState, Result};

use super::{GateOutcome, TurnGate, card};
use crate::policy::taint;
use crate::step::Step;
use crate::wording;

impl TurnGate {
    /// Asks policy about a call once, and records the verdict in the step.
    pub(super) async fn decide(
        &self,
        step: &mut Step,
        action: &Action,
        facts: &CallFacts,
        judge_state: &JudgeState,
    ) -> Result<GateOutcome> {
        let request = &self.request;
        let states = step.tx.action_states(request.id, action).await?;
        if states.contains(&ActionState::Denied) {
            return self.refuse(step, action, TurnRefusal::CardDenied).await;
        }
        if states.contains(&ActionState::Expired) {
            return self.refuse(step, action, TurnRefusal::CardExpired).await;
        }
        let is_granted = states.contains(&ActionState::Granted);
        let speaker = &step.speaker(&request.input.origin).await?;
        let rules = &step.rules_for(speaker).await?;
        let tainted_remotes = &tainted_remotes(step, action).await?;
        let trust = self.trust(step, speaker).await?;
        let reach = if let SessionOrigin::Subagent { reach, .. } = request.input.origin { Some(reach) } else { None };
        let shown = if is_granted { Some(card::guards_shown(step, request, action).await?) } else { None };
        let verdict = action::decide(PolicyInput {
            speaker,
            action,
            rules,
            roles: &step.settings.roles,
            judge_state,
            trust,
            approval: shown.as_deref(),
            tainted_remotes,
            listed_hosts: step
                .settings
                .projects
                .get(&request.input.origin.project())
                .map_or(&[], |project| &project.hosts),
            ran_before: !self.done.is_empty() && self.done.contains(&action.digest()),
            reach,
            facts,
            now: step.now,
        });
        match verdict {
            Verdict::Allow(reason) => {
                self.exposure.record(step, request.id, speaker, action, facts).await?;
                self.start(step, action, &reason, tainted_remotes).await
            }
            Verdict::Refuse(reason) => self.refuse_by_policy(step, action, &reason).await,
            Verdict::Consult(rules) => {
                Ok(GateOutcome::NeedsJudge(JudgeInput { rules, material: Material::Action(action.clone()) }))
            }
            Verdict::Hold(_) if states.contains(&ActionState::Asked) => Ok(GateOutcome::Held),
            Verdict::Hold(reason) => self.hold(step, speaker, action, &reason).await,
        }
    }

    /// Returns whether the turn holds third-party text. Such text can only misuse the rights of an unguarded speaker,
    /// so only then is the conversation searched.
    pub(super) async fn trust(&self, step: &mut Step, speaker: &Speaker) -> Result<ContextTrust> {
        let request = &self.request;
        let has_third_party_text = request.input.has_third_party_text
            || (!speaker.rights.is_guarded()
                && (self.exposure.has_third_party_text(step).await?
                    || step.tx.has_third_party_history(&request.conversation(), &speaker.origin.account()).await?));
        Ok(if has_third_party_text { ContextTrust::ThirdParty } else { ContextTrust::SpeakerOnly })
    }

    /// Records that an allowed call starts. That is committed before the call runs, so no crash can make it start
    /// twice.
    async fn start(
        &self,
        step: &mut Step,
        action: &Action,
        reason: &AllowReason,
        tainted: &[String],
    ) -> Result<GateOutcome> {
        let id = match reason {
            AllowReason::Approved => {
                step.tx.move_action(self.request.id, action, ActionState::Granted, ActionState::Started).await?
            }
            _ => Some(step.tx.add_action(self.request.id, action, ActionState::Started).await?),
        };
        let Some(id) = id else {
            return self.refuse(step, action, TurnRefusal::TurnOver).await;
        };
        for rule in reason.rules() {
            step.tx.record_rule_use(rule, step.now).await?;
        }
        if self.project.kind() != WorkspaceKind::Checkout {
            taint::record(step, action, tainted).await?;
        }
        step.record(
            self.entry(AuditEvent::ActionAllowed, action, ActionReason::Allowed(reason.clone()))
                .under(reason.rules().first()),
        )
        .await?;
        Ok(GateOutcome::Allowed(id))
    }

    /// Records that policy refuses a call.
    async fn refuse_by_policy(&self, step: &mut Step, action: &Action, reason: &DenyReason) -> Result<GateOutcome> {
        if let Some(rule) = reason.rule() {
            step.tx.record_rule_use(rule, step.now).await?;
        }
        let summary = reason.summary();
        step.record(
            self.entry(AuditEvent::ActionRefused, action, ActionReason::Refused(reason.clone())).under(reason.rule()),
        )
        .await?;
        Ok(GateOutcome::Refused { to_agent: Refusal(reason.to_string()), to_requester: Refusal(summary) })
    }

    /// Records that a call is refused because of something earlier in this turn, such as a denied card.
    pub(super) async fn refuse(&self, step: &mut Step, action: &Action, why: TurnRefusal) -> Result<GateOutcome> {
        step.record(self.entry(AuditEvent::ActionRefused, action, ActionReason::RefusedByTurn(why))).await?;
        let why = wording::reason::turn_refusal(why);
        Ok(GateOutcome::Refused { to_agent: Refusal(why.clone()), to_requester: Refusal(why) })
    }

    pub(super) fn entry(&self, event: AuditEvent, action: &Action, reason: ActionReason) -> AuditEntry {
        AuditEntry::new(event, AuditReason::Action { tool: action.tool.clone(), reason })
            .on(&self.request)
            .of(action.digest())
    }
}

async fn tainted_remotes(step: &mut Step, action: &Action) -> Result<Vec<String>> {
    let is_relevant = matches!(action.kind, ActionKind::Shell { .. } | ActionKind::Edit { .. });
    if is_relevant { taint::remotes(step).await } else { Ok(Vec::new()) }
}
