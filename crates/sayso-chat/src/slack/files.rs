//! Files, to and from Slack.

use sayso_core::adapter::{DownloadError, SendError};
use sayso_core::id::{FileHandle, MessageId};
use sayso_core::inbound::{Attachment, AttachmentKind};
use sayso_core::origin::Place;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use url::Url;

use super::api::Api;
use super::fields::fields;
use super::wire::{File, Found};
use crate::{http, media};

/// The handle is the file's id. In a shared channel an event may tell no more than that.
pub(super) fn attachment(file: &File) -> Attachment {
    let is_voice = file.subtype.as_deref() == Some("slack_audio");
    let kind = if is_voice { AttachmentKind::Voice } else { media::kind(file.mimetype.as_deref()) };
    let handle = FileHandle::new(&file.id);
    Attachment { kind, name: file.name.clone(), media_type: file.mimetype.clone(), bytes: file.size, handle }
}

/// Asking for the address first also gives a clear error for a missing scope, where the address itself would answer
/// with a sign-in page and call that a success.
pub(super) async fn download(api: &Api, attachment: &Attachment, limit: u64) -> Result<Vec<u8>, DownloadError> {
    let failed = |error: SendError| DownloadError::Failed(error.to_string());
    let file =
        api.get::<Found<File>>("files.info", &[("file", attachment.handle.as_str())]).await.map_err(failed)?.found;
    if file.size.is_some_and(|size| size > limit) {
        return Err(DownloadError::TooLarge);
    }
    let url = file.url_private.filter(|_| !file.is_external).and_then(|url| Url::parse(&url).ok());
    let url = url.filter(|url| may_see_token(url, api.http.api_url()));
    let url = url.ok_or_else(|| DownloadError::Failed("it is not kept on Slack".into()))?;
    http::download(api.http.client().map_err(failed)?.get(url).bearer_auth(api.bot_token.expose()), limit).await
}

/// Whoever shares a file from another service chooses its address.
fn may_see_token(url: &Url, api: &Url) -> bool {
    let files_of = url.domain().and_then(|host| host.strip_prefix("files.")).filter(|_| url.scheme() == "https");
    let trusted_host =
        url.origin() == api.origin() || files_of.is_some_and(|site| site == "slack.com" || Some(site) == api.domain());
    trusted_host && url.path().starts_with("/files")
}

/// Slack makes the message later and does not say which it is, so the file's id stands for it.
pub(super) async fn upload(api: &Api, place: &Place, name: &str, text: &str) -> Result<MessageId, SendError> {
    #[derive(Deserialize)]
    struct Ticket {
        upload_url: String,
        file_id: MessageId,
    }

    let length = text.len().to_string();
    let ticket: Ticket = api.get("files.getUploadURLExternal", &[("filename", name), ("length", &length)]).await?;
    let attach = |request: reqwest::RequestBuilder| {
        request.header("content-type", "application/octet-stream").body(text.to_owned())
    };
    api.post_to("upload address", &ticket.upload_url, attach).await?;
    let files = json!([{"id": ticket.file_id, "title": name}]);
    let share = json!({"files": files, "channel_id": place.chat.id, "thread_ts": place.thread});
    api.post::<IgnoredAny>("files.completeUploadExternal", &fields([share])).await?;
    Ok(ticket.file_id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_slacks_files() {
        let trusts = |url| may_see_token(&Url::parse(url).unwrap(), &Url::parse("https://slack.com/api").unwrap());
        assert!(trusts("https://files.slack.com/files-pri/T1-F1/notes.txt"));
        for url in [
            "http://files.slack.com/files-pri/T1-F1/notes.txt",
            "https://files.slack.com.example.com/files-pri/a",
            "https://files.slack.com@example.com/files-pri/a",
            "https://files.example.com/files-pri/a",
            "https://slack.com/files/../api/auth.revoke",
        ] {
            assert!(!trusts(url), "{url}");
        }
    }
}
