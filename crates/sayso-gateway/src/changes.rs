//! Making a change to policy. Whoever calls this has checked that the author may.

pub(crate) mod review;

use sayso_core::guardrails::{Change, NewRule};
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_core::role::{GUEST, Speaker};
use sayso_core::rule::{Effect, Rule, Scope, Subject};
use sayso_core::triage::Bar;
use sayso_store::{Entry, Event, Note, Result};

use crate::step::Step;
use crate::wording::{self, policy};
use crate::{cards, jobs, triage};

/// Says what was done, or in the inner error why nothing was.
pub(crate) async fn apply(step: &mut Step, change: &Change, author: &Account) -> Result<Result<Text, Text>> {
    let meaning = match review::meaning(step, change).await? {
        Ok(meaning) => meaning,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let event = |event| Entry::new(event, "").by(author);
    let about =
        |kind, account, detail: &dyn ToString| Entry { detail: detail.to_string(), ..event(kind).about(account) };
    let (changed, entry) = match change {
        Change::Rule(rule) => return Box::pin(make_rule(step, rule, author, meaning)).await.map(Ok),
        Change::Revoke(id) => {
            let rule = step.tx.rule(id, step.now).await?;
            let entry = rule
                .as_ref()
                .map_or_else(|| event(Event::RuleRevoked), |rule| rule_entry(Event::RuleRevoked, rule).by(author));
            (step.tx.revoke(id).await?, entry)
        }
        Change::Pause => (step.tx.set_note(Note::Paused, "").await?, event(Event::Paused)),
        Change::Resume => (step.tx.clear_note(Note::Paused).await?, event(Event::Resumed)),
        Change::Admit { account, role } => {
            step.tx.set_role(account, Some(role).filter(|role| role.as_str() != GUEST)).await?;
            (true, about(Event::RoleGiven, account, role))
        }
        Change::AdmitChat { chat, role } => {
            step.tx.set_chat_role(chat, Some(role).filter(|role| role.as_str() != GUEST)).await?;
            (true, Entry { chat: Some(chat.clone()), detail: role.to_string(), ..event(Event::RoleGiven) })
        }
        Change::Block(account) => (step.tx.block(account).await?, event(Event::Blocked).about(account)),
        Change::Unblock(account) => (step.tx.unblock(account).await?, event(Event::Unblocked).about(account)),
        Change::Join { group, account } => {
            (step.tx.join(group, account).await?, about(Event::GroupJoined, account, group))
        }
        Change::Leave { group, account } => {
            (step.tx.leave(group, account).await?, about(Event::GroupLeft, account, group))
        }
        Change::Link(first, second) => {
            (step.tx.link(first, second).await?, about(Event::Linked, second, &format!("with {first}")))
        }
        Change::Unlink(account) => (step.tx.unlink(account).await?, event(Event::Unlinked).about(account)),
    };
    if !changed {
        return Ok(Err(policy::no_change(change)));
    }
    step.record(entry).await?;
    let more = Box::pin(follow_through(step, change, author)).await?;
    Ok(Ok(policy::done(meaning).then(more)))
}

async fn make_rule(step: &mut Step, new: &NewRule, author: &Account, meaning: Text) -> Result<Text> {
    if let Scope::Person(account) = &new.scope {
        step.tx.enrol(account).await?;
    }
    let expiry = new.expiry(step.now, step.settings.approvals.grant_ttl);
    let rule = step.tx.put_rule(new, author, step.now, expiry).await?;
    step.record(rule_entry(Event::RuleMade, &rule).by(author)).await?;
    if (rule.effect, &rule.subject) == (Effect::Deny, &Subject::Anything) {
        let now = step.now;
        stop_turns(step, &Bar::Rule(rule.id.clone()), author, |speaker| rule.binds(speaker, now)).await?;
    }
    Ok(policy::rule_made(&rule, meaning, step.now))
}

pub(crate) fn rule_entry(event: Event, rule: &Rule) -> Entry {
    let entry = Entry::new(event, wording::reason::rule(rule)).under(Some(&rule.id)).of(rule.subject.identity());
    match &rule.scope {
        Scope::Person(account) => entry.about(account),
        Scope::Chat(chat) => Entry { chat: Some(chat.clone()), ..entry },
        Scope::Everyone | Scope::Group(_) => entry,
    }
}

/// Ends the work that a change has taken the ground from, and returns anything more to say.
async fn follow_through(step: &mut Step, change: &Change, author: &Account) -> Result<Text> {
    match change {
        Change::Block(account) | Change::Link(account, _) | Change::Admit { account, .. } => {
            cancel_if_shut_out(step, account, author).await?
        }
        Change::Pause => stop_turns(step, &Bar::Paused, author, |speaker| speaker.rights.is_guarded()).await?,
        _ => {}
    }
    Ok(match change {
        Change::Admit { account, role } => {
            policy::admitted(account, &step.approver(account.clone()).await?.rights, role)
        }
        Change::AdmitChat { role, .. } => policy::chat_admitted(&step.settings.roles.rights_of(role.as_str())),
        _ => Text::default(),
    })
}

/// Ends the turns, running or next in line, of those who are now barred. Cards that wait are left to their approvers.
async fn stop_turns(step: &mut Step, bar: &Bar, author: &Account, is_barred: impl Fn(&Speaker) -> bool) -> Result<()> {
    for request in step.tx.queued_requests().await? {
        let entry = Entry::new(Event::RequestStopped, wording::reason::bar(bar)).under(bar.rule()).by(author);
        if is_barred(&step.speaker(&request.ask.origin).await?)
            && triage::end(step, &request, entry).await?
            && let Some(words) = wording::requester::refused(bar)
        {
            step.tell_requester(&request, words).await?;
        }
    }
    Ok(())
}

/// Cancels the cards, turns and jobs of someone who is no longer admitted where they made them.
async fn cancel_if_shut_out(step: &mut Step, account: &Account, author: &Account) -> Result<()> {
    const WHY: &str = "its requester was shut out";
    for request in step.tx.open_requests_of(account).await? {
        if !step.speaker(&request.ask.origin).await?.rights.is_admitted() {
            triage::end(step, &request, Entry::new(Event::RequestStopped, WHY).by(author)).await?;
        }
    }
    for job in step.tx.jobs_of(account).await? {
        if !step.speaker(&job.plan.stamp.maker).await?.rights.is_admitted() {
            jobs::remove(step, &job, Some(author), "its maker was shut out").await?;
        }
    }
    if step.tx.dossier(account, None).await?.standing.blocked {
        for card in step.tx.open_cards_of(account).await?.into_iter().filter(|card| card.matter.request().is_none()) {
            cards::withdraw(step, card, WHY).await?;
        }
    }
    Ok(())
}
