//! Scheduled jobs.

use sayso_core::id::JobId;
use sayso_core::origin::{Account, Stamp};
use sayso_core::schedule::Schedule;
use sayso_core::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::column::{args, json_columns};
use crate::people::linked_accounts;
use crate::row::Row;
use crate::{Queries, Record, Result, WriteTx};

/// A scheduled job.
#[derive(Clone, Debug, Serialize)]
pub struct Job {
    pub id: JobId,
    #[serde(flatten)]
    pub plan: Plan,
    pub due_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

/// What a job does, when, and on whose authority.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub stamp: Stamp,
    pub maker_name: String,
    pub schedule: Schedule,
    pub prompt: String,
    /// Whether the prompt may hold words that are not its maker's own.
    #[serde(rename = "borrowed")]
    pub has_third_party_text: bool,
}

json_columns!(Plan);

macro_rules! jobs {
    ($($rest:expr),*) => {
        concat!("SELECT id, plan, due_at, expires_at FROM jobs ", $($rest),*)
    };
}

fn job(row: &mut Row) -> Result<Job> {
    Ok(Job {
        id: row.id(Record::Job)?,
        plan: row.get("plan")?,
        due_at: row.get("due_at")?,
        expires_at: row.get("expires_at")?,
    })
}

impl Queries {
    pub async fn job(&mut self, id: &JobId) -> Result<Option<Job>> {
        self.fetch_optional(jobs!("WHERE id = $1"), args![id], job).await
    }

    /// Returns every job, in the order that they are due.
    pub async fn jobs(&mut self) -> Result<Vec<Job>> {
        self.fetch_decodable(jobs!("ORDER BY due_at"), args![], job).await
    }

    /// Returns the jobs that a person made from any of their accounts.
    pub async fn jobs_of(&mut self, account: &Account) -> Result<Vec<Job>> {
        self.fetch_decodable(jobs!("WHERE account IN ", linked_accounts!(), " ORDER BY due_at"), args![account], job)
            .await
    }

    /// Returns up to `count` jobs that are due, earliest first.
    pub async fn due_jobs(&mut self, now: Timestamp, count: u32) -> Result<Vec<Job>> {
        self.fetch_all(jobs!("WHERE due_at <= $1 ORDER BY due_at LIMIT $2"), args![now, count], job).await
    }
}

impl WriteTx {
    pub async fn add_job(&mut self, job: &Job) -> Result<()> {
        let sql = "INSERT INTO jobs (id, account, plan, due_at, expires_at) VALUES ($1, $2, $3, $4, $5)";
        self.execute(sql, args![job.id, job.plan.stamp.maker.account(), job.plan, job.due_at, job.expires_at]).await
    }

    /// Stores a job's plan and next time. Returns false if it was no longer due at `was_due_at`.
    pub async fn update_job(&mut self, job: &Job, was_due_at: Timestamp) -> Result<bool> {
        let sql = "UPDATE jobs SET plan = $2, due_at = $3 WHERE id = $1 AND due_at = $4";
        self.execute_any(sql, args![job.id, job.plan, job.due_at, was_due_at]).await
    }

    /// Deletes a job. Returns false if there was none.
    pub async fn remove_job(&mut self, id: &JobId) -> Result<bool> {
        self.execute_any("DELETE FROM jobs WHERE id = $1", args![id]).await
    }
}
