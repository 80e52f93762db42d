//! The web address of a message, which opens it for those who may read its chat.

use super::{Audience, Platform, SessionOrigin};
use crate::id::MessageId;

impl SessionOrigin {
    /// Returns the address of a message that was written here. A direct chat and a basic Telegram group have none.
    pub fn permalink(&self, message: &MessageId) -> Option<String> {
        let origin = self.channel().filter(|origin| origin.audience == Audience::Shared)?;
        // A thread that a message opened has that message's id, and the message itself is in the chat.
        let (chat, thread) =
            (&origin.chat, origin.thread.as_ref().filter(|thread| thread.as_str() != message.as_str()));
        match origin.platform {
            Platform::Slack => {
                let query = thread.map(|thread| format!("?thread_ts={thread}&cid={chat}")).unwrap_or_default();
                Some(format!("https://slack.com/archives/{chat}/p{}{query}", message.as_str().replace('.', "")))
            }
            Platform::Discord => {
                let channel = thread.map_or(chat.as_str(), |thread| thread.as_str());
                Some(format!("https://discord.com/channels/{}/{channel}/{message}", origin.workspace.as_ref()?))
            }
            Platform::Telegram => Some(format!("https://t.me/c/{}/{message}", chat.as_str().strip_prefix("-100")?)),
            Platform::Terminal => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::id::ThreadId;
    use crate::origin::ChannelOrigin;
    use crate::testing::channel;

    #[test]
    fn a_message_in_a_shared_chat_has_an_address() {
        for (platform, chat, thread, message, expected) in [
            (Platform::Slack, "C1", "1.5", "1.5", Some("https://slack.com/archives/C1/p15")),
            (Platform::Slack, "C1", "1.5", "2.5", Some("https://slack.com/archives/C1/p25?thread_ts=1.5&cid=C1")),
            (Platform::Discord, "2", "3", "4", Some("https://discord.com/channels/1/3/4")),
            (Platform::Telegram, "-1007", "3", "4", Some("https://t.me/c/7/4")),
            (Platform::Telegram, "-7", "3", "4", None),
        ] {
            let origin =
                ChannelOrigin { thread: Some(ThreadId::new(thread)), ..channel(platform, Some("1"), chat, "9") };
            assert_eq!(SessionOrigin::Channel(origin).permalink(&MessageId::new(message)).as_deref(), expected);
        }
    }
}
