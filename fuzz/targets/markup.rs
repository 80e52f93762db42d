//! Any text, as a reply or on a card, is drawn in parts that fit the platform and are not blank, and that Telegram's
//! and Slack's stand-ins accept.

#![no_main]

use chat::markup;
use sayso_core::adapter::Part;
use sayso_core::outbound::{Card, Outbound, Text};

/// The sources themselves, as the whole of sayso-chat would bring three client libraries into the fuzzer's build.
#[path = "../../crates/sayso-chat/src"]
#[expect(dead_code, reason = "the adapters use the rest")]
mod chat {
    pub(crate) mod markup;

    pub(crate) mod telegram {
        mod html;

        pub(crate) fn check(message: &crate::Outbound) -> Vec<String> {
            crate::check(&html::Html, message)
        }
    }

    pub(crate) mod discord {
        mod dialect;

        pub(crate) fn check(message: &crate::Outbound) -> Vec<String> {
            crate::check(&dialect::Markdown, message)
        }
    }

    pub(crate) mod slack {
        mod render;

        /// The arguments of each post.
        pub(crate) fn check(message: &crate::Outbound) -> Vec<serde_json::Value> {
            let pages = crate::check(&render::RichText::for_message(message), message);
            pages.iter().map(|page| serde_json::json!(render::content(page, &[]))).collect()
        }
    }
}

#[path = "../../tests/standins/slack/blocks.rs"]
mod slack_server;
#[path = "../../tests/standins/telegram/html.rs"]
mod telegram_server;

libfuzzer_sys::fuzz_target!(|input: (u8, &str)| {
    // Repeating reaches the splitter from a short input.
    let text = input.1.repeat(1 << (input.0 % 7));
    let body = Text::default().bold(input.1).plain(" asks:").block(&text).code(input.1);
    for message in [
        Outbound::Reply(text),
        Outbound::Card(Card { body, footer: Text::default().plain(input.1), buttons: Vec::new() }),
    ] {
        chat::discord::check(&message);
        for page in chat::telegram::check(&message) {
            assert!(telegram_server::read(&page).is_ok(), "{page}");
        }
        for post in chat::slack::check(&message) {
            assert!(slack_server::show(&post).is_ok_and(|shown| !shown.pings), "{post}");
        }
    }
});

fn check<D: markup::Dialect>(dialect: &D, message: &Outbound) -> Vec<String> {
    let pages = markup::render_parts(dialect, message).into_iter().filter_map(|part| match part {
        Part::Message { markup, .. } => Some(markup),
        Part::File { .. } | Part::Upload { .. } => None,
    });
    pages.inspect(|page| assert!(markup::units(page) <= D::LIMIT && !page.trim().is_empty(), "{page}")).collect()
}
