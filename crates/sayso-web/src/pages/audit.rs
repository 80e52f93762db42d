//! The audit, with its filters.

mod export;

use askama::Template;
use axum::Router;
use axum::extract::Query;
use axum::routing::get;
use sayso_core::audit::AuditEvent;
use sayso_core::outbound::Text;
use sayso_gateway::admin::{AuditView, Batch};
use strum::VariantNames;

use crate::access::Console;
use crate::filter::Filter;
use crate::frame::Frame;
use crate::html;
use crate::paging::{PAGE_SIZE, Pager, Position, with_parameter};
use crate::problem::PageResult;

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage<'a> {
    frame: &'a Frame,
    filter: Filter,
    /// Why the filter could not be applied.
    mistake: Option<Text>,
    events: Batch<AuditView>,
    pager: Pager,
}

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/audit", get(audit)).route("/audit.csv", get(export::download))
}

async fn audit(frame: Frame, Query(filter): Query<Filter>, Query(position): Query<Position>) -> PageResult {
    let admin = frame.admin();
    let (events, mistake) = match filter.for_audit(&frame).await {
        Ok(search) => (admin.audit_events(&search, position.before, PAGE_SIZE).await?, None),
        Err(error) => (Batch { items: Vec::new(), next: None }, Some(error.explain()?)),
    };
    let pager = position.chronological(&frame.address, events.next);
    frame.show(&AuditPage { frame: &frame, filter, mistake, events, pager })
}

impl AuditPage<'_> {
    /// Returns the address of all the events that pass this page's filter, as CSV.
    fn export_address(&self) -> String {
        with_parameter(&self.frame.address, "before", None).replacen("/audit", "/audit.csv", 1)
    }
}
