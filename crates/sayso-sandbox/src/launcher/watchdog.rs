//! The caps on processes and memory, as the launcher enforces them.
//!
//! The kernel ignores `RLIMIT_NPROC` for root, and has no limit on total memory but a cgroup. So the launcher also
//! measures both, which works everywhere and lets it say why processes were ended.

use std::{fs, io};

use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};

use crate::kill::parse_pid;
use crate::limits::Limits;

/// How far the kernel's cap on processes lies above the watchdog's, so that a fork bomb is ended and not just held.
const PROCESS_MARGIN: u64 = 64;

pub(super) enum Excess {
    Processes,
    Memory { largest: Pid },
}

/// Applies the limits that children inherit, and shields the launcher from them.
pub(super) fn prepare(limits: Option<Limits>) -> io::Result<()> {
    if let Some(limits) = limits {
        lower(Resource::Nproc, limits.processes.saturating_add(PROCESS_MARGIN))?;
        lower(Resource::Fsize, limits.disk)?;
        lower(Resource::Core, 0)?;
        // If the machine runs out of memory, the kernel should pick a sandbox and not the gateway.
        let _best_effort = fs::write("/proc/self/oom_score_adj", "800");
    }
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{DumpableBehavior, getpid, set_child_subreaper, set_dumpable_behavior};
        // Children can now neither trace the launcher nor open its descriptors.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        set_child_subreaper(Some(getpid()))?;
    }
    Ok(())
}

fn lower(resource: Resource, value: u64) -> io::Result<()> {
    let value = Some(getrlimit(resource).maximum.map_or(value, |maximum| maximum.min(value)));
    Ok(setrlimit(resource, Rlimit { current: value, maximum: value })?)
}

/// Measures the namespace's processes against the caps.
pub(super) fn excess(limits: Limits) -> io::Result<Option<Excess>> {
    let listed = fs::read_dir("/proc")?.flatten().filter_map(|entry| parse_pid(entry.file_name().to_str()?));
    let cap = usize::try_from(limits.processes).unwrap_or(usize::MAX);
    let processes: Vec<_> = listed.filter(|process| !process.is_init()).take(cap.saturating_add(1)).collect();
    if processes.len() > cap {
        return Ok(Some(Excess::Processes));
    }
    let (mut threads, mut sizes) = (0, Vec::new());
    for process in processes {
        let Some(status) = read(process, "status") else { continue };
        threads += sum(&status, &["Threads:"]);
        sizes.push((sum(&status, &["RssAnon:", "RssShmem:"]), process));
    }
    if threads > limits.processes {
        return Ok(Some(Excess::Processes));
    }
    let fits = |sizes: &[(u64, Pid)]| sizes.iter().map(|(kib, _)| kib << 10).sum::<u64>() <= limits.memory;
    if fits(&sizes) {
        return Ok(None);
    }
    // Forked processes share pages. The proportional size counts each page once, but is dearer to read.
    for (kib, process) in &mut sizes {
        *kib = read(*process, "smaps_rollup").map_or(*kib, |maps| sum(&maps, &["Pss_Anon:", "Pss_Shmem:"]));
    }
    let largest = sizes.iter().max_by_key(|(kib, _)| *kib).filter(|_| !fits(&sizes));
    Ok(largest.map(|(_, largest)| Excess::Memory { largest: *largest }))
}

/// A process chooses its own name, so the file need not be UTF-8.
fn read(process: Pid, file: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{}/{file}", process.as_raw_nonzero())).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

fn sum(text: &str, fields: &[&str]) -> u64 {
    let values = text.lines().filter_map(|line| fields.iter().find_map(|field| line.strip_prefix(field)));
    values.filter_map(|value| value.split_whitespace().next()?.parse::<u64>().ok()).sum()
}
