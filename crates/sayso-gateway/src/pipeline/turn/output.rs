//! Vets and sends a turn's proposals and files. Both wait for the turn's end.

use sayso_core::approval::CardKind;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason, PublishFailure};
use sayso_core::forge::repository::Push;
use sayso_core::guard::{self, Guard};
use sayso_core::judge::Objection;
use sayso_core::policy::proposal::{self, HoldReason, Verdict};
use sayso_core::proposal::{BranchName, BranchUpdate, Concern, PullRequestText};
use sayso_core::request::Request;
use sayso_store::{BranchOwner, ProposalContent, ProposalState, ProposalTarget, Result, StoredProposal};

use super::gate::TurnGate;
use crate::files::{self, OutgoingFile, Recipient};
use crate::step::{Step, return_address};
use crate::{cards, proposals, vet, wording};

/// A finished turn's output, with the vet's verdict on each piece.
#[derive(Default)]
pub(super) struct Output {
    proposals: Vec<Vetted>,
    files: Vec<(OutgoingFile, Option<Objection>)>,
    /// What a turn that did not finish had pushed.
    discarded: Vec<BranchName>,
}

struct Vetted {
    target: ProposalTarget,
    content: ProposalContent,
    pack: Vec<u8>,
    objection: Option<Objection>,
}

impl Output {
    /// Makes the output of a turn that was stopped or failed, which is only word of what it had pushed.
    pub(super) fn discard(pushes: &[Push]) -> Self {
        Self { discarded: pushes.iter().map(|push| push.proposal.branch.clone()).collect(), ..Self::default() }
    }

    /// Gathers and vets the output of a turn that finished or was parked. It may wait for the judge, so call it outside any step.
    pub(super) async fn vet(gate: &TurnGate, pushes: &[Push]) -> Result<Self> {
        let (services, request, requested) = (&gate.turns.services, &gate.request, &gate.requested);
        let (agent, mut output) = (gate.project.agent(), Self::default());
        let queued = requested.files.lock().clone();
        for file in queued {
            let objection = vet::of_output(services, agent, request, &request.input.origin, &file.words()).await?;
            output.files.push((file, objection));
        }
        let Some(repository) = gate.project.repository() else { return Ok(output) };
        let is_replaced = |earlier: &Push| pushes.iter().any(|push| push.proposal.branch == earlier.proposal.branch);
        let earlier = requested.earlier.lock().clone().filter(|earlier| !is_replaced(earlier));
        for Push { proposal: facts, pack } in earlier.into_iter().chain(pushes.iter().cloned()) {
            let asked = requested.pull_requests.lock().get(&facts.branch).cloned();
            let pull_request = match asked {
                Some(text) => Some(text),
                None => waiting_words(gate, &facts.branch).await?,
            };
            let words = pull_request.iter().flat_map(|text| [text.title.as_str(), text.body.as_str()]);
            let words: Vec<_> = words.chain(facts.commits.iter().map(|commit| commit.message.as_str())).collect();
            let words = words.join("\n\n");
            // The forge has other readers than the chat, so not even an owner's bypass counts here.
            let objection = match guard::on_reply(&words, &[]) {
                guards if guards.is_empty() => {
                    vet::of_output(services, agent, request, &request.input.origin, &words).await?
                }
                guards => Some(Objection::Guards(guards)),
            };
            let target = ProposalTarget {
                repository: repository.address(),
                branch: facts.branch.clone(),
                base: facts.base.clone(),
                tip: facts.tip.clone(),
                owner: if facts.update == BranchUpdate::ExtendsOthers {
                    BranchOwner::SomeoneElse
                } else {
                    BranchOwner::Conversation
                },
            };
            output.proposals.push(Vetted { target, content: ProposalContent { facts, pull_request }, pack, objection });
        }
        Ok(output)
    }

    /// Sends the files and raises the proposals, in the step that ends the turn.
    pub(super) async fn commit(&self, step: &mut Step, request: &Request) -> Result<()> {
        for (file, objection) in &self.files {
            let input = &request.input;
            let recipient = Recipient {
                account: input.origin.account(),
                name: input.user_message.speaker.clone(),
                to: return_address(input),
            };
            if let Some(holding) = files::deliver(step, request, &recipient, file, objection.as_ref()).await? {
                step.tell_requester(request, holding).await?;
            }
        }
        for vetted in &self.proposals {
            propose(step, request, vetted).await?;
        }
        if !self.discarded.is_empty() {
            proposals::tell(step, request, wording::proposal::not_proposed(&self.discarded)).await?;
        }
        Ok(())
    }

    /// Tells the turn that goes on after a parked one what it need not send or push again, if there is anything.
    pub(super) fn notice(&self) -> Option<String> {
        let files = self.files.iter().map(|(file, _)| file.name.as_str());
        let names: Vec<_> = files.chain(self.proposals.iter().map(|vetted| vetted.target.branch.as_str())).collect();
        (!names.is_empty()).then(|| wording::workspace::already_handed_on(&names))
    }

    /// Turns this into the output of a turn that was stopped while it was being vetted.
    pub(super) fn discarded(&self) -> Self {
        let vetted = self.proposals.iter().map(|vetted| vetted.target.branch.clone());
        Self { discarded: vetted.chain(self.discarded.iter().cloned()).collect(), ..Self::default() }
    }
}

/// Returns the pull request's words from the card that a new push to this branch is about to replace.
async fn waiting_words(gate: &TurnGate, branch: &BranchName) -> Result<Option<PullRequestText>> {
    let mut step = gate.turns.services.read().await;
    let earlier = step
        .tx
        .proposals_of(&gate.request.conversation())
        .await?
        .into_iter()
        .find(|stored| stored.target.branch == *branch);
    let Some(waiting) = earlier.filter(|stored| stored.state == ProposalState::Proposed) else { return Ok(None) };
    Ok(step.tx.proposal_content(waiting.id).await?.and_then(|content| content.pull_request))
}

async fn propose(
    step: &mut Step,
    request: &Request,
    Vetted { target, content, pack, objection }: &Vetted,
) -> Result<()> {
    for earlier in step.tx.proposals_of(&request.conversation()).await? {
        if earlier.state == ProposalState::Proposed && earlier.target.branch == target.branch {
            withdraw(step, &earlier).await?;
        }
    }
    let speaker = step.speaker(&request.input.origin).await?;
    let verdict =
        proposal::decide(&content.facts, objection.as_ref(), &speaker, &step.rules_for(&speaker).await?, step.now);
    match verdict {
        Verdict::Refuse(reason) => {
            let (rule, why) = (reason.rule().cloned(), PublishFailure::Prohibited(reason));
            let words = wording::proposal::not_published(&target.branch, &why, None);
            step.record(
                AuditEntry::new(AuditEvent::ProposalRefused, AuditReason::NotPublished(why))
                    .on(request)
                    .under(rule.as_ref()),
            )
            .await?;
            proposals::tell(step, request, words).await
        }
        Verdict::Allow(rule) => {
            let stored = step.tx.add_proposal(request.id, target, content, pack.clone(), step.now).await?;
            step.tx.record_rule_use(&rule, step.now).await?;
            let entry =
                proposals::entry(AuditEvent::ProposalAllowed, AuditReason::Proposal(stored.id), &stored, request);
            step.record(entry.under(Some(&rule))).await?;
            proposals::approve(step, stored).await
        }
        Verdict::Hold(reason) => {
            let stored = step.tx.add_proposal(request.id, target, content, pack.clone(), step.now).await?;
            hold(step, request, stored, content, reason, objection.as_ref()).await
        }
    }
}

async fn withdraw(step: &mut Step, earlier: &StoredProposal) -> Result<()> {
    for card in step.tx.open_cards_for(earlier.request).await? {
        if matches!(card.kind, CardKind::Proposal { proposal, .. } if proposal == earlier.id) {
            cards::withdraw(step, &card, &CancelReason::PushedAgain).await?;
        }
    }
    Ok(())
}

async fn hold(
    step: &mut Step,
    request: &Request,
    stored: StoredProposal,
    content: &ProposalContent,
    reason: HoldReason,
    objection: Option<&Objection>,
) -> Result<()> {
    let mut guards = objection.map(|objection| objection.guards().to_vec()).unwrap_or_default();
    let holds_secret = content.facts.concerns.iter().any(|concern| matches!(concern, Concern::Secret { .. }));
    guards.extend(Some(Guard::OutboundSecret).filter(|guard| holds_secret && !guards.contains(guard)));
    let always_asks = reason.always_asks();
    let body = wording::card::proposal(request, content, &reason);
    step.record(proposals::entry(AuditEvent::ProposalHeld, AuditReason::ProposalHeld(reason), &stored, request))
        .await?;
    let kind = CardKind::Proposal { request: request.id, proposal: stored.id, guards, always_asks };
    cards::raise_for(step, request, kind, body, wording::proposal::holding(&stored.target.branch)).await
}
