//! The caps on what one sandbox may use.

use std::fmt;

use serde::{Deserialize, Serialize};

const GIB: u64 = 1 << 30;

/// The caps on one sandbox. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Processes and threads together.
    pub processes: u64,
    pub memory: u64,
    /// The size of each temporary folder.
    pub temporary: u64,
    /// The checkout and the home folder together, and any one file.
    pub disk: u64,
    /// The free space that sandboxes must leave on the disk.
    pub free_space: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { processes: 2048, memory: 4 * GIB, temporary: GIB, disk: 20 * GIB, free_space: GIB }
    }
}

/// The cap for which processes were ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Processes,
    Memory,
    Disk,
    FreeSpace,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Processes => "The sandbox had too many processes, so all of them were ended.",
            Self::Memory => "The sandbox ran out of memory, so its largest process was ended.",
            Self::Disk => "The sandbox used too much disk, so its processes were ended. Delete some files.",
            Self::FreeSpace => "The disk is nearly full, so the sandbox's processes were ended. Delete some files.",
        })
    }
}
