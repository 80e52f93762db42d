//! Runs the gateway's tasks, alone or beside other gateways. It imports no stage of the pipeline.

pub(crate) mod cluster;
mod membership;
mod platforms;
mod scheduler;
mod workers;

pub(crate) use membership::Membership;
pub(crate) use platforms::Platforms;
pub(crate) use scheduler::{MAX_TURNS, Scheduler, Stages};
pub(crate) use workers::{Activity, WaitEnd, WakeReceiver, WorkerHandle};
