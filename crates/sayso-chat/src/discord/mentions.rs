//! Mentions, which Discord spells `<@id>`, `<@!id>` or, for a role, `<@&id>`.

use sayso_core::id;
use sayso_core::inbound::Mention;
use serenity::all::{RoleId, UserId};

#[derive(Clone, Copy)]
pub(super) struct Bot {
    pub(super) user: UserId,
    pub(super) role: Option<RoleId>,
}

/// A text as people see it, less any mention of the bot.
#[derive(Default)]
pub(super) struct PlainText {
    pub(super) text: String,
    pub(super) mentions: Vec<Mention>,
    pub(super) names_bot: bool,
}

enum Target {
    User(UserId),
    Role(RoleId),
}

/// Replaces mentions with names.
///
/// `name_of` knows only those whom Discord counts as mentioned, so an id in a code span stays as it was typed.
pub(super) fn to_plain_text(source: &str, bot: Bot, name_of: impl Fn(UserId) -> Option<String>) -> PlainText {
    let mut pieces = source.split("<@");
    let mut plain = PlainText { text: pieces.next().unwrap_or_default().to_owned(), ..PlainText::default() };
    for piece in pieces {
        match target(piece) {
            Some((Target::Role(role), rest)) if Some(role) == bot.role => plain.skip_bot(rest),
            Some((Target::User(user), rest)) if let Some(name) = name_of(user) => {
                if user == bot.user {
                    plain.skip_bot(rest);
                    continue;
                }
                let mention = Mention { text: format!("@{name}"), user: id::UserId::new(user.to_string()) };
                plain.text.extend([&mention.text, rest]);
                plain.mentions.push(mention);
            }
            _ => plain.text.extend(["<@", piece]),
        }
    }
    PlainText { text: plain.text.trim().to_owned(), ..plain }
}

impl PlainText {
    fn skip_bot(&mut self, rest: &str) {
        self.names_bot = true;
        self.text.push_str(rest.strip_prefix(' ').filter(|_| self.text.ends_with(' ')).unwrap_or(rest));
    }
}

/// Reads what follows `<@`.
fn target(piece: &str) -> Option<(Target, &str)> {
    let (inside, rest) = piece.split_once('>')?;
    let target = match inside.strip_prefix('&') {
        Some(role) => Target::Role(role.parse().ok()?),
        None => Target::User(inside.strip_prefix('!').unwrap_or(inside).parse().ok()?),
    };
    Some((target, rest))
}
