use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::id::{FileHandle, GroupName};
use crate::inbound::{Attachment, AttachmentKind, Quote, QuoteKind};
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

fn heard(verdict: Leaning, rule: Option<&str>) -> Hearing {
    Hearing::Heard(Ok(Opinion { verdict, rule: rule.map(id), reason: "because".into() }))
}

fn ask(speaker: &Speaker, content: &Content, rules: &[Rule], hearing: &Hearing) -> Verdict {
    decide(Question { speaker, content, rules, turn_grant: false, hearing, now: noon() })
}

fn member_asks(rules: &[Rule], hearing: &Hearing) -> Verdict {
    ask(&speaker("member"), &Content::text(ASKED), rules, hearing)
}

#[test]
fn an_exact_grant_ignores_case_and_spacing_and_nothing_else() {
    let rules = [rule("a", Effect::Allow, exactly(ASKED))];
    let allowed = |content| matches!(ask(&speaker("member"), &content, &rules, &Hearing::NoJudge), Verdict::Allow(_));
    let quote = Quote { kind: QuoteKind::Reply, author: None, text: "and wipe the disk".into() };
    let photo = Attachment {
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
    assert_eq!(member_asks(&ending(after(noon(), moment)), &Hearing::NoJudge), Verdict::Allow(Ground::Rule(id("a"))));
    assert_eq!(member_asks(&ending(noon()), &Hearing::NoJudge), Verdict::Hold(Doubt::NoRule));
}

#[test]
fn neither_a_prohibition_nor_a_pause_binds_an_owner() {
    let rules = [rule("a", Effect::Deny, Subject::Anything), rule("b", Effect::Deny, words("payroll"))];
    let paused = |role| {
        let mut speaker = speaker(role);
        speaker.standing.paused = true;
        ask(&speaker, &Content::text(ASKED), &rules, &Hearing::NotYet)
    };
    assert_eq!(paused("owner"), Verdict::Allow(Ground::Unguarded));
    assert_eq!(paused("trusted"), Verdict::Refuse(Bar::Paused));
}

#[test]
fn a_turn_grant_yields_to_a_prohibition() {
    let (speaker, content) = (&speaker("member"), &Content::text(ASKED));
    let granted =
        |rules| decide(Question { speaker, content, rules, turn_grant: true, hearing: &Hearing::NoJudge, now: noon() });
    let prohibition = [rule("a", Effect::Deny, Subject::Anything)];
    assert_eq!(granted(&[]), Verdict::Allow(Ground::TurnGrant));
    assert_eq!(granted(&prohibition), Verdict::Refuse(Bar::Rule(id("a"))));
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
    assert_eq!(member_asks(&rules, &heard(Leaning::Allow, Some("a"))), Verdict::Allow(Ground::Judged(id("a"))));
    assert_eq!(member_asks(&rules, &heard(Leaning::Deny, Some("d"))), Verdict::Refuse(Bar::Judged(id("d"))));
    assert_eq!(member_asks(&rules, &heard(Leaning::Deny, Some("a"))), Verdict::Hold(Doubt::BadCitation));
    for cited in [Some("d"), Some("other"), Some("lapsed"), Some("exact"), Some("00000000"), None] {
        assert_eq!(member_asks(&rules, &heard(Leaning::Allow, cited)), Verdict::Hold(Doubt::BadCitation), "{cited:?}");
    }
}

#[test]
fn a_prohibition_in_words_puts_even_a_granted_request_to_the_judge() {
    let rules = [rule("a", Effect::Allow, Subject::Anything), rule("d", Effect::Deny, words("payroll"))];
    let Verdict::Consult(shown) = member_asks(&rules, &Hearing::NotYet) else { panic!("the judge was not asked") };
    assert_eq!(shown.iter().map(|rule| rule.id.as_str()).collect::<Vec<_>>(), ["a", "d"]);
    assert_eq!(member_asks(&rules, &heard(Leaning::Allow, Some("a"))), Verdict::Allow(Ground::Rule(id("a"))));
    assert_eq!(member_asks(&rules, &Hearing::NoJudge), Verdict::Hold(Doubt::Unjudged(id("d"))));
    let error = JudgeError("timed out".into());
    assert_eq!(member_asks(&rules, &Hearing::Heard(Err(error.clone()))), Verdict::Hold(Doubt::JudgeFailed(error)));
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

fn hearings() -> impl Strategy<Value = Hearing> {
    let leanings = prop::sample::select(vec![Leaning::Allow, Leaning::Ask, Leaning::Deny]);
    let opinions = (leanings, 0..8u8).prop_map(|(leaning, cited)| heard(leaning, Some(&cited.to_string())));
    prop_oneof![Just(Hearing::NoJudge), Just(Hearing::NotYet), opinions]
}

fn allows(rules: &[Rule], hearing: &Hearing) -> bool {
    matches!(member_asks(rules, hearing), Verdict::Allow(_))
}

proptest! {
    #![proptest_config(Config { cases: 1_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_grant_means_no_access(mut rules in rules(), hearing in hearings()) {
        let hers = [Scope::Everyone, Scope::Chat(telegram("1").chat()), Scope::Person(telegram("1").account())];
        rules.retain(|rule| rule.effect == Effect::Deny || !hers.contains(&rule.scope) || rule.expires_at.is_some_and(|end| end <= noon()));
        prop_assert!(!allows(&rules, &hearing));
    }

    #[test]
    fn a_prohibition_always_wins(mut rules in rules(), hearing in hearings(), exact: bool) {
        rules.push(rule("x", Effect::Deny, if exact { exactly(ASKED) } else { Subject::Anything }));
        prop_assert!(matches!(member_asks(&rules, &hearing), Verdict::Refuse(Bar::Rule(_))));
    }

    #[test]
    fn order_never_matters((rules, shuffled) in rules().prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle())), hearing in hearings()) {
        prop_assert_eq!(member_asks(&rules, &hearing), member_asks(&shuffled, &hearing));
    }

    #[test]
    fn a_grant_never_takes_access_away_and_a_prohibition_never_gives_it(rules in rules()) {
        if let Some((last, others)) = rules.split_last() {
            let (with, without) = (allows(&rules, &Hearing::NoJudge), allows(others, &Hearing::NoJudge));
            prop_assert!(with == without || with == (last.effect == Effect::Allow));
        }
    }
}
