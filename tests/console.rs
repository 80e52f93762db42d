//! Who gets into the console, and what each visitor may see and do there.

mod cards;
mod logins;
mod program;
mod requests;
mod roles;
mod searches;

use sayso_core::origin::Platform;

use crate::standins::Post;
use crate::world::{Browser, WebPage, World};

async fn with_console() -> World {
    let world = World::on(Platform::Telegram).await;
    world.use_console();
    world
}

async fn is_signed_in(browser: &Browser) -> bool {
    let page = browser.get("/").await;
    assert!(matches!(page.status, 200 | 401), "{page:#?}");
    page.status == 200
}

/// The path of a card's page.
fn page_of(card: &Post) -> String {
    format!("/cards/{}", card.card_id().unwrap())
}

/// Presses, in the console, the button that a copy of the card in chat has under this label.
async fn presses(browser: &Browser, path: &str, copy: &Post, label: &str) -> WebPage {
    let button = copy.buttons.iter().find(|(shown, _)| shown == label);
    let (_, data) = button.unwrap_or_else(|| panic!("no {label} on {copy:#?}"));
    browser.post(&format!("{path}/press"), &[("button", data)]).await
}
