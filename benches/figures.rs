//! Taking figures, and printing them as Markdown tables.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Length {
    Short,
    Long,
}

impl Length {
    /// About 30 characters, or about 1,900. From 2,048 on, a Telegram message waits for the rest of a paste.
    pub(crate) fn message(self, marker: &str) -> String {
        let padding = "The *deploy* of `api` finished at noon, with 3 < 4 checks & no alarms.\n";
        format!("{}what is the state of {marker}.", padding.repeat(if let Self::Long = self { 27 } else { 0 }))
    }
}

pub(crate) fn millis(span: Duration) -> f64 {
    span.as_secs_f64() * 1e3
}

pub(crate) async fn timed(work: impl Future) -> f64 {
    let start = Instant::now();
    work.await;
    millis(start.elapsed())
}

/// Samples each subject once a round, after a pause, and returns each one's samples.
pub(crate) async fn in_turns<T, const N: usize>(
    subjects: &[T; N],
    rounds: u64,
    pause: Duration,
    sample: impl AsyncFn(&T, u64) -> f64,
) -> [Vec<f64>; N] {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..rounds {
        for (subject, samples) in subjects.iter().zip(&mut samples) {
            tokio::time::sleep(pause).await;
            samples.push(sample(subject, round).await);
        }
    }
    samples
}

pub(crate) fn quantile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}

pub(crate) fn median(samples: Vec<f64>) -> f64 {
    quantile(samples, 0.5)
}

/// Proportional set size.
pub(crate) fn megabytes(pid: u32) -> f64 {
    let rollup = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let kilobytes = rollup.lines().find_map(|line| line.strip_prefix("Pss:")).unwrap();
    kilobytes.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

/// Of all its living threads, from the scheduler's own count of nanoseconds.
pub(crate) fn cpu_millis(pid: u32) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let stats = threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    stats.map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum()
}

pub(crate) fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| | {} |\n|---|{}", columns.join(" | "), "---:|".repeat(columns.len()));
}

/// Stands for a figure whose program is not installed. Any ratio with it is not measured either.
pub(crate) const NOT_MEASURED: f64 = f64::NAN;

pub(crate) fn row(name: &str, values: impl IntoIterator<Item = f64>) {
    let cell = |value: f64| match value {
        _ if value.is_nan() => "not measured".into(),
        _ => format!("{value:.*}", if value < 10.0 { 2 } else { usize::from(value < 100.0) }),
    };
    println!("| {name} | {} |", values.into_iter().map(cell).collect::<Vec<_>>().join(" | "));
}
