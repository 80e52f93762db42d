//! How Sayso's types are kept in columns, all of which are integers, text or bytes.

use std::fmt::Display;

use sayso_core::action::Action;
use sayso_core::adapter::Fault;
use sayso_core::approval::{CardKind, CardQuestion};
use sayso_core::audit::{AuditEvent, AuditReason};
use sayso_core::card::CardStatus;
use sayso_core::id::*;
use sayso_core::inbound::{Content, Message};
use sayso_core::origin::{Account, Chat, SessionOrigin};
use sayso_core::outbound::{Destination, Outbound, Text};
use sayso_core::policy::request::AllowReason;
use sayso_core::request::RequestState;
use sayso_core::rule::{Effect, Scope, Subject};
use sayso_core::time::Timestamp;

use crate::{Result, StoreError};

/// The value of a column or an argument. A null keeps its type, because PostgreSQL needs it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
    /// The value could not be serialised, for this reason. A statement that is given it fails.
    Unencodable(String),
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Integer(Some(number))
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(Some(bytes))
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(Some(text))
    }
}

impl From<serde_json::Result<String>> for Value {
    fn from(json: serde_json::Result<String>) -> Self {
        json.map_or_else(|error| Self::Unencodable(error.to_string()), Self::from)
    }
}

/// A type that is stored in one column.
pub(crate) trait Column: Sized {
    const NULL: Value;

    fn encode(&self) -> Value;

    fn decode(value: Value) -> Result<Self>;
}

/// Encodes the arguments of a statement, for `$1`, `$2` and so on.
macro_rules! args {
    ($($value:expr),* $(,)?) => {{
        #[allow(unused_imports, clippy::allow_attributes, reason = "a statement may have no arguments")]
        use $crate::column::Column as _;
        vec![$($value.encode()),*]
    }};
}
pub(crate) use args;

/// Makes the error for a stored value that can't be decoded.
pub(crate) fn unreadable(why: impl Display) -> StoreError {
    StoreError::Unreadable(why.to_string())
}

/// Replaces NUL, which PostgreSQL does not accept in text. JSON needs no such care, as it escapes NUL.
pub(crate) fn without_nul(value: &impl Display) -> String {
    let text = value.to_string();
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

impl<T: Column> Column for Option<T> {
    const NULL: Value = T::NULL;

    fn encode(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::encode)
    }

    fn decode(value: Value) -> Result<Self> {
        match value {
            Value::Integer(None) | Value::Text(None) | Value::Bytes(None) => Ok(None),
            value => T::decode(value).map(Some),
        }
    }
}

/// Implements [`Column`] for types, given the kind of value and the conversion each way.
macro_rules! columns {
    ($kind:ident: $($type:ty),+ => |$ours:ident| $encode:expr, |$theirs:ident| $decode:expr) => {$(
        impl $crate::column::Column for $type {
            const NULL: $crate::column::Value = $crate::column::Value::$kind(None);

            fn encode(&self) -> $crate::column::Value {
                let $ours = self;
                $crate::column::Value::from($encode)
            }

            fn decode(value: $crate::column::Value) -> $crate::Result<Self> {
                match value {
                    $crate::column::Value::$kind(Some($theirs)) => $decode,
                    _ => Err($crate::column::unreadable(concat!("something else in place of ", stringify!($type)))),
                }
            }
        }
    )+};
}
pub(crate) use columns;

/// Stores types as the text that `Display` writes and `FromStr` reads.
macro_rules! text_columns {
    ($($type:ty),+) => {
        $crate::column::columns!(
            Text: $($type),+
            => |value| $crate::column::without_nul(value), |text| text.parse().map_err($crate::column::unreadable)
        );
    };
}
pub(crate) use text_columns;

/// Stores types as JSON.
macro_rules! json_columns {
    ($($type:ty),+) => {
        $crate::column::columns!(
            Text: $($type),+
            => |value| serde_json::to_string(value), |text| serde_json::from_str(&text).map_err($crate::column::unreadable)
        );
    };
}
pub(crate) use json_columns;

columns!(Integer: i64 => |number| *number, |number| Ok(number));
columns!(Integer: bool => |flag| i64::from(*flag), |number| Ok(number != 0));
columns!(Integer: u32 => |count| i64::from(*count), |number| number.try_into().map_err(unreadable));
columns!(Integer: u64, usize => |count| i64::try_from(*count).unwrap_or(i64::MAX), |number| number.try_into().map_err(unreadable));
columns!(Integer: RequestId, ProposalId, OutboxId, ActionId, CardMessageId, FileId, NoteId, NoticeId, ReminderId => |id| id.0, |number| Ok(Self(number)));
columns!(Integer: Timestamp => |time| time.timestamp_millis(), |number| Self::from_timestamp_millis(number).ok_or_else(|| unreadable(number)));

columns!(Bytes: Vec<u8> => |bytes| bytes.clone(), |bytes| Ok(bytes));

columns!(Text: String => |text| without_nul(text), |text| Ok(text));
columns!(
    Text: CardId, ChatId, ConversationId, Digest, DiskId, GroupName, JobId, MessageId, Nonce, ProjectName, RoleName, RuleId, SandboxId, SessionId
    => |id| without_nul(id), |text| Ok(Self::new(text))
);
text_columns!(Account, CardStatus, Chat, Effect, AuditEvent, RequestState, Scope);
json_columns!(
    Action,
    AllowReason,
    AuditReason,
    Content,
    Destination,
    Fault,
    CardKind,
    Message,
    Outbound,
    CardQuestion,
    SessionOrigin,
    Subject,
    Text,
    Vec<FileId>
);
