//! Sends a file from a workspace to a chat, or puts it on a card if the vet objects.

use sayso_core::approval::CardKind;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::id::{Digest, FileId};
use sayso_core::judge::Objection;
use sayso_core::media::Media;
use sayso_core::origin::Account;
use sayso_core::outbound::{Destination, Text};
use sayso_core::request::Request;
use sayso_core::secret::Secrets;
use sayso_store::{OutboxOp, Result};

use crate::cards::{self, CardDelivery};
use crate::step::Step;
use crate::wording;
use crate::wording::card::CardBody;

/// The largest file that every platform takes from a bot.
pub(crate) const MAX_FILE_BYTES: usize = 8 << 20;

/// A file on its way to a chat, with none of Sayso's own secrets in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct OutgoingFile {
    pub(crate) name: String,
    bytes: Vec<u8>,
}

impl OutgoingFile {
    pub(crate) fn new(name: String, bytes: Vec<u8>, secrets: &Secrets) -> Self {
        let text = text_of(&bytes);
        let hidden = secrets.hide(text.clone());
        Self { name: secrets.hide(name), bytes: if hidden == text { bytes } else { hidden.into_bytes() } }
    }

    /// Returns what the vet reads: the name and the text. Of any other file it reads the runs of printable characters.
    pub(crate) fn words(&self) -> String {
        match Media::of(&self.bytes) {
            Media::Text(text) => format!("{}\n{text}", self.name),
            _ => {
                let text = String::from_utf8_lossy(&self.bytes);
                let runs = text.split(|c: char| !c.is_ascii_graphic() && c != ' ').filter(|run| run.len() >= 16);
                [self.name.as_str()].into_iter().chain(runs).collect::<Vec<_>>().join("\n")
            }
        }
    }

    /// Stores the file, which is then erased along with the request's text.
    pub(crate) async fn store(&self, step: &mut Step, request: &Request) -> Result<FileId> {
        step.tx.add_file(request.id, None, &self.name, self.bytes.clone()).await
    }
}

fn text_of(bytes: &[u8]) -> String {
    match Media::of(bytes) {
        Media::Text(text) => text.into_owned(),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    }
}

/// Who a file is for, and where it goes.
pub(crate) struct Recipient {
    pub(crate) account: Account,
    pub(crate) name: String,
    pub(crate) to: Destination,
}

/// Posts a file, or holds it on a card and returns the words that say so. `request` is the one whose work it comes from.
pub(crate) async fn deliver(
    step: &mut Step,
    request: &Request,
    Recipient { account, name, to }: &Recipient,
    file: &OutgoingFile,
    objection: Option<&Objection>,
) -> Result<Option<Text>> {
    let id = file.store(step, request).await?;
    let entry = |event, reason| AuditEntry::new(event, reason).on(request).about(account).of(Digest::of([&file.bytes]));
    let Some(objection) = objection else {
        step.record(entry(AuditEvent::FileSent, AuditReason::None)).await?;
        return step
            .send(to, OutboxOp::PostFile { file: id, copy: None }, Text::default().into(), Some(request.id))
            .await
            .map(|()| None);
    };
    step.record(entry(AuditEvent::FileHeld, AuditReason::ReplyHeld(objection.clone()))).await?;
    let kind = CardKind::File { request: request.id, file: id, to: to.clone(), guards: objection.guards().to_vec() };
    let body =
        CardBody { text: wording::file::card(name, request, &file.name, &file.bytes, objection), files: vec![id] };
    Ok(Some(match cards::raise(step, account, kind, body).await? {
        CardDelivery::Sent => wording::file::holding(&file.name),
        CardDelivery::Unsent => wording::requester::nobody_reachable(),
    }))
}
