//! Reads a message's own words: whom they name, and which bot a command is for.

use std::ops::Range;

use sayso_core::claim::ClaimCode;
use sayso_core::id::UserId;
use sayso_core::inbound::Mention;
use sayso_core::origin::Audience;

use super::wire::{Entity, EntityKind, User};

/// A message's text without the bot's name, and whom it mentions.
#[derive(Default)]
pub(super) struct Words {
    pub(super) text: String,
    pub(super) names_bot: bool,
    pub(super) mentions: Vec<Mention>,
}

/// Reads someone else's words. Their links are written out, and their mentions address nobody.
pub(super) fn quoted(text: String, mut entities: Vec<Entity>, bot: &User) -> String {
    entities.retain(|entity| entity.kind == EntityKind::TextLink);
    let mut words = Words { text, ..Words::default() };
    words.apply(&entities, bot);
    words.text
}

/// Reads the sender's own words. Returns `None` for a command to another bot.
pub(super) fn read(text: String, entities: &[Entity], bot: &User, audience: Audience) -> Option<Words> {
    let mut words = Words { text, ..Words::default() };
    if entities.iter().any(|entity| entity.kind != EntityKind::Other) {
        words.apply(entities, bot);
    }
    if let Some((command, handle, arguments)) = addressed_command(&words.text) {
        if !bot.is_called(handle) {
            return None;
        }
        words.text = format!("/{command}{arguments}");
        words.names_bot = true;
    }
    // Telegram sends `/start` for the Start button, followed by a claim link's code if one led there.
    if audience == Audience::Direct && words.text.split(' ').next() == Some("/start") {
        words.text = ClaimCode::find(&words.text).map_or_else(|| "/help".into(), |code| code.to_string());
    }
    Some(words)
}

impl Words {
    /// Takes out the bot's name, and spells out what formatting alone would show.
    fn apply(&mut self, entities: &[Entity], bot: &User) {
        let units: Vec<u16> = self.text.encode_utf16().collect();
        let piece = |range: Range<usize>| String::from_utf16(units.get(range)?).ok();
        let mut edits = Vec::new();
        for entity in entities {
            let (start, end) = (entity.offset, entity.offset.saturating_add(entity.length));
            let Some(text) = piece(start..end) else { continue };
            let names_bot = match (&entity.kind, &entity.user, &entity.url) {
                (EntityKind::Mention, ..) => text.strip_prefix('@').is_some_and(|handle| bot.is_called(handle)),
                (EntityKind::TextMention, Some(user), _) if user.id == bot.id => true,
                (EntityKind::TextMention, Some(user), _) => {
                    self.mentions.push(Mention { text, user: UserId::new(user.id.to_string()) });
                    false
                }
                (EntityKind::TextLink, _, Some(url)) => {
                    edits.push((end..end, format!(" ({url})")));
                    false
                }
                // This also keeps a quoted command from running.
                (EntityKind::Blockquote, ..) => {
                    edits.push((start..start, "> ".into()));
                    false
                }
                _ => false,
            };
            if names_bot {
                self.names_bot = true;
                let space = usize::from(units.get(end) == Some(&u16::from(b' ')));
                edits.push((start..end + space, String::new()));
            }
        }
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut text, mut done) = (String::new(), 0);
        for (range, replacement) in edits {
            text.extend(piece(done..range.start).into_iter().chain([replacement]));
            done = done.max(range.end);
        }
        text.extend(piece(done..units.len()));
        self.text = text.trim().into();
    }
}

/// Splits `/revoke@demo_bot 7` into `revoke`, `demo_bot` and ` 7`.
fn addressed_command(text: &str) -> Option<(&str, &str, &str)> {
    let text = text.strip_prefix('/')?;
    let (first, arguments) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    let (command, handle) = first.split_once('@')?;
    let is_name = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name(command) && is_name(handle)).then_some((command, handle, arguments))
}
