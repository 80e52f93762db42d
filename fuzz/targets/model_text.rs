//! Removing a model's reasoning leaves the end of its answer, and text that is revealed on a card hides nothing more.

#![no_main]

use sayso_core::guard::{mask_credentials, on_reply};
use sayso_core::literal::{reveal, reveal_in_prose};

#[path = "../../crates/sayso-agent/src/model/think_tags.rs"]
#[expect(dead_code, reason = "the model client uses the rest")]
mod think_tags;

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(text.ends_with(think_tags::without_reasoning(text)));
    for shown in [reveal(text), reveal_in_prose(text)] {
        assert!(!shown.contains(['\u{202e}', '\u{200b}', '\u{1b}']));
    }
    let _must_not_panic = (mask_credentials(text), on_reply(text, &[]));
});
