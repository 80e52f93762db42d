//! Reads the words and files out of a message of any kind. A location, poll or the like is written out as text.

use sayso_core::id::FileHandle;
use sayso_core::inbound::{Attachment, AttachmentKind};

use super::rich;
use super::wire::{Body, Checklist, Contact, Entity, Location, Poll};

/// The handle of something that Telegram shows to people but gives no bot. Its sender is told that it was left out.
pub(super) const NO_FILE: &str = "";

/// All that a message holds.
#[derive(Default)]
pub(super) struct Extracted {
    pub(super) text: String,
    pub(super) entities: Vec<Entity>,
    pub(super) attachments: Vec<Attachment>,
}

impl Extracted {
    pub(super) fn from(mut body: Body) -> Self {
        let mut extracted = Self::default();
        if let Some(message) = body.rich_message.take() {
            let flat = rich::flatten(&message);
            (extracted.text, extracted.entities) = (flat.text, flat.entities);
            flat.media.into_iter().for_each(|media| extracted.add(media));
            if extracted.is_empty() && body.text.is_none() {
                extracted.add_unavailable("formatted message");
            }
        }
        if let Some(text) = body.text.take().filter(|_| extracted.text.is_empty()) {
            (extracted.text, extracted.entities) = (text, std::mem::take(&mut body.entities));
        }
        extracted.add(body);
        extracted
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.attachments.is_empty()
    }

    /// Adds all that a body holds besides its text.
    fn add(&mut self, mut body: Body) {
        self.add_file(&mut body);
        // A venue repeats its position as a location.
        match (body.venue, body.location) {
            (Some(venue), _) => {
                self.add_line(&format!("[Place] {}, {} ({})", venue.title, venue.address, position(&venue.location)));
            }
            (None, Some(location)) => self.add_line(&format!("[Location] {}", position(&location))),
            (None, None) => {}
        }
        body.contact.into_iter().for_each(|contact| self.add_contact(&contact));
        body.poll.into_iter().for_each(|poll| self.add_poll(*poll));
        body.checklist.into_iter().for_each(|checklist| self.add_checklist(&checklist));
        body.dice.into_iter().for_each(|dice| self.add_line(&format!("[Dice] {} {}", dice.emoji, dice.value)));
        body.link.into_iter().for_each(|link| self.add_line(&link.url));
        for (kind, listing) in [("Game", body.game), ("Invoice", body.invoice), ("Giveaway", body.giveaway)] {
            if let Some(listing) = listing {
                self.add_line(&format!("[{kind}] {}", listing.title));
                self.add_line(&listing.description);
            }
        }
        for (name, content) in [("story", body.story), ("paid media", body.paid_media)] {
            if content.is_some() {
                self.add_unavailable(name);
            }
        }
    }

    /// Adds the body's file. Telegram repeats some under a second field for older bots, so only the first counts.
    fn add_file(&mut self, body: &mut Body) {
        let photo = body.photo.drain(..).max_by_key(|size| size.width).map(Box::new);
        let candidates = [
            (AttachmentKind::Photo, photo),
            (AttachmentKind::File, body.document.take()),
            (AttachmentKind::Voice, body.voice.take()),
            (AttachmentKind::Audio, body.audio.take()),
            (AttachmentKind::Video, body.video.take().or(body.video_note.take()).or(body.animation.take())),
            (AttachmentKind::Sticker, body.sticker.take()),
        ];
        let Some((kind, file)) = candidates.into_iter().find_map(|(kind, file)| Some((kind, file?))) else { return };
        // Telegram re-encodes every photo, and doesn't say so.
        let media_type = file.mime_type.or_else(|| (kind == AttachmentKind::Photo).then(|| "image/jpeg".into()));
        let (name, handle) = (file.file_name.or(file.emoji), FileHandle::new(file.file_id));
        self.attachments.push(Attachment { kind, name, media_type, bytes: file.file_size, handle, is_quoted: false });
    }

    fn add_contact(&mut self, contact: &Contact) {
        let name = format!("{} {}", contact.first_name, contact.last_name);
        self.add_line(&format!("[Contact] {}, {}", name.trim(), contact.phone_number));
        self.add_line(&contact.vcard);
    }

    fn add_poll(&mut self, poll: Poll) {
        self.add_line(&format!("[Poll] {}", poll.question));
        self.add_line(&poll.description);
        self.add(poll.media);
        for option in poll.options {
            self.add_line(&format!("- {} (votes: {})", option.text, option.voter_count));
            self.add(option.media);
        }
        self.add_line(&poll.explanation);
    }

    fn add_checklist(&mut self, checklist: &Checklist) {
        self.add_line(&format!("[Checklist] {}", checklist.title));
        for task in &checklist.tasks {
            let is_done = task.completion_date > 0 || task.completed_by_user.is_some();
            self.add_line(&format!("- [{}] {}", if is_done { 'x' } else { ' ' }, task.text));
        }
    }

    fn add_unavailable(&mut self, name: &str) {
        let (name, handle) = (Some(name.to_owned()), FileHandle::new(NO_FILE));
        self.attachments.push(Attachment {
            kind: AttachmentKind::File,
            name,
            media_type: None,
            bytes: None,
            handle,
            is_quoted: false,
        });
    }

    fn add_line(&mut self, line: &str) {
        let line = line.trim_end();
        if !line.is_empty() {
            self.text.extend([if self.text.is_empty() { "" } else { "\n" }, line]);
        }
    }
}

fn position(location: &Location) -> String {
    format!("latitude {}, longitude {}", location.latitude, location.longitude)
}
