//! The time by the system's clock, in which the platforms' own ids count.

use std::time::{Duration, UNIX_EPOCH};

/// How far back to catch up, which is as long as Telegram keeps messages.
const LOOK_BACK: Duration = Duration::from_secs(24 * 60 * 60);

/// Returns the time since the Unix epoch.
pub(crate) fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Returns the time before which messages are too old to catch up on.
pub(crate) fn horizon() -> Duration {
    now().saturating_sub(LOOK_BACK)
}
