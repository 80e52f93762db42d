//! What the console shows of the work in a checkout, and where it lets that be approved.

use super::{Shop, push, shell};
use crate::standins::model::Reply;
use crate::world::Cast;

#[tokio::test]
async fn a_proposal_can_be_approved_only_on_a_page_that_shows_its_changes() {
    let shop = Shop::new().await;
    shop.world.use_console();
    shop.world.allow_unread_posts("a long diff comes as a file beside its card");
    let Cast { owner, alice, .. } = shop.world.start().await;
    let browser = owner.signs_in().await;
    // The longest is more than a card can store.
    for (request, lines, is_in_inbox) in [(1, 3, true), (2, 100, false), (3, 20_000, false)] {
        let branch = format!("list-{request}");
        let write = format!("git reset -q --hard origin/main; seq {lines} > list; git add list; git commit -qm List");
        shop.does(alice, [shell(&format!("{write}; git push origin HEAD:refs/heads/{branch}"))]).await;
        let id = owner.card(&branch).await.card_id().unwrap();
        let (approve, deny) = (format!("decide {id} approve"), format!("decide {id} deny"));
        for path in ["/".to_owned(), format!("/tasks/{request}")] {
            let page = browser.get(&path).await.html;
            assert!(page.contains(&deny), "{lines} lines, {path}: {page}");
            assert_eq!(page.contains(&approve), is_in_inbox, "{lines} lines, {path}: {page}");
        }
        assert!(browser.get(&format!("/cards/{id}")).await.html.contains(&approve));
    }
}

#[tokio::test]
async fn a_cards_warning_stands_out_and_its_expiry_is_given_once() {
    let shop = Shop::new().await;
    shop.world.use_console();
    let Cast { owner, alice, .. } = shop.world.start().await;
    shop.does(alice, [push(".github/workflows/test.yml", "rye", "grains")]).await;
    assert!(owner.card("grains").await.text.contains("Expires after"));
    let inbox = owner.signs_in().await.get("/").await.html;
    assert!(inbox.contains("class=\"warning\">⚠ <strong>Changes CI"), "{inbox}");
    assert_eq!(inbox.matches("Expires").count(), 1, "{inbox}");
}

#[tokio::test]
async fn a_member_is_not_shown_the_commands_of_a_turn_that_gave_no_answer() {
    let shop = Shop::new().await;
    shop.world.use_console();
    let Cast { owner, alice, .. } = shop.world.start().await;
    alice.says(&format!("task-{}.", shop.plan([shell("echo marzipan"), Reply::Status(400)]))).await;
    alice.hears("I couldn't answer").await;
    owner.hears("The agent failed").await;
    let story = alice.signs_in().await.get("/tasks/1").await.html;
    assert!(story.contains("task-0.") && !story.contains("marzipan"), "{story}");
    assert!(owner.signs_in().await.get("/tasks/1").await.html.contains("marzipan"));

    shop.does(alice, []).await;
    assert!(alice.signs_in().await.get("/tasks/2").await.html.contains("done-1."));
}
