//! How Sayso's types are kept in columns, all of which are integers or text.

use std::fmt::Display;

use compact_str::{CompactString, ToCompactString};
use sayso_core::action::Action;
use sayso_core::adapter::Fault;
use sayso_core::approval::{CardKind, CardQuestion};
use sayso_core::id::*;
use sayso_core::inbound::{Content, Message};
use sayso_core::origin::{Account, Chat, SessionOrigin};
use sayso_core::outbound::{Destination, Outbound, Text};
use sayso_core::rule::{Effect, Scope, Subject};
use sayso_core::time::Timestamp;

use crate::{ActionState, AuditEvent, DropCause, Lane, OutboxOp, Plan, RequestState, Result, StoreError, Viewer};

/// A null keeps its type, as some databases insist.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Value {
    Integer(Option<i64>),
    Text(Option<CompactString>),
}

pub(crate) trait Column: Sized {
    const NULL: Value;

    fn encode(&self) -> Value;

    fn decode(value: Value) -> Result<Self>;
}

/// The arguments of a statement, for `$1`, `$2` and so on.
macro_rules! args {
    ($($value:expr),* $(,)?) => {{
        #[allow(unused_imports, clippy::allow_attributes, reason = "a statement may have no arguments")]
        use $crate::column::Column as _;
        vec![$($value.encode()),*]
    }};
}
pub(crate) use args;

fn unreadable(why: impl Display) -> StoreError {
    StoreError::Unreadable(why.to_string())
}

/// PostgreSQL takes no NUL in text. JSON escapes it; elsewhere it is replaced.
fn without_nul(value: &impl Display) -> CompactString {
    let text = value.to_compact_string();
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text }
}

impl<T: Column> Column for Option<T> {
    const NULL: Value = T::NULL;

    fn encode(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::encode)
    }

    fn decode(value: Value) -> Result<Self> {
        match value {
            Value::Integer(None) | Value::Text(None) => Ok(None),
            value => T::decode(value).map(Some),
        }
    }
}

macro_rules! columns {
    ($kind:ident: $($type:ty),+ => |$ours:ident| $encode:expr, |$theirs:ident| $decode:expr) => {$(
        impl Column for $type {
            const NULL: Value = Value::$kind(None);

            fn encode(&self) -> Value {
                let $ours = self;
                Value::$kind(Some($encode))
            }

            fn decode(value: Value) -> Result<Self> {
                match value {
                    Value::$kind(Some($theirs)) => $decode,
                    _ => Err(unreadable(concat!("something else in place of ", stringify!($type)))),
                }
            }
        }
    )+};
}

columns!(Integer: i64 => |number| *number, |number| Ok(number));
columns!(Integer: bool => |flag| i64::from(*flag), |number| Ok(number != 0));
columns!(Integer: u32 => |count| i64::from(*count), |number| number.try_into().map_err(unreadable));
columns!(Integer: u64, usize => |count| (*count).try_into().unwrap_or(i64::MAX), |number| number.try_into().map_err(unreadable));
columns!(Integer: RequestId, OutboxId, ActionId, CardMessageId => |id| id.0, |number| Ok(Self(number)));
columns!(Integer: Timestamp => |time| time.timestamp_millis(), |number| Self::from_timestamp_millis(number).ok_or_else(|| unreadable(number)));

columns!(Text: String => |text| without_nul(text), |text| Ok(text.into()));
columns!(
    Text: CardId, ChatId, ConversationId, Digest, GroupName, JobId, MessageId, Nonce, RoleName, RuleId, SessionId
    => |id| without_nul(id), |text| Ok(Self::new(text))
);
columns!(
    Text: Account, ActionState, Chat, DropCause, Effect, AuditEvent, Lane, Viewer, RequestState, Scope
    => |value| without_nul(value), |text| text.parse().map_err(unreadable)
);
// Serialising fails only for a path that is not UTF-8. The empty text then fails to be read, which closes the gate.
columns!(
    Text: Action, Content, Destination, OutboxOp, Fault, CardKind, Message, Outbound, Plan, CardQuestion, SessionOrigin, Subject, Text
    => |value| serde_json::to_string(value).unwrap_or_default().into(), |text| serde_json::from_str(&text).map_err(unreadable)
);
