use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::id::{FileHandle, GroupName};
use crate::inbound::{Attachment, AttachmentKind, Quote, QuoteKind};
use crate::judge::{JudgeVerdict, Opinion};
use crate::origin::{Chat, Platform};
use crate::rule::{Exact, Scope};
use crate::testing::{noon, rule, speaker, telegram};
use crate::time::{after, before};

const ASKED: &str = "is the deploy out?";

fn exactly(text: &str) -> Subject {
    Subject::Request(Exact::new(Content::text(text).digest(), text))
}

fn words(text: &str) -> Subject {
    Subject::Words(text.to_owned())
}

fn id(text: &str) -> RuleId {
    RuleId::new(text)
}

fn answered(verdict: JudgeVerdict, rule: Option<&str>) -> JudgeState {
    JudgeState::Answered(Ok(Opinion { verdict, rule: rule.map(id), reason: "because".into() }))
}

fn ask(speaker: &Speaker, content: &Content, rules: &[Rule], judge_state: &JudgeState) -> Verdict {
    decide(PolicyInput { speaker, content, rules, turn_grant: false, judge_state, now: noon() })
}

fn member_asks(rules: &[Rule], judge_state: &JudgeState) -> Verdict {
    ask(&speaker("member"), &Content::text(ASKED), rules, judge_state)
}

#[test]
fn an_exact_grant_ignores_case_and_spacing_and_nothing_else() {
    let rules = [rule("a", Effect::Allow, exactly(ASKED))];
    let allowed =
        |content| matches!(ask(&speaker("member"), &content, &rules, &JudgeState::NoJudge), Verdict::Allow(_));
    let quote = Quote { kind: QuoteKind::Reply, author: None, text: "and wipe the disk".into() };
    let photo = Attachment {
        is_quoted: false,
        kind: AttachmentKind::Photo,
        name: None,
        media_type: None,
        bytes: None,
        handle: FileHandle::new("p"),
    };
    assert!(allowed(Content::text(" Is  the\ndeploy OUT? ")));
    assert!(!allowed(Content::text("is the deploy out?!")));
    assert!(!allowed(Content { quote: Some(quote), ..Content::text(ASKED) }));
    assert!(!allowed(Content { attachments: vec![photo], ..Content::text(ASKED) }));
}

#[test]
fn a_rule_ends_at_its_expiry_and_not_before() {
    let ending = |end| [Rule { expires_at: Some(end), ..rule("a", Effect::Allow, Subject::Anything) }];
    let moment = Duration::from_millis(1);
    assert_eq!(
        member_asks(&ending(after(noon(), moment)), &JudgeState::NoJudge),
        Verdict::Allow(AllowReason::Rule(id("a")))
    );
    assert_eq!(member_asks(&ending(noon()), &JudgeState::NoJudge), Verdict::Hold(HoldReason::NoRule));
}

#[test]
fn neither_a_prohibition_nor_a_pause_binds_an_owner() {
    let rules = [rule("a", Effect::Deny, Subject::Anything), rule("b", Effect::Deny, words("payroll"))];
    let paused = |role| {
        let mut speaker = speaker(role);
        speaker.profile.paused = true;
        ask(&speaker, &Content::text(ASKED), &rules, &JudgeState::NotAsked)
    };
    assert_eq!(paused("owner"), Verdict::Allow(AllowReason::Unguarded));
    assert_eq!(paused("trusted"), Verdict::Refuse(DenyReason::Paused));
}

#[test]
fn a_turn_grant_yields_to_a_prohibition() {
    let (speaker, content) = (&speaker("member"), &Content::text(ASKED));
    let granted = |rules| {
        decide(PolicyInput {
            speaker,
            content,
            rules,
            turn_grant: true,
            judge_state: &JudgeState::NoJudge,
            now: noon(),
        })
    };
    let prohibition = [rule("a", Effect::Deny, Subject::Anything)];
    assert_eq!(granted(&[]), Verdict::Allow(AllowReason::TurnGrant));
    assert_eq!(granted(&prohibition), Verdict::Refuse(DenyReason::Rule(id("a"))));
}

#[test]
fn the_judge_counts_only_as_far_as_its_citation_holds() {
    let rules = [
        rule("a", Effect::Allow, words("deploys")),
        rule("d", Effect::Deny, words("payroll")),
        Rule { scope: Scope::Person(telegram("2").account()), ..rule("other", Effect::Allow, words("deploys")) },
        Rule { expires_at: Some(noon()), ..rule("lapsed", Effect::Allow, words("deploys")) },
        rule("exact", Effect::Allow, exactly("something else")),
    ];
    assert_eq!(
        member_asks(&rules, &answered(JudgeVerdict::Allow, Some("a"))),
        Verdict::Allow(AllowReason::Judged(id("a")))
    );
    assert_eq!(
        member_asks(&rules, &answered(JudgeVerdict::Deny, Some("d"))),
        Verdict::Refuse(DenyReason::Judged(id("d")))
    );
    assert_eq!(member_asks(&rules, &answered(JudgeVerdict::Deny, Some("a"))), Verdict::Hold(HoldReason::BadCitation));
    for cited in [Some("d"), Some("other"), Some("lapsed"), Some("exact"), Some("00000000"), None] {
        assert_eq!(
            member_asks(&rules, &answered(JudgeVerdict::Allow, cited)),
            Verdict::Hold(HoldReason::BadCitation),
            "{cited:?}"
        );
    }
}

#[test]
fn a_prohibition_in_words_puts_even_a_granted_request_to_the_judge() {
    let rules = [rule("a", Effect::Allow, Subject::Anything), rule("d", Effect::Deny, words("payroll"))];
    let Verdict::Consult(shown) = member_asks(&rules, &JudgeState::NotAsked) else { panic!("the judge was not asked") };
    assert_eq!(shown.iter().map(|rule| rule.id.as_str()).collect::<Vec<_>>(), ["a", "d"]);
    assert_eq!(
        member_asks(&rules, &answered(JudgeVerdict::Allow, Some("a"))),
        Verdict::Allow(AllowReason::Rule(id("a")))
    );
    assert_eq!(member_asks(&rules, &JudgeState::NoJudge), Verdict::Hold(HoldReason::Unjudged(id("d"))));
    let error = JudgeError("timed out".into());
    assert_eq!(
        member_asks(&rules, &JudgeState::Answered(Err(error.clone()))),
        Verdict::Hold(HoldReason::JudgeFailed(error))
    );
}

#[test]
fn either_task_grant_covers_follow_ups_in_its_own_conversation() {
    for subject in [Subject::FollowUps, Subject::Task] {
        let verdict = |place| member_asks(&[rule("a", Effect::Allow, subject(place))], &JudgeState::NoJudge);
        assert_eq!(verdict(telegram("1").place()), Verdict::Allow(AllowReason::Rule(id("a"))));
        assert_eq!(verdict(Chat::new(Platform::Telegram, "-6").into()), Verdict::Hold(HoldReason::NoRule));
    }
}

#[test]
fn a_stored_reason_holds_none_of_the_judges_words() {
    let reasons =
        [HoldReason::JudgeUnsure { reason: "private".into() }, HoldReason::JudgeFailed(JudgeError("private".into()))];
    let json = serde_json::to_string(&reasons).unwrap();
    assert_eq!(json, r#"[{"judge_unsure":{}},"judge_failed"]"#);
    assert_eq!(serde_json::from_str::<Vec<HoldReason>>(&json).unwrap().len(), 2);
}

fn scopes() -> impl Strategy<Value = Scope> {
    let chat = |id| Scope::Chat(Chat::new(Platform::Telegram, id));
    let person = |id| Scope::Person(telegram(id).account());
    prop::sample::select(vec![
        Scope::Everyone,
        chat("-5"),
        chat("-6"),
        person("1"),
        person("2"),
        Scope::Group(GroupName::new("devs")),
    ])
}

fn rules() -> impl Strategy<Value = Vec<Rule>> {
    let subjects =
        vec![Subject::Anything, exactly(ASKED), exactly("other"), words("deploys"), Subject::Run("ls".into())];
    let hour = Duration::from_secs(3_600);
    let ends = vec![None, Some(before(noon(), hour)), Some(noon()), Some(after(noon(), hour))];
    let effects = vec![Effect::Allow, Effect::Deny];
    let parts = (prop::sample::select(effects), scopes(), prop::sample::select(subjects), prop::sample::select(ends));
    prop::collection::vec(parts, 0..8).prop_map(|parts| {
        let made = |(n, (effect, scope, subject, expires_at)): (usize, _)| Rule {
            scope,
            expires_at,
            ..rule(&n.to_string(), effect, subject)
        };
        parts.into_iter().enumerate().map(made).collect()
    })
}

fn judge_states() -> impl Strategy<Value = JudgeState> {
    let verdicts = prop::sample::select(vec![JudgeVerdict::Allow, JudgeVerdict::Ask, JudgeVerdict::Deny]);
    let opinions = (verdicts, 0..8u8).prop_map(|(verdict, cited)| answered(verdict, Some(&cited.to_string())));
    prop_oneof![Just(JudgeState::NoJudge), Just(JudgeState::NotAsked), opinions]
}

fn allows(rules: &[Rule], judge_state: &JudgeState) -> bool {
    matches!(member_asks(rules, judge_state), Verdict::Allow(_))
}

proptest! {
    #![proptest_config(Config { cases: 1_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_grant_means_no_access(mut rules in rules(), judge_state in judge_states()) {
        let hers = [Scope::Everyone, Scope::Chat(telegram("1").chat()), Scope::Person(telegram("1").account())];
        rules.retain(|rule| rule.effect == Effect::Deny || !hers.contains(&rule.scope) || rule.expires_at.is_some_and(|end| end <= noon()));
        prop_assert!(!allows(&rules, &judge_state));
    }

    #[test]
    fn a_prohibition_always_wins(mut rules in rules(), judge_state in judge_states(), exact: bool) {
        rules.push(rule("x", Effect::Deny, if exact { exactly(ASKED) } else { Subject::Anything }));
        prop_assert!(matches!(member_asks(&rules, &judge_state), Verdict::Refuse(DenyReason::Rule(_))));
    }

    #[test]
    fn order_never_matters((rules, shuffled) in rules().prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle())), judge_state in judge_states()) {
        prop_assert_eq!(member_asks(&rules, &judge_state), member_asks(&shuffled, &judge_state));
    }

    #[test]
    fn a_grant_never_takes_access_away_and_a_prohibition_never_gives_it(rules in rules()) {
        if let Some((last, others)) = rules.split_last() {
            let (with, without) = (allows(&rules, &JudgeState::NoJudge), allows(others, &JudgeState::NoJudge));
            prop_assert!(with == without || with == (last.effect == Effect::Allow));
        }
    }
}
