//! Parts as Discord's request bodies. Each one pings nobody and shows no link preview.

use sayso_core::adapter::{Part, Post};
use sayso_core::outbound::{Button, Tone};
use serenity::all::{
    ButtonStyle, ChannelId, CreateActionRow, CreateAllowedMentions, CreateButton, CreateInteractionResponseMessage,
    CreateMessage, EditMessage, InteractionResponseFlags, MessageFlags, MessageId, MessageReference, Nonce,
};

pub(super) fn message(channel: ChannelId, post: Post<'_>) -> CreateMessage {
    let message = CreateMessage::new()
        .content(content(post.part))
        .components(rows(post.part))
        .allowed_mentions(nobody())
        .flags(MessageFlags::SUPPRESS_EMBEDS)
        .nonce(Nonce::String(post.nonce.to_string()))
        .enforce_nonce(true);
    // A thread shows the message that it was opened under, which has the thread's id and is not in it.
    match post.reply_to.and_then(|id| id.as_str().parse::<MessageId>().ok()).filter(|id| id.get() != channel.get()) {
        Some(id) => message.reference_message(MessageReference::from((channel, id)).fail_if_not_exists(false)),
        None => message,
    }
}

pub(super) fn edit(part: &Part) -> EditMessage {
    EditMessage::new()
        .content(content(part))
        .components(rows(part))
        .allowed_mentions(nobody())
        .flags(MessageFlags::SUPPRESS_EMBEDS)
}

/// Builds an answer that only the author of an interaction sees.
pub(super) fn ephemeral(part: &Part) -> CreateInteractionResponseMessage {
    CreateInteractionResponseMessage::new()
        .content(content(part))
        .components(rows(part))
        .allowed_mentions(nobody())
        .flags(InteractionResponseFlags::EPHEMERAL | InteractionResponseFlags::SUPPRESS_EMBEDS)
}

fn nobody() -> CreateAllowedMentions {
    CreateAllowedMentions::new().replied_user(false)
}

fn content(part: &Part) -> &str {
    part.message().0
}

fn rows(part: &Part) -> Vec<CreateActionRow> {
    let (_, buttons) = part.message();
    let rows = buttons.iter().filter(|row| !row.is_empty());
    rows.map(|row| CreateActionRow::Buttons(row.iter().map(button).collect())).collect()
}

fn button(button: &Button) -> CreateButton {
    CreateButton::new(&button.data).label(&button.label).style(match button.tone {
        Tone::Plain => ButtonStyle::Secondary,
        Tone::Go => ButtonStyle::Success,
        Tone::Stop => ButtonStyle::Danger,
    })
}
