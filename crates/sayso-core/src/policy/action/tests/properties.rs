use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::guard::{mask_credentials, on_reply};
use crate::shell::check_pattern;

const LINES: [&str; 6] =
    ["ls", "make test", "make lint && cargo test", "git push", "sh -c 'make test'", "touch CLAUDE.md"];
const PIECES: &[&str] = &[
    " ", " ", "\n", "\t", "'", "\"", "\\", "`", "$", "$(", "${", "$((", "$[", "(", ")", "{", "}", "[", "]", "<", "<<",
    ">", "&", "|", ";", "#", "*", "~", "=", ",", "-", "-c", "..", "/", ":", "2", "a", "語", "\u{1}", "sh ", "cd ",
    "env ", "git ", "grep ", "curl ", "if ", "sk-", "token",
];

fn rules() -> impl Strategy<Value = Vec<Rule>> {
    let mut subjects = vec![Subject::Anything, Subject::Words("payroll".into()), task(), tool("Bash")];
    subjects.extend(["make *", "make test", "cargo *", "git push"].map(run));
    subjects.extend(LINES.map(|line| exactly(&shell(line))));
    let parts = (select(vec![Effect::Allow, Effect::Allow, Effect::Allow, Effect::Deny]), select(subjects));
    let made = |(n, (effect, subject)): (usize, _)| rule(&n.to_string(), effect, subject);
    prop::collection::vec(parts, 0..6).prop_map(move |parts| parts.into_iter().enumerate().map(made).collect())
}

fn texts() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 1_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn order_never_matters((rules, shuffled) in rules().prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle())), line in select(&LINES)) {
        prop_assert_eq!(Scenario { rules, ..Scenario::member() }.runs(line), Scenario { rules: shuffled, ..Scenario::member() }.runs(line));
    }

    #[test]
    fn a_prohibition_always_wins(rules in rules(), line in select(&LINES), approved: bool) {
        let scenario = Scenario { rules, approved, ..Scenario::member() }.deny(exactly(&shell(line)));
        prop_assert!(matches!(scenario.runs(line), Verdict::Refuse(DenyReason::Rule(_))));
    }

    #[test]
    fn a_card_offers_just_the_grants_that_would_work(rules in rules(), line in select(&LINES)) {
        let scenario = || Scenario { rules: rules.clone(), ..Scenario::member() };
        if let Verdict::Hold(reason) = scenario().runs(line) {
            let passes = |subject| matches!(scenario().allow(subject).runs(line), Verdict::Allow(_));
            prop_assert_eq!((reason.may_stand, reason.fits_task), (passes(exactly(&shell(line))), passes(task())));
        }
    }

    #[test]
    fn the_floor_holds_for_owners_whatever_follows(rules in rules(), approved: bool, rest in texts()) {
        let verdict = Scenario { rules, approved, ..Scenario::of("owner") }.runs(&format!("cat ../sayso.toml; {rest}"));
        prop_assert!(matches!(verdict, Verdict::Refuse(DenyReason::Floor(_) | DenyReason::Oversized)));
    }

    #[test]
    fn any_text_gets_an_answer_and_never_makes_a_write_free(text in texts()) {
        let verdict = Scenario::member().runs(&format!("touch a; {text}"));
        prop_assert!(!matches!(verdict, Verdict::Allow(_)));
        if let Verdict::Hold(HoldReason { suggestion: Some(Subject::Run(pattern)), .. }) = Scenario::member().runs(&text) {
            prop_assert_eq!(check_pattern(&pattern), Ok(()));
        }
        prop_assert!(mask_credentials(&text) == text || !on_reply(&text, &[]).is_empty());
    }
}
