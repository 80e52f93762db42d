//! The state of the platforms and the queues, and what `sayso doctor` finds.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::routing::get;
use sayso_core::adapter::{Finding, Health};

use crate::access::{Console, HealthReport, Visitor};
use crate::frame::Frame;
use crate::html;
use crate::notice::ReturnTo;
use crate::problem::PageResult;

#[derive(Template)]
#[template(path = "health.html")]
struct HealthPage<'a> {
    frame: &'a Frame,
    report: HealthReport,
}

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/health", get(health).post(check_again))
}

async fn health(frame: Frame, State(console): State<Console>) -> PageResult {
    let mut report = console.health(&frame.visitor).await?;
    report.checks.sort_by_key(|check| match check.finding {
        Finding::Error(_) => 0,
        Finding::Warning(_) => 1,
        Finding::Ok { .. } => 2,
    });
    frame.show(&HealthPage { frame: &frame, report })
}

async fn check_again(visitor: Visitor, State(console): State<Console>) -> PageResult {
    console.check_health_again(&visitor).await?;
    Ok(ReturnTo::page("/health").redirect())
}
