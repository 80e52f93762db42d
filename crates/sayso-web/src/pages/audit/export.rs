//! Exports the audit as CSV. It is streamed a batch at a time, so its size is not limited by memory.

use axum::BoxError;
use axum::body::Body;
use axum::extract::Query;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use csv::{QuoteStyle, Terminator, WriterBuilder};
use futures_util::{StreamExt, stream};
use sayso_gateway::admin::{AuditSearch, AuditView, Person};

use crate::access::Visitor;
use crate::filter::Filter;
use crate::frame::Frame;
use crate::problem::{PageResult, Problem};
use crate::time::rfc3339;

/// A batch is read and written in one go, so a small one keeps the gateway's thread free for taps.
const BATCH_SIZE: u32 = 250;
/// The byte-order mark makes Excel read the file as UTF-8.
const HEADER: &str = "\u{feff}id,time,event,account,name,actor,actor_name,chat,request,card,rule,reason\r\n";

pub(super) async fn download(frame: Frame, Query(filter): Query<Filter>) -> PageResult {
    let search = match filter.for_audit(&frame).await {
        Ok(search) => search,
        Err(error) => return Err(Problem::invalid(&error.explain()?)),
    };
    // The first batch is read before the response starts, so that a refusal gets its own status.
    let first = frame.admin().audit_events(&search, None, BATCH_SIZE).await?;
    let start = stream::iter([Ok(HEADER.as_bytes().to_vec()), encode(&first.items)]);
    let rest = stream::try_unfold(Cursor { visitor: frame.visitor, search, before: first.next }, Cursor::advance);
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8; header=present"),
        (CONTENT_DISPOSITION, "attachment; filename=\"sayso-audit.csv\""),
    ];
    Ok((headers, Body::from_stream(start.chain(rest))).into_response())
}

/// Where an export has got to.
struct Cursor {
    visitor: Visitor,
    search: AuditSearch,
    /// None once the oldest row has been sent.
    before: Option<i64>,
}

impl Cursor {
    /// Reads the next batch. An error breaks the download off, so that a part can't be taken for the whole.
    async fn advance(self) -> Result<Option<(Vec<u8>, Self)>, BoxError> {
        if self.before.is_none() {
            return Ok(None);
        }
        if !self.visitor.is_signed_in().await? {
            return Err("the login ended during the export".into());
        }
        let batch = self.visitor.admin().audit_events(&self.search, self.before, BATCH_SIZE).await?;
        Ok(Some((encode(&batch.items)?, Self { before: batch.next, ..self })))
    }
}

fn encode(events: &[AuditView]) -> Result<Vec<u8>, BoxError> {
    // Quoting every field also holds it together where a spreadsheet splits on semicolons.
    let mut writer =
        WriterBuilder::new().quote_style(QuoteStyle::Always).terminator(Terminator::CRLF).from_writer(Vec::new());
    let name = |person: &Option<Person>| text_cell(person.as_ref().and_then(|person| person.name.as_ref()));
    for AuditView { row, person, actor, reason } in events {
        writer.write_record([
            row.id.to_string(),
            rfc3339(row.at),
            row.entry.event.to_string(),
            text_cell(row.entry.account.as_ref()),
            name(person),
            text_cell(row.entry.actor.as_ref()),
            name(actor),
            text_cell(row.entry.chat.as_ref()),
            row.entry.request.map(|id| id.to_string()).unwrap_or_default(),
            text_cell(row.entry.card.as_ref()),
            text_cell(row.entry.rule.as_ref()),
            text_cell(Some(reason)),
        ])?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula, or turn into a number.
fn text_cell(value: Option<impl ToString>) -> String {
    let text = value.map(|value| value.to_string()).unwrap_or_default();
    let is_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula || text.trim().parse().is_ok_and(|number: f64| !number.is_nan()) { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        for text in ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t1", "\r=1", "＝1", "00123456", "1234e567"] {
            assert_eq!(text_cell(Some(text)), format!("'{text}"));
        }
        for text in ["", "Alice", "Nan", "a = b", "1f00aa32", "chat:-5"] {
            assert_eq!(text_cell(Some(text)), text);
        }
    }
}
