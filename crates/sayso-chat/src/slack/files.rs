//! Files, to and from Slack.

use reqwest::header::LOCATION;
use sayso_core::adapter::{DownloadError, PartFile, SendError};
use sayso_core::id::{FileHandle, MessageId};
use sayso_core::inbound::{Attachment, AttachmentKind};
use sayso_core::origin::Place;
use serde::Deserialize;
use serde::de::IgnoredAny;
use slack_morphism::api::{
    SlackApiFilesComplete, SlackApiFilesCompleteUploadExternalRequest, SlackApiFilesGetUploadUrlExternalRequest,
    SlackApiFilesGetUploadUrlExternalResponse, SlackApiFilesInfoRequest,
};
use url::Url;

use super::api::Api;

use super::wire::{File, slack_id};
use crate::{http, media};

const MAX_REDIRECTS: usize = 3;

#[derive(Deserialize)]
struct FileResponse {
    file: File,
}

/// Describes a file. The handle is its id, because in a shared channel an event may tell no more than that.
pub(super) fn attachment(file: &File) -> Attachment {
    let is_voice = file.subtype.as_deref() == Some("slack_audio");
    let kind = if is_voice { AttachmentKind::Voice } else { media::kind(file.mimetype.as_deref()) };
    let handle = FileHandle::new(&file.id);
    Attachment {
        kind,
        name: file.name.clone(),
        media_type: file.mimetype.clone(),
        bytes: file.size,
        handle,
        is_quoted: false,
    }
}

/// Fetches a file. Asking for its address first gives a clear error for a missing scope.
pub(super) async fn download(api: &Api, attachment: &Attachment, limit: u64) -> Result<Vec<u8>, DownloadError> {
    let failed = |cause: &str| DownloadError::Failed(cause.into());
    let request = SlackApiFilesInfoRequest::new(slack_id(&attachment.handle));
    let FileResponse { file } = api.get("files.info", &request).await?;
    if file.size.is_some_and(|size| size > limit) {
        return Err(DownloadError::TooLarge);
    }
    let url = file.url_private_download.or(file.url_private).filter(|_| !file.is_external);
    let url = url.and_then(|url| Url::parse(&url).ok()).filter(|url| may_see_token(url, api.http.api_url()));
    let mut url = url.ok_or_else(|| failed("it is not kept on Slack"))?;

    // Redirects are followed here, because each address must be checked before it gets the token.
    for _ in 0..=MAX_REDIRECTS {
        let mut request = api.http.client()?.get(url.clone());
        if may_see_token(&url, api.http.api_url()) {
            request = request.bearer_auth(api.bot_token.expose());
        }
        let response = http::start_download(request).await?;
        if response.status().is_redirection() {
            let next = response.headers().get(LOCATION).and_then(|location| url.join(location.to_str().ok()?).ok());
            let next = next.filter(|next| next.scheme() == "https" || next.scheme() == url.scheme());
            url = next.ok_or_else(|| failed("Slack redirected to an address that is not secure"))?;
            continue;
        }
        let is_page = http::has_media_type(&response, "text/html");
        let bytes = http::read_file(response, limit).await?;
        // Slack refuses with its sign-in page and status 200. A page that someone shared has the stated size.
        if is_page && file.size != Some(bytes.len() as u64) {
            return Err(failed("Slack gave a sign-in page in its place"));
        }
        return Ok(bytes);
    }
    Err(failed("Slack redirected too many times"))
}

/// Says whether an address is one of Slack's file servers. Whoever shares a file from elsewhere chooses its address.
fn may_see_token(url: &Url, api: &Url) -> bool {
    let is_file_server = url.domain().and_then(|host| host.split_once('.')).is_some_and(|(name, site)| {
        matches!(name, "files" | "files-origin") && (site == "slack.com" || Some(site) == api.domain())
    });
    (url.origin() == api.origin() || (is_file_server && url.scheme() == "https")) && url.path().starts_with("/files")
}

/// Posts a file. Slack makes the message later and does not say which it is, so the file's id stands for it.
pub(super) async fn upload(api: &Api, place: &Place, file: PartFile<'_>) -> Result<MessageId, SendError> {
    let PartFile { name, bytes, .. } = file;
    let request = SlackApiFilesGetUploadUrlExternalRequest::new(name.into(), bytes.len());
    let upload: SlackApiFilesGetUploadUrlExternalResponse = api.get("files.getUploadURLExternal", &request).await?;
    let attach = |request: reqwest::RequestBuilder| {
        request.header("content-type", "application/octet-stream").body(bytes.to_vec())
    };
    api.post_to("upload address", upload.upload_url.0.as_str(), attach).await?;
    let file = SlackApiFilesComplete::new(upload.file_id.clone()).with_title(name.into());
    let request = SlackApiFilesCompleteUploadExternalRequest::new(vec![file])
        .with_channel_id(slack_id(&place.chat.id))
        .opt_thread_ts(place.thread.as_ref().map(slack_id));
    api.post::<IgnoredAny>("files.completeUploadExternal", &request).await?;
    Ok(MessageId::new(upload.file_id.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_slacks_files() {
        let trusts = |url| may_see_token(&Url::parse(url).unwrap(), &Url::parse("https://slack.com/api").unwrap());
        assert!(trusts("https://files.slack.com/files-pri/T1-F1/notes.txt"));
        assert!(trusts("https://files-origin.slack.com/files-pri/T1-F1/notes.txt"));
        for url in [
            "http://files.slack.com/files-pri/T1-F1/notes.txt",
            "https://files.slack.com.example.com/files-pri/a",
            "https://files.slack.com@example.com/files-pri/a",
            "https://files.example.com/files-pri/a",
            "https://files-evil.slack.com/files-pri/a",
            "https://slack.com/files/../api/auth.revoke",
        ] {
            assert!(!trusts(url), "{url}");
        }
    }
}
