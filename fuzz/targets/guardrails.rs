//! A rule that the grammar accepts can be stored and read again, is not empty, and has not already ended.

#![no_main]

use std::time::Duration;

use sayso_core::guardrails::{Change, Context, GuardrailsCommand, parse};
use sayso_core::rule::{CHARACTER_LIMIT, Subject};

libfuzzer_sys::fuzz_target!(|line: &str| {
    let now = "2027-01-01T12:00:00Z".parse().unwrap();
    let mentions = vec![("@Alice B".to_owned(), "telegram:2".parse().unwrap())];
    let replied_to = line.len().is_multiple_of(2).then(|| "telegram:3".parse().unwrap());
    let context = Context { here: "telegram:-5".parse().ok(), mentions, replied_to, known: Vec::new(), now };
    if let Ok(GuardrailsCommand::Change(Change::Rule(rule))) = parse(line, context) {
        assert_eq!(rule.scope.to_string().parse().ok(), Some(rule.scope.clone()));
        assert!(rule.expiry(now, Duration::from_secs(1)).is_none_or(|end| end > now));
        assert!(
            matches!(rule.subject, Subject::Anything | Subject::Push | Subject::Deputy)
                || (1..=CHARACTER_LIMIT).contains(&rule.subject.characters())
        );
    }
});
