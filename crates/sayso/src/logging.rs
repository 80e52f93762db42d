//! Logs, on standard error. A thread of their own writes them, so a reader that stalls never stalls the gateway.

use std::fs::File;
use std::io::{self, IsTerminal, stderr};
use std::os::fd::AsFd;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use tracing::level_filters::LevelFilter;
use tracing::warn;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// How many lines may wait to be written. Any more are dropped.
const BUFFERED_LINES: usize = 2_000;
const REPORT_DROPS_EVERY: Duration = Duration::from_secs(10);

/// The `[log]` settings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Log {
    pub(crate) format: Format,
    pub(crate) level: Option<Level>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Error,
    Warn,
    Info,
    Debug,
}

/// Waits up to a second, when it is dropped, for the last lines to be written.
pub(crate) struct FlushOnDrop(Option<WorkerGuard>);

impl Drop for FlushOnDrop {
    fn drop(&mut self) {
        // With a full buffer the library's guard prints to standard output, which may be the same stalled pipe.
        let (guard, (flushed, wait)) = (self.0.take(), mpsc::channel::<()>());
        thread::spawn(move || drop((guard, flushed)));
        let _ = wait.recv_timeout(Duration::from_secs(1));
    }
}

/// Starts logging.
pub(crate) fn start(log: Log, default: Level) -> io::Result<FlushOnDrop> {
    let level = match log.level.unwrap_or(default) {
        Level::Error => LevelFilter::ERROR,
        Level::Warn => LevelFilter::WARN,
        Level::Info => LevelFilter::INFO,
        Level::Debug => LevelFilter::DEBUG,
    };
    // The thread has its own descriptor, or it would hold the standard library's lock on stderr while it is stalled.
    let output = File::from(stderr().as_fd().try_clone_to_owned()?);
    let (writer, guard) = NonBlockingBuilder::default().lossy(true).buffered_lines_limit(BUFFERED_LINES).finish(output);
    tokio::spawn(report_drops(writer.error_counter()));
    // Libraries are filtered out, because several of them log tokens, or addresses that hold one.
    let ours = Targets::new().with_target("sayso", level);
    let layer = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false).log_internal_errors(false);
    let layer = match log.format {
        Format::Text => layer.with_ansi(stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()).boxed(),
        Format::Json => layer.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(layer.with_filter(ours)).init();
    Ok(FlushOnDrop(Some(guard)))
}

/// Logs how many lines were dropped, once the dropping has stopped.
async fn report_drops(counter: ErrorCounter) {
    let (mut reported, mut seen) = (0, 0);
    loop {
        tokio::time::sleep(REPORT_DROPS_EVERY).await;
        let dropped = counter.dropped_lines();
        if std::mem::replace(&mut seen, dropped) == dropped && dropped > reported {
            warn!("{} log lines were dropped, as standard error was not being read", dropped - reported);
            // If this line was dropped too, the count has moved and the report is made again.
            if counter.dropped_lines() == dropped {
                reported = dropped;
            }
        }
    }
}
