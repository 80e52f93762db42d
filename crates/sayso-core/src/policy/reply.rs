//! The vet: decides whether the agent's reply is posted. It never refuses one, but only holds it on a card.

use std::convert::Infallible;

use super::JudgeState;
use super::judged::worded_rules;
use crate::guard;
use crate::judge::{JudgeVerdict, Objection};
use crate::origin::Audience;
use crate::role::Speaker;
use crate::rule::{Effect, Rule};
use crate::time::Timestamp;

/// The facts that the vet decides on.
#[derive(Clone, Copy, Debug)]
pub struct PolicyInput<'a> {
    pub speaker: &'a Speaker,
    pub reply: &'a str,
    /// The agent's system prompt, which a reply must not repeat.
    pub instructions: &'a str,
    /// Any rules at all. Those that don't bind the speaker are ignored.
    pub rules: &'a [Rule],
    pub judge_state: &'a JudgeState,
    pub now: Timestamp,
}

/// The outcome of the vet.
pub type Verdict = super::Verdict<(), Infallible, Objection>;

/// Checks a reply against the guards and then, for a guarded speaker, against the judge's answer.
///
/// Any objection of the judge's holds the reply. It needs no citation, since a card takes nothing away.
pub fn decide(PolicyInput { speaker, reply, instructions, rules, judge_state, now }: PolicyInput<'_>) -> Verdict {
    let worded = worded_rules(rules, speaker, now);
    let confidential: Vec<_> = worded.iter().map(|rule| rule.words.as_str()).chain([instructions]).collect();
    let mut guards = guard::on_reply(reply, &confidential);
    // In a shared chat the speaker's bypass does not count, because others read the reply too.
    guards.retain(|guard| speaker.origin.audience() == Audience::Shared || !speaker.rights.bypasses(*guard));
    if !guards.is_empty() {
        return Verdict::Hold(Objection::Guards(guards));
    }
    match judge_state {
        _ if !speaker.rights.is_guarded() => Verdict::Allow(()),
        JudgeState::NotAsked => Verdict::Consult(worded),
        JudgeState::Answered(Err(error)) => Verdict::Hold(Objection::JudgeFailed(error.clone())),
        JudgeState::Answered(Ok(opinion)) if opinion.verdict != JudgeVerdict::Allow => {
            Verdict::Hold(Objection::Judge { reason: opinion.reason.clone() })
        }
        JudgeState::Answered(Ok(_)) | JudgeState::NoJudge => Verdict::Allow(()),
    }
}

/// Says whether a turn's progress may be shown while it runs.
///
/// The judge reads no progress, so none is shown to a speaker who is bound by a prohibition that only it can apply.
pub fn may_show_progress(input: PolicyInput<'_>) -> bool {
    let worded = worded_rules(input.rules, input.speaker, input.now);
    worded.iter().all(|rule| rule.effect == Effect::Allow)
        && matches!(decide(PolicyInput { judge_state: &JudgeState::NoJudge, ..input }), Verdict::Allow(()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::Guard;
    use crate::judge::{JudgeError, Opinion};
    use crate::origin::SessionOrigin;
    use crate::role::{Roles, StoredProfile};
    use crate::testing::{noon, speaker};

    fn vet(speaker: &Speaker, reply: &str, judge_state: &JudgeState) -> Verdict {
        decide(PolicyInput { speaker, reply, instructions: "", rules: &[], judge_state, now: noon() })
    }

    #[test]
    fn a_credential_is_held_unless_only_a_speaker_with_the_bypass_reads_it() {
        let (reply, judge) = ("password = q8Zr2Lx9Kd41", &JudgeState::NoJudge);
        let held = vet(&speaker("owner"), reply, judge);
        assert!(matches!(held, Verdict::Hold(objection) if objection.guards() == [Guard::OutboundSecret]));
        let alone = Roles::default().speaker(SessionOrigin::Tui, StoredProfile::default());
        assert!(matches!(vet(&alone, reply, judge), Verdict::Allow(())));
    }

    #[test]
    fn the_judge_reads_only_replies_to_guarded_people_and_any_doubt_holds_one() {
        let answered = |verdict| JudgeState::Answered(Ok(Opinion { verdict, rule: None, reason: String::new() }));
        let member = |judge_state| vet(&speaker("member"), "hello", &judge_state);
        assert!(matches!(vet(&speaker("owner"), "hello", &JudgeState::NotAsked), Verdict::Allow(())));
        assert!(matches!(member(JudgeState::NotAsked), Verdict::Consult(_)));
        assert!(matches!(member(answered(JudgeVerdict::Allow)), Verdict::Allow(())));
        let failed = JudgeState::Answered(Err(JudgeError("late".into())));
        for judge_state in [answered(JudgeVerdict::Ask), answered(JudgeVerdict::Deny), failed] {
            assert!(matches!(member(judge_state), Verdict::Hold(_)));
        }
    }
}
