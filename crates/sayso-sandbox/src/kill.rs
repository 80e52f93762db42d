//! Ending a process together with its descendants.

use std::collections::HashSet;
use std::fs;

use rustix::process::{Pid, Signal, kill_process};

/// Kills these processes and all below them, whatever groups or sessions they have moved to.
///
/// Each is stopped before its children are listed, so that none can fork or be orphaned out of reach.
pub(crate) fn kill_trees(roots: impl IntoIterator<Item = Pid>) {
    let (mut pending, mut stopped) = (Vec::from_iter(roots), HashSet::new());
    while let Some(process) = pending.pop() {
        if stopped.insert(process) && kill_process(process, Signal::STOP).is_ok() {
            pending.extend(children(process));
        }
    }
    for process in stopped {
        let _already_gone = kill_process(process, Signal::KILL);
    }
}

/// Lists a process's children. Only Linux can tell.
pub(crate) fn children(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero())).into_iter().flatten().flatten();
    let listed: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    listed.split_whitespace().filter_map(parse_pid).collect()
}

pub(crate) fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|id| *id > 0)?)
}
