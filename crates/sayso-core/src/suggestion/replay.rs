//! Puts past cards to the policy functions again, under other rules.

use std::collections::BTreeSet;

use super::{Case, Entry, History, Ruling, Suggestion};
use crate::guardrails::NewRule;
use crate::id::{RequestId, RuleId};
use crate::inbound::Content;
use crate::judge::{JudgeVerdict, Opinion};
use crate::origin::SessionOrigin;
use crate::policy::action::{self, CallFacts, ContextTrust};
use crate::policy::exit::{self, Exit};
use crate::policy::{JudgeState, Verdict, request};
use crate::role::{MEMBER, OWNER, Roles, Speaker, StoredProfile};
use crate::rule::{Effect, Rule, Subject};

/// The id of a proposed rule during its replay. No stored rule has it, and it sorts before them all.
const PROPOSED: &str = "!proposed";

/// What would become of a past card's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Allowed,
    Card,
    Refused,
}

impl History {
    /// Returns whether a rule would let through anything that was denied.
    ///
    /// The rule is tried alone, on someone who is admitted. A block or a prohibition that stops the work today may be
    /// lifted while the rule still lives.
    pub fn covers_denial(&self, rule: &NewRule, cleared: &BTreeSet<RequestId>) -> bool {
        self.denials_under(rule).any(|entry| !cleared.contains(&entry.decision.request))
    }

    /// Returns the denials that a rule would let through, if the judge found that its words cover them.
    pub(super) fn denials_under(&self, rule: &NewRule) -> impl Iterator<Item = &Entry> + use<'_> {
        let (rules, roles) = ([self.proposed(rule)], Roles::default());
        self.entries.iter().filter(|entry| entry.decision.ruling == Ruling::Denied).filter(move |entry| {
            // A member's request needs a rule, and an owner lacks no permission that a call may need.
            let role = if entry.decision.case == Case::Request { MEMBER } else { OWNER };
            let speaker = Speaker { rights: roles.rights_of(role), is_outside_project: false, ..entry.speaker.clone() };
            let under = |rules| self.replay(&entry.decision.case, &speaker, rules, &judge_allows(), &roles);
            under(&rules) == Outcome::Allowed && under(&[]) != Outcome::Allowed
        })
    }

    /// Returns the approvals that would be cards again under today's rules, newest first.
    pub(super) fn recurring_approvals(&self) -> Vec<&Entry> {
        let (rules, roles) = (self.standing_rules(), Roles::default());
        let judge = if self.has_judge { judge_allows() } else { JudgeState::NoJudge };
        let recurs = |entry: &&Entry| {
            entry.decision.ruling == Ruling::Approved
                && self.replay(&entry.decision.case, &entry.speaker, &rules, &judge, &roles) == Outcome::Card
                && !self.predates_worded_grant(entry)
        };
        self.entries.iter().filter(recurs).collect()
    }

    /// Replays approvals with a rule added to today's, and counts those that it lets through.
    pub(super) fn replayed(&self, rule: NewRule, approvals: &[&Entry], cleared: BTreeSet<RequestId>) -> Suggestion {
        let (mut rules, roles) = (self.standing_rules(), Roles::default());
        rules.push(self.proposed(&rule));
        let judge = if self.has_judge { judge_allows() } else { JudgeState::NoJudge };
        let is_spared = |entry: &&&Entry| {
            self.replay(&entry.decision.case, &entry.speaker, &rules, &judge, &roles) == Outcome::Allowed
        };
        let spared: Vec<_> = approvals.iter().filter(is_spared).map(|entry| &entry.decision).collect();
        let people = spared.iter().map(|decision| decision.origin.account()).collect::<BTreeSet<_>>().len();
        Suggestion { rule, spared: spared.len(), people, latest: spared.first().map(|it| it.request), cleared }
    }

    /// Returns whether a request was approved before a grant in words was made for it. The judge may cover it now.
    fn predates_worded_grant(&self, entry: &Entry) -> bool {
        self.worded_grants(entry).any(|rule| entry.decision.decided_at <= rule.made_at)
    }

    /// Returns the grants in words against which the judge would read a past request today.
    pub(super) fn worded_grants(&self, entry: &Entry) -> impl Iterator<Item = &Rule> {
        let is_judged = self.has_judge && entry.decision.case == Case::Request;
        self.rules.iter().filter(move |rule| {
            is_judged
                && matches!((rule.effect, &rule.subject), (Effect::Allow, Subject::Words(_)))
                && rule.binds(&entry.speaker, self.now)
        })
    }

    /// Returns today's rules without task grants, which end within the hour, and without those about one exact text.
    /// With a judge, prohibitions in words are left out too: it is taken to object to nothing that was approved.
    fn standing_rules(&self) -> Vec<Rule> {
        let stands = |rule: &&Rule| match rule.subject {
            Subject::FollowUps(_) | Subject::Task(_) | Subject::Request(_) | Subject::Action(_) => false,
            Subject::Words(_) => rule.effect == Effect::Allow || !self.has_judge,
            _ => true,
        };
        self.rules.iter().filter(stands).cloned().collect()
    }

    fn proposed(&self, rule: &NewRule) -> Rule {
        Rule {
            id: RuleId::new(PROPOSED),
            effect: rule.effect,
            scope: rule.scope.clone(),
            subject: rule.subject.clone(),
            project: rule.project.clone(),
            author: SessionOrigin::Tui.account(),
            made_at: self.now,
            expires_at: None,
            last_used_at: None,
        }
    }

    /// Asks the policy function that decides such a case. A pause is ignored, as it ends.
    fn replay(
        &self,
        case: &Case,
        speaker: &Speaker,
        rules: &[Rule],
        judge_state: &JudgeState,
        roles: &Roles,
    ) -> Outcome {
        let speaker =
            &Speaker { profile: StoredProfile { paused: false, ..speaker.profile.clone() }, ..speaker.clone() };
        let (listed_hosts, now) = (self.listed_hosts.as_slice(), self.now);
        let through = |exit| {
            outcome(exit::decide(exit::PolicyInput { speaker, exit, rules, listed_hosts, is_approved: false, now }))
        };
        match case {
            Case::Request => {
                let content = &Content::default();
                outcome(request::decide(request::PolicyInput {
                    speaker,
                    content,
                    rules,
                    turn_grant: false,
                    judge_state,
                    now,
                }))
            }
            Case::Host(host, access) => through(Exit::Host(host, *access)),
            Case::Push => through(Exit::Push),
            Case::Call(action) => outcome(action::decide(action::PolicyInput {
                speaker,
                action,
                rules,
                roles,
                judge_state,
                // The call was on a card, so it was checked whoever made it.
                trust: ContextTrust::ThirdParty,
                approval: None,
                tainted_remotes: &[],
                listed_hosts,
                ran_before: false,
                reach: None,
                facts: &CallFacts::unremarkable(),
                now,
            })),
        }
    }
}

/// Returns the answer of a judge that has no objection, and cites the proposed rule.
fn judge_allows() -> JudgeState {
    let rule = Some(RuleId::new(PROPOSED));
    JudgeState::Answered(Ok(Opinion { verdict: JudgeVerdict::Allow, rule, reason: String::new() }))
}

fn outcome<A, D, H>(verdict: Verdict<A, D, H>) -> Outcome {
    match verdict {
        Verdict::Allow(_) => Outcome::Allowed,
        Verdict::Refuse(_) => Outcome::Refused,
        Verdict::Hold(_) | Verdict::Consult(_) => Outcome::Card,
    }
}
