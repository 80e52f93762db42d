//! What Discord's refusals mean, and how to put each right.
//!
//! The codes are from <https://discord.com/developers/docs/topics/opcodes-and-status-codes>.

use reqwest::StatusCode;
use sayso_core::adapter::{Fault, SendError};

use crate::http::scrub;

const UNKNOWN_CHANNEL: u32 = 10003;
const UNKNOWN_GUILD: u32 = 10004;
const UNKNOWN_MESSAGE: u32 = 10008;
const UNKNOWN_USER: u32 = 10013;
const UNKNOWN_WEBHOOK: u32 = 10015;
const UNKNOWN_INTERACTION: u32 = 10062;
const OPENING_DMS_TOO_FAST: u32 = 40003;
const ALREADY_ACKNOWLEDGED: u32 = 40060;
const MISSING_ACCESS: u32 = 50001;
const CANNOT_MESSAGE_USER: u32 = 50007;
const MISSING_PERMISSIONS: u32 = 50013;
const INVALID_WEBHOOK_TOKEN: u32 = 50027;
const INVALID_RECIPIENT: u32 = 50033;
const THREAD_ARCHIVED: u32 = 50083;
const NO_MUTUAL_GUILD: u32 = 50278;
const CANNOT_REPLY_WITHOUT_HISTORY: u32 = 160_002;
const THREAD_LOCKED: u32 = 160_005;
const BLOCKED_BY_AUTOMOD: u32 = 200_000;

const CHECK_ID: &str = "Turn on Developer Mode in Discord's settings, then right-click and copy the id.";
const REPORT: &str = "If it happens again, please report it as a fault in Sayso.";

pub(super) fn refusal(status: StatusCode, code: Option<u32>, message: &str) -> SendError {
    if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT || code == Some(OPENING_DMS_TOO_FAST) {
        return SendError::Transient(format!("Discord answered {status}."));
    }
    let fix = match code {
        Some(UNKNOWN_INTERACTION | ALREADY_ACKNOWLEDGED | UNKNOWN_WEBHOOK | INVALID_WEBHOOK_TOKEN) => {
            "Discord waits three seconds for an answer, so tap or run the command again."
        }
        _ if status == StatusCode::UNAUTHORIZED => return SendError::Refused(bad_token()),
        Some(CANNOT_MESSAGE_USER | NO_MUTUAL_GUILD) => {
            "They must share a server with the bot, turn on Direct Messages in that server's Privacy Settings, and not \
             block the bot."
        }
        Some(MISSING_ACCESS | MISSING_PERMISSIONS | CANNOT_REPLY_WITHOUT_HISTORY) => {
            "Give the bot View Channel, Send Messages, Send Messages in Threads, Attach Files and Read Message History \
             in that channel."
        }
        Some(UNKNOWN_CHANNEL | UNKNOWN_GUILD) => {
            "Check that the chat still exists and that the bot is in its server, or take it out of the configuration."
        }
        Some(UNKNOWN_MESSAGE) => "The message was deleted, so it has to be sent again.",
        Some(UNKNOWN_USER | INVALID_RECIPIENT) => CHECK_ID,
        Some(THREAD_ARCHIVED | THREAD_LOCKED) => "Reopen and unlock the thread.",
        Some(BLOCKED_BY_AUTOMOD) => "Exempt the bot's role from the server's AutoMod rule.",
        Some(_) => REPORT,
        None => return SendError::Refused(Fault { cause: format!("The server answered {status}."), ..not_the_api() }),
    };
    let cause = format!("Discord refused: {} (error {}).", message.trim_end_matches('.'), code.unwrap_or_default());
    SendError::Refused(Fault::new(cause, fix))
}

/// The fault behind a close code after which Discord forbids connecting again.
pub(super) fn of_close_code(code: u16) -> Option<Fault> {
    let cause = format!("Discord closed the connection for good, with code {code}.");
    match code {
        4004 => Some(bad_token()),
        4014 => Some(content_intent_off()),
        4011 => Some(Fault::new(cause, "Use a bot that is in fewer than 2,500 servers.")),
        4010 | 4012 | 4013 => Some(Fault::new(cause, "Update Sayso.")),
        _ => None,
    }
}

pub(super) fn of(error: SendError) -> Fault {
    match error {
        SendError::Refused(fault) => fault,
        SendError::Wait(wait) => Fault::new(
            format!("Discord limits the bot's calls for another {} s.", wait.as_secs()),
            "Wait, and stop any other program that uses DISCORD_BOT_TOKEN.",
        ),
        SendError::Transient(_) | SendError::Moved(_) => {
            Fault::new(error.to_string(), "Check the network, Discord's status page and `api_url` under [discord].")
        }
    }
}

pub(super) fn bad_token() -> Fault {
    Fault::new(
        "Discord rejected the bot's token.",
        "In the Developer Portal open Bot, press Reset Token, and put the new one in DISCORD_BOT_TOKEN.",
    )
}

pub(super) fn content_intent_off() -> Fault {
    Fault::new(
        "Discord does not let the bot read messages.",
        "In the Developer Portal open Bot, turn on Message Content Intent, and start Sayso again.",
    )
}

pub(super) fn not_the_api() -> Fault {
    Fault::new(
        "That address is not Discord's API.",
        "Set `api_url` under [discord] to https://discord.com, or leave it out.",
    )
}

pub(super) fn not_an_id(text: &str) -> Fault {
    Fault::new(format!("`{}` is not a Discord id.", scrub(text, &[])), CHECK_ID)
}

pub(super) fn bug(cause: &str) -> Fault {
    Fault::new(format!("Sayso could not put a call to Discord together: {cause}."), REPORT)
}
