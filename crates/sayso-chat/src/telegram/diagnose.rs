//! What `sayso doctor` asks of Telegram.

use sayso_core::adapter::{Fault, Finding, SendError};
use sayso_core::id::UserId;
use teloxide_core::payloads::{GetMe, GetWebhookInfo, SendChatAction};
use teloxide_core::types::{ChatAction, ChatId};

use super::api::{self, Api};
use super::number;
use super::wire::{User, WebhookInfo};

pub(super) async fn run(api: &Api, approvers: &[UserId]) -> Vec<Finding> {
    let bot: User = match api.call(&GetMe::new()).await {
        Ok(bot) => bot,
        Err(error) => return vec![Finding::Error(error.fault())],
    };
    let handle = bot.username.unwrap_or_default();
    let mut findings = vec![Finding::Ok { detail: format!("Telegram knows the token as @{handle}.") }];
    if !bot.can_read_all_group_messages {
        findings.push(Finding::Warning(Fault::new(
            "The Telegram bot is in privacy mode, so in a group it is sure to hear only commands and replies to it.",
            "Send /setprivacy to @BotFather and choose Disable, then remove the bot from each group and add it again.",
        )));
    }
    match api.call(&GetWebhookInfo::new()).await {
        Ok(WebhookInfo { url }) if url.is_empty() => {}
        Ok(_) => findings.push(Finding::Error(api::webhook_fault())),
        Err(error) => findings.push(Finding::Error(error.fault())),
    }
    for approver in approvers {
        let unreachable = format!("Cards can't reach telegram:{approver}");
        findings.push(match send_typing(api, approver).await {
            Ok(()) => Finding::Ok { detail: format!("Cards can reach telegram:{approver}.") },
            Err(SendError::Refused(fault)) => {
                Finding::Error(Fault::new(format!("{unreachable}. {}", fault.cause), fault.fix))
            }
            Err(error) => {
                Finding::Warning(Fault::new(format!("{unreachable} just now: {error}."), "Check again later."))
            }
        });
    }
    findings
}

/// Shows a typing sign, which needs the same right as a message, and leaves nothing behind.
async fn send_typing(api: &Api, user: &UserId) -> Result<(), SendError> {
    Ok(api.run(&SendChatAction::new(ChatId(number(user.as_str())?), ChatAction::Typing)).await?)
}
