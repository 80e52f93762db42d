//! Tables, shared messages and files.

use sayso_core::adapter::DownloadError;
use serde_json::{Value, json};

use super::Fixture;
use crate::standins::slack::{BOT_USER, Failure, TEAM};
use crate::standins::{Room, Say, StandIn, Upload, Who};

fn rich_text(elements: Value) -> Value {
    json!({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]})
}

#[tokio::test]
async fn a_table_is_read_wherever_slack_puts_it_and_typed_words_are_not_doubled() {
    let fixture = Fixture::listening().await;
    let raw = |text| json!({"type": "raw_text", "text": text});
    let owner = rich_text(json!([{"type": "text", "text": "ask "}, {"type": "user", "user_id": "U0BOB"}]));
    let table =
        json!({"type": "table", "rows": [[raw("Item"), raw("<Who>")], [{"type": "raw_number", "value": 14}, owner]]});
    let typed = rich_text(json!([{"type": "text", "text": "reorder?"}]));
    for fields in [
        json!({"text": "reorder?", "blocks": [typed, table]}),
        json!({"text": "reorder?", "blocks": [typed], "attachments": [{"fallback": "[none]", "blocks": [table]}]}),
        json!({"text": "", "blocks": [typed], "attachments": [{"fallback": "[none]", "blocks": [table]}]}),
    ] {
        fixture.slack.say_with(Who::Alice, Room::Dm(Who::Alice), fields);
        assert_eq!(fixture.message().await.content.text, "reorder?\n| Item | <Who> |\n| 14 | ask @Bob |");
    }
}

#[tokio::test]
async fn a_shared_post_of_an_app_gives_its_blocks_and_panels() {
    let fixture = Fixture::listening().await;
    let blocks = json!([
        {"type": "header", "text": {"type": "plain_text", "text": "Build 7"}},
        {"type": "section", "fields": [{"type": "mrkdwn", "text": "see <https://example.org/|the log>"}]},
        {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Retry"}}]},
    ]);
    let share = json!({
        "is_share": true, "text": "", "message_blocks": [{"message": {"blocks": blocks}}],
        "attachments": [{"title": "Tests", "fields": [{"title": "Failed", "value": "2"}]}],
    });
    fixture.slack.say_with(Who::Alice, Room::Team, json!({"text": "why?", "attachments": [share]}));
    let content = fixture.message().await.content;
    assert_eq!(content.text, "why?");
    assert_eq!(content.quote.unwrap().text, "Build 7\nsee the log (https://example.org/)\nTests\nFailed: 2");
}

#[tokio::test]
async fn a_mention_that_lacks_its_files_gets_them_from_its_twin_or_from_history() {
    let fixture = Fixture::listening().await;
    let event = |kind: &str, ts: &str, files: &[Value]| {
        let text = format!("<@{BOT_USER}> read this");
        json!({"type": kind, "channel": TEAM, "user": "U0ALICE", "ts": ts, "text": text, "files": files})
    };
    let files = [json!({"id": "F1", "name": "a.txt"})];
    fixture.arrange(|workspace| {
        workspace.raise(event("app_mention", "1.000001", &[]));
        workspace.raise(event("message", "1.000001", &files));
    });
    assert_eq!(fixture.message().await.content.attachments.len(), 1);
    assert_eq!(fixture.calls_of("conversations.replies"), 0);

    fixture.arrange(|workspace| {
        workspace.history.push(event("message", "1.000002", &files));
        workspace.raise(event("app_mention", "1.000002", &[]));
    });
    assert_eq!(fixture.message().await.content.attachments.len(), 1);
}

#[tokio::test]
async fn a_download_follows_redirects_and_keeps_the_token_for_slack() {
    let (fixture, elsewhere) = (Fixture::listening().await, Fixture::quiet().await);
    let files = vec![Upload { name: "a.pdf", media_type: "application/pdf", bytes: b"content".to_vec() }];
    fixture.slack.say(Who::Alice, Room::Team, Say { files, ..Say::default() }).await;
    let file = fixture.message().await.content.attachments.remove(0);
    let site = |fixture: &Fixture| fixture.slack.api_url().replace("/api", "");
    let download_via = async |query: String| {
        let url = format!("{}/files-moved{query}", site(&fixture));
        fixture.arrange(|it| it.files.get_mut(file.handle.as_str()).unwrap().0["url_private_download"] = url.into());
        fixture.adapter.download(&file, 99).await
    };
    let failed = |cause: &str| Err(DownloadError::Failed(cause.into()));
    let path = format!("/files/{}/a.pdf", file.handle);
    assert_eq!(download_via(format!("?to={path}")).await, Ok(b"content".to_vec()));
    assert_eq!(download_via(String::new()).await, failed("Slack redirected too many times"));
    // The other server gives its sign-in page only to a request that bears no token.
    let abroad = download_via(format!("?to={}{path}", site(&elsewhere))).await;
    assert_eq!(abroad, failed("Slack gave a sign-in page in its place"));

    fixture.fail("files.info", Failure::Status(502));
    assert!(matches!(fixture.adapter.download(&file, 99).await, Err(DownloadError::Transient(_))));
}
