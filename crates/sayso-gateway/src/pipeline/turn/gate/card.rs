//! Puts a tool call on a card, and waits for the decision.

use std::time::Duration;

use futures_util::future::OptionFuture;
use sayso_core::action::{Action, ActionKind, ScheduleChange};
use sayso_core::approval::{CardKind, Offer};
use sayso_core::audit::{ActionReason, AuditEvent, TurnRefusal};
use sayso_core::guard::Guard;
use sayso_core::id::JobId;
use sayso_core::policy::action::{Detail, HoldReason, PushedRevision};
use sayso_core::request::{Request, RequestState};
use sayso_core::role::Speaker;
use sayso_core::rule::{Exact, Subject};
use sayso_core::time::after;
use sayso_core::workspace::WorkspaceKind;
use sayso_store::{ActionState, Lift, Queries, Result};
use serde_json::Value;

use super::{GateOutcome, TurnGate};
use crate::policy::limits;
use crate::runtime::WaitEnd;
use crate::step::Step;
use crate::wording::card::ActionContext;
use crate::{cards, requests, wording};

const PARK_AFTER: Duration = Duration::from_mins(5);
/// How long a push's card waits for the list of its commits.
const LISTING_TIME: Duration = Duration::from_secs(10);
/// How many of a turn's cards may be denied or expire before it gets no more. An agent may keep rewording a denied
/// call.
const DENIALS_PER_TURN: u32 = 3;

/// What a turn waits on a card for.
#[derive(Clone, Copy)]
pub(super) enum Awaited<'a> {
    Call(&'a Action),
    /// The lifting of the speaker's daily limit.
    Lift,
}

impl TurnGate {
    /// Raises a card for a call, or refuses the call if a limit on cards has been reached.
    pub(super) async fn hold(
        &self,
        step: &mut Step,
        speaker: &Speaker,
        action: &Action,
        reason: &HoldReason,
    ) -> Result<GateOutcome> {
        let request = &self.request;
        let unapproved = step.tx.count_actions(request.id, ActionState::Denied).await?
            + step.tx.count_actions(request.id, ActionState::Expired).await?;
        if unapproved >= DENIALS_PER_TURN {
            return self.refuse(step, action, TurnRefusal::TooManyDenials).await;
        }
        if let Some(limit) = limits::exceeded_by_card(step, speaker).await? {
            return self.refuse(step, action, TurnRefusal::Limit(limit)).await;
        }
        if step.tx.move_action(request.id, action, ActionState::Granted, ActionState::Asked).await?.is_none() {
            step.tx.add_action(request.id, action, ActionState::Asked).await?;
        }
        step.record(self.entry(AuditEvent::ActionHeld, action, ActionReason::Held(reason.clone()))).await?;

        let shown = step.settings.secrets.hide(wording::card::action_in_brief(action));
        // The very same edit, job or subagent is not asked for again, so a grant of exactly this would spare no card.
        let recurs =
            !matches!(action.kind, ActionKind::Edit { .. } | ActionKind::Schedule(_) | ActionKind::Subagent(_));
        let exact = (reason.may_stand && recurs).then(|| Subject::Action(Exact::new(action.digest(), &shown)));
        let has_subject = reason.may_stand && (exact.is_some() || reason.suggestion.is_some());
        let offer = Offer {
            scopes: if has_subject { cards::scopes_on_offer(speaker) } else { Vec::new() },
            similar: reason.suggestion.clone(),
            task: reason.fits_task.then(|| Subject::Task(speaker.origin.conversation())),
            exact,
        };
        let kind = CardKind::Action {
            request: request.id,
            action: Box::new(action.clone()),
            guards: reason.guards().collect(),
            offer,
        };
        let body = wording::card::action(request, action, reason, &self.card_context(step, action, reason).await?);
        cards::raise_for(step, request, kind, body, wording::requester::holding_action(action))
            .await
            .map(|()| GateOutcome::Held)
    }

    /// Lists the commits that a `git push` in a folder would send, if git can tell. Call it outside any step.
    pub(super) async fn commits_pushed_by(&self, action: &Action) -> Option<Detail> {
        let workspace = self.workspace().filter(|_| self.project.kind() == WorkspaceKind::Folder)?;
        let PushedRevision { remote, revision } = PushedRevision::of(action)?;
        let listing = workspace.unpushed_commits(action.folder.to_str()?, &remote, &revision);
        let commits = tokio::time::timeout(LISTING_TIME, listing).await.ok()?.ok()?;
        (!commits.is_empty()).then_some(Detail::Commits(commits))
    }

    /// Looks up what a call's card refers to.
    async fn card_context(&self, step: &mut Step, action: &Action, reason: &HoldReason) -> Result<ActionContext<'_>> {
        let job = match (&action.kind, action.arguments.get("id").and_then(Value::as_str)) {
            (ActionKind::Schedule(change), Some(id)) if *change != ScheduleChange::Add => {
                step.tx.job(&JobId::new(id)).await?
            }
            _ => None,
        };
        let near_rule = match &reason.near_miss {
            Some(miss) => step.tx.rule(&miss.rule, step.now).await?,
            None => None,
        };
        let near_pattern =
            near_rule.and_then(|rule| if let Subject::Run(pattern) = rule.subject { Some(pattern) } else { None });
        Ok(ActionContext {
            workspace: &self.project.layout().workspace,
            zone: &self.zone,
            job,
            near_pattern,
            now: step.now,
        })
    }

    /// Returns once the card has ended, or the request is parked.
    pub(super) async fn await_card(&self, awaited: Awaited<'_>) -> Result<()> {
        let Self { turns, request, worker, .. } = self;
        let deadline = after(turns.services.clock.now(), PARK_AFTER);
        let is_waiting = async |tx: &mut Queries| -> Result<bool> {
            let is_open = match awaited {
                Awaited::Call(action) => tx.action_states(request.id, action).await?.contains(&ActionState::Asked),
                Awaited::Lift => tx.lift_of(request.id).await? == Some(Lift::Awaited),
            };
            Ok(is_open && tx.request_state(request.id).await? == RequestState::Queued)
        };
        loop {
            let mut wakes = worker.subscribe();
            if !is_waiting(&mut turns.services.read().await.tx).await? {
                return Ok(());
            }
            let time_to_park = async {
                tokio::select! {
                    () = turns.services.clock.sleep_until(deadline) => {}
                    () = turns.slots.demanded() => {}
                    Some(()) = OptionFuture::from(self.workspace().map(|workspace| workspace.wanted())) => {}
                    () = turns.file_memory.demanded(), if self.holds_files => {}
                }
            };
            if worker.idle(&mut wakes, time_to_park).await == WaitEnd::Deadline {
                let mut step = turns.services.write().await?;
                if !is_waiting(&mut step.tx).await? {
                    return Ok(());
                }
                requests::park(&mut step, request).await?;
                step.commit().await?;
                self.parked.notify_one();
                // `run_turn` drops this future when it sees `parked`. Returning would look like a refusal to the agent.
                return std::future::pending().await;
            }
        }
    }
}

/// Returns the guards that were named on the approved cards for this call.
pub(super) async fn guards_shown(step: &mut Step, request: &Request, call: &Action) -> Result<Vec<Guard>> {
    let digest = call.digest();
    let guards = step.tx.approved_cards_for(request.id).await?.into_iter().flat_map(|card| match card.kind {
        CardKind::Action { action, guards, .. } if action.digest() == digest => guards,
        _ => Vec::new(),
    });
    Ok(guards.collect())
}
