//! A match rule that is accepted reads back, from its own spelling, as the same rule.

#![no_main]

use sayso_core::match_rule::MatchRule;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(rule) = text.parse::<MatchRule>() {
        assert_eq!(rule.to_string().parse(), Ok(rule));
    }
});
