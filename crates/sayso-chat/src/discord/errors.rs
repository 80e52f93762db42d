//! What Discord's refusals mean, and how to put each right.
//!
//! The codes are from <https://discord.com/developers/docs/topics/opcodes-and-status-codes>.

use reqwest::StatusCode;
use sayso_core::adapter::{Fault, SendError};

use crate::http::{foreign_answer, scrub};

const UNKNOWN_CHANNEL: u32 = 10003;
const UNKNOWN_GUILD: u32 = 10004;
const UNKNOWN_MESSAGE: u32 = 10008;
const UNKNOWN_USER: u32 = 10013;
const UNKNOWN_WEBHOOK: u32 = 10015;
const UNKNOWN_INTERACTION: u32 = 10062;
const OPENING_DMS_TOO_FAST: u32 = 40003;
const ALREADY_ACKNOWLEDGED: u32 = 40060;
const BLOCKED_AT_THE_EDGE: u32 = 40333;
const MISSING_ACCESS: u32 = 50001;
const CANNOT_MESSAGE_USER: u32 = 50007;
const MISSING_PERMISSIONS: u32 = 50013;
const INVALID_WEBHOOK_TOKEN: u32 = 50027;
const INVALID_RECIPIENT: u32 = 50033;
const THREAD_ARCHIVED: u32 = 50083;
const NO_MUTUAL_GUILD: u32 = 50278;
const CANNOT_REPLY_WITHOUT_HISTORY: u32 = 160_002;
const THREAD_EXISTS: u32 = 160_004;
const THREAD_LOCKED: u32 = 160_005;
const BLOCKED_BY_AUTOMOD: u32 = 200_000;

const CHECK_ID: &str = "Turn on Developer Mode in Discord's settings, then right-click and copy the id.";
const REPORT: &str = "If it happens again, please report it as a fault in Sayso.";

/// Classifies an error response by its status and the code in its body.
pub(super) fn classify(status: StatusCode, code: Option<u32>, message: &str) -> SendError {
    if status.is_server_error()
        || status == StatusCode::REQUEST_TIMEOUT
        || matches!(code, Some(OPENING_DMS_TOO_FAST | BLOCKED_AT_THE_EDGE))
    {
        return SendError::Transient(format!("Discord answered {status}."));
    }
    // Discord's own codes are 0 or have five digits or more. A proxy's JSON may repeat the status there.
    let Some(code) = code.filter(|&code| code == 0 || code >= 10_000) else {
        return match foreign_answer("Discord", status) {
            SendError::Transient(cause) => SendError::Transient(format!("The call to Discord failed: {cause}.")),
            refusal => refusal,
        };
    };
    let fix = match code {
        UNKNOWN_INTERACTION | ALREADY_ACKNOWLEDGED | UNKNOWN_WEBHOOK | INVALID_WEBHOOK_TOKEN => {
            "Discord waits three seconds for an answer, so tap or run the command again."
        }
        _ if status == StatusCode::UNAUTHORIZED => return SendError::Refused(bad_token()),
        CANNOT_MESSAGE_USER | NO_MUTUAL_GUILD => {
            "They must share a server with the bot, turn on Direct Messages in that server's Privacy Settings, and not \
             block the bot."
        }
        MISSING_ACCESS | MISSING_PERMISSIONS | CANNOT_REPLY_WITHOUT_HISTORY => {
            "Give the bot View Channel, Send Messages, Send Messages in Threads, Attach Files and Read Message History \
             in that channel."
        }
        UNKNOWN_CHANNEL | UNKNOWN_GUILD => {
            "Check that the chat still exists and that the bot is in its server, or take it out of the configuration."
        }
        UNKNOWN_MESSAGE => "The message was deleted, so it has to be sent again.",
        UNKNOWN_USER | INVALID_RECIPIENT => CHECK_ID,
        THREAD_ARCHIVED | THREAD_LOCKED => "Reopen and unlock the thread.",
        BLOCKED_BY_AUTOMOD => "Exempt the bot's role from the server's AutoMod rule.",
        _ => REPORT,
    };
    let cause = format!("Discord refused: {} (error {code}).", message.trim_end_matches('.'));
    SendError::Refused(Fault::new(cause, fix))
}

/// Says whether Discord refused to open a thread because the message has one.
pub(super) fn is_thread_exists(fault: &Fault) -> bool {
    fault.cause.ends_with(&format!("(error {THREAD_EXISTS})."))
}

/// Returns the fault behind a close code after which Discord forbids connecting again.
pub(super) fn of_close_code(code: u16) -> Option<Fault> {
    let cause = format!("Discord closed the connection for good, with code {code}.");
    match code {
        4004 => Some(bad_token()),

        4011 => Some(Fault::new(cause, "Use a bot that is in fewer than 2,500 servers.")),
        4010 | 4012..=4014 => Some(Fault::new(cause, "Update Sayso.")),
        _ => None,
    }
}

/// Describes an error for an operator.
pub(super) fn of(error: SendError) -> Fault {
    match error {
        SendError::Refused(fault) => fault,
        SendError::Wait(wait) => Fault::new(
            format!("Discord limits the bot's calls for another {} s.", wait.as_secs()),
            "Wait, and stop any other program that uses DISCORD_BOT_TOKEN.",
        ),
        SendError::Transient(_) | SendError::Moved(_) => Fault::new(
            error.to_string(),
            "Check the network, any proxy, Discord's status page and `api_url` under [discord].",
        ),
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
        "Message Content Intent is off, so the bot reads only direct messages and those that mention it.",
        "For more, open Bot in the Developer Portal, turn on Message Content Intent, and start Sayso again.",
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
