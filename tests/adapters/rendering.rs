//! Any text, as a reply or on a card, is taken by each platform's stand-in and pings nobody.

use fastrand::Rng;
use sayso_chat::discord::Discord;
use sayso_chat::slack::Slack;
use sayso_chat::telegram::Telegram;
use sayso_core::adapter::{Adapter, Part, Post};
use sayso_core::id::{Nonce, UserId};
use sayso_core::origin::{Chat, Place, Platform};
use sayso_core::outbound::{Card, Outbound, Text};
use sayso_core::secret::Secret;

use super::endpoint;
use crate::standins::{StandIn, Who, discord, slack, telegram};

const CASES: u64 = 100;
/// Between commas.
const PIECES: &str = "a, ,\n,\n\n,語,🌻,\u{1},\",\\,&,<,>,<>,<b>,<\"plain\">,*,**,_,~~,||,`,```,\n```sh\n,\n> ,\n- ,\n# ,\
    \n|a|b|\n|-|-|\n,[,](https://e.test/a), https://e.test/@alice ,<a@e.test>,@alice,@everyone,<@1>,<!here>,:x:";

/// Now and then a piece is repeated often enough to reach the splitter.
fn words(rng: &mut Rng) -> String {
    let pieces: Vec<_> = PIECES.split(',').collect();
    let piece = |_| rng.choice(&pieces).unwrap().repeat(if rng.u8(..12) == 0 { rng.usize(..600) } else { 1 });
    (0..30).map(piece).collect()
}

/// Without what takes no room, or stands for something that doesn't.
fn visible(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || c.is_control() || "\u{200b}\u{2060}\u{fffd}".contains(c), "")
}

async fn takes_any_text(standin: &dyn StandIn, adapter: &dyn Adapter) {
    let id = adapter.direct_chat(&UserId::new(standin.user_id(Who::Owner))).await.unwrap();
    let place: Place = Chat { platform: adapter.platform(), id }.into();
    let shown = async |seed: u64, message: Outbound| {
        for part in &adapter.render(&message) {
            let sent = adapter.send(Post { place: &place, reply_to: None, part, nonce: &Nonce::random() }).await;
            assert!(sent.is_ok(), "seed {seed}: {sent:?} for {part:?}");
        }
        let posts = standin.transcript().change(|transcript| std::mem::take(&mut transcript.posts));
        assert!(!posts.is_empty() && posts.iter().all(|post| !post.pings), "seed {seed}: {posts:?}");
        posts.iter().map(|post| visible(&post.text)).collect::<String>()
    };
    for seed in 0..CASES {
        let text = words(&mut Rng::with_seed(seed));
        shown(seed, Outbound::Reply(text.clone())).await;
        let bodies =
            [Text::plain, Text::code, Text::block, Text::quote, Text::diff].map(|add| add(Text::default(), &text));
        for body in bodies.into_iter().chain([Text::default().field("key", &text)]) {
            let card = Card { body, footer: Text::default().plain("Waiting."), buttons: Vec::new() };
            assert!(shown(seed, Outbound::Card(card)).await.contains(&visible(&text)), "seed {seed}: {text:?}");
        }
    }
    shown(CASES, Outbound::Reply("a\u{1}\u{1}\u{1}".repeat(1000))).await;

    for (name, media_type) in [("cat.png", "image/png"), ("a.pdf", "application/pdf"), ("odd", "no type")] {
        let part = &Part::Upload { name: name.into(), media_type: media_type.into(), bytes: b"a\xffz".into() };
        adapter.send(Post { place: &place, reply_to: None, part, nonce: &Nonce::random() }).await.unwrap();
        let post = standin.transcript().change(|transcript| transcript.posts.remove(0));
        assert!(post.text == "a\u{fffd}z" && post.raw.to_string().contains(name), "{post:?}");
        let is_photo = name == "cat.png" && adapter.platform() == Platform::Telegram;
        assert_eq!(post.raw.get("photo").is_some(), is_photo);
    }
}

#[tokio::test]
async fn on_discord() {
    let standin = discord::Discord::start().await;
    takes_any_text(&standin, &Discord::new(endpoint(&standin.api_url()), Secret::new(discord::TOKEN))).await;
}

#[tokio::test]
async fn on_slack() {
    let standin = slack::Slack::start().await;
    let [bot, app] = [slack::BOT_TOKEN, slack::APP_TOKEN].map(Secret::new);
    takes_any_text(&standin, &Slack::new(endpoint(&standin.api_url()), bot, app)).await;
}

#[tokio::test]
async fn on_telegram() {
    let standin = telegram::Telegram::start().await;
    takes_any_text(&standin, &Telegram::new(endpoint(&standin.api_url()), Secret::new(telegram::TOKEN))).await;
}
