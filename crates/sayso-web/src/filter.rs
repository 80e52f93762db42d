//! The filters of the lists of past requests and audit events, as they are typed.

use std::str::FromStr;

use jiff::civil::Date;
use sayso_core::id::{ProjectName, RequestId};
use sayso_core::literal;
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_core::time::Timestamp;
use sayso_gateway::admin::{AdminError, AuditSearch, RequestFilter};
use serde::Deserialize;

use crate::frame::Frame;
use crate::problem::{self, PageResult};

/// The fields of a filter form. An empty one matches everything.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Filter {
    pub(crate) person: String,
    pub(crate) project: String,
    pub(crate) state: String,
    pub(crate) event: String,
    pub(crate) request: String,
    pub(crate) from: String,
    pub(crate) to: String,
}

/// Why a filter can't be applied.
pub(crate) enum FilterError {
    Unreadable(Text),
    Admin(AdminError),
}

impl Filter {
    pub(crate) fn is_set(&self) -> bool {
        *self != Self::default()
    }

    pub(crate) async fn for_requests(&self, frame: &Frame) -> Result<RequestFilter, FilterError> {
        let (since, until) = self.period(frame)?;
        let project = filled(&self.project).map(|name| ProjectName::new(name.to_lowercase()));
        let state = read(&self.state, "an outcome. Pick one from the list.")?;
        Ok(RequestFilter { person: self.account(frame).await?, project, state, since, until })
    }

    pub(crate) async fn for_audit(&self, frame: &Frame) -> Result<AuditSearch, FilterError> {
        let (since, until) = self.period(frame)?;
        let request = read(self.request.trim().trim_start_matches('#'), "a request's number.")?.map(RequestId);
        let event = read(&self.event, "an event. Pick one from the list.")?;
        Ok(AuditSearch { person: self.account(frame).await?, request, event, since, until })
    }

    async fn account(&self, frame: &Frame) -> Result<Option<Account>, FilterError> {
        match filled(&self.person) {
            Some(typed) => frame.admin().find_person(typed).await.map(Some).map_err(FilterError::Admin),
            None => Ok(None),
        }
    }

    /// Returns the start of the first day and the end of the last, in the visitor's zone.
    fn period(&self, frame: &Frame) -> Result<(Option<Timestamp>, Option<Timestamp>), FilterError> {
        let day = |text: &str| read::<Date>(text, "a date. Write one as 2027-03-01.");
        let (from, to) = (day(&self.from)?, day(&self.to)?);
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            return Err(FilterError::Unreadable(Text::default().plain("The first day is after the last. Swap them.")));
        }
        let start = |day| frame.clock.start_of(day);
        Ok((from.and_then(start), to.and_then(|day| day.tomorrow().ok()).and_then(start)))
    }
}

impl FilterError {
    /// Returns the sentence to show beside the form, unless the error needs a page of its own.
    pub(crate) fn explain(self) -> PageResult<Text> {
        match self {
            Self::Unreadable(text) => Ok(text),
            Self::Admin(error) => problem::mistake(error),
        }
    }
}

fn filled(field: &str) -> Option<&str> {
    Some(field.trim()).filter(|text| !text.is_empty())
}

/// Parses a field that may be empty. `expected` completes "… is not".
fn read<T: FromStr>(field: &str, expected: &str) -> Result<Option<T>, FilterError> {
    let unreadable = || Text::default().code(literal::name(field)).plain(format!(" is not {expected}"));
    filled(field).map(|text| text.to_lowercase().parse().map_err(|_| FilterError::Unreadable(unreadable()))).transpose()
}
