//! The time by the system's clock, in which the platforms' own ids count.

use std::time::{Duration, UNIX_EPOCH};

/// How far back to catch up, which is as long as Telegram keeps messages.
const LOOK_BACK: Duration = Duration::from_secs(24 * 60 * 60);

/// Returns the time since the Unix epoch.
pub(crate) fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Returns how long ago a platform's timestamp was, given in seconds since the Unix epoch. Zero stands for none.
pub(crate) fn since(seconds: u64) -> Duration {
    if seconds == 0 { Duration::ZERO } else { Duration::from_secs(now().as_secs().saturating_sub(seconds)) }
}

/// Returns the time before which messages are too old to catch up on.
pub(crate) fn horizon() -> Duration {
    now().saturating_sub(LOOK_BACK)
}
