//! Stores changes to policy, jobs and limits. The decisions themselves are pure functions in core.

pub(crate) mod changes;
pub(crate) mod history;
pub(crate) mod jobs;
pub(crate) mod limits;
pub(crate) mod projects;
pub(crate) mod review;
pub(crate) mod taint;
