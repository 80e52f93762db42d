//! What surrounds every page: the visitor, the navigation and the notice.

use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::FromRequestParts;
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use sayso_gateway::admin::{Admin, Identity, Person};

use crate::access::{Console, Visitor};
use crate::html;
use crate::notice::Notice;
use crate::problem::{self, PageResult};
use crate::time::LocalClock;

/// The script sends this header when it fetches a page again. Such a request must not use up another tab's notice.
const REFRESH_HEADER: &str = "sayso-refresh";

/// The context of a page, which each handler extracts and `frame.html` renders.
pub(crate) struct Frame {
    pub(crate) visitor: Visitor,
    pub(crate) clock: LocalClock,
    pub(crate) notice: Option<Notice>,
    /// The path and query at which this page can be fetched again.
    pub(crate) address: String,
}

/// An entry in the navigation.
pub(crate) struct Section {
    pub(crate) label: &'static str,
    pub(crate) path: &'static str,
}

/// The hidden fields of a form: the login's token, and the page to return to.
#[derive(Template)]
#[template(path = "parts/hidden_fields.html")]
pub(crate) struct HiddenFields<'a>(&'a Frame);

/// A person's name, which links to their page if the visitor may open it.
#[derive(Template)]
#[template(path = "parts/person.html")]
pub(crate) struct PersonLink {
    person: Person,
    address: Option<String>,
}

impl HtmlSafe for HiddenFields<'_> {}
impl HtmlSafe for PersonLink {}

impl FromRequestParts<Console> for Frame {
    type Rejection = <Visitor as FromRequestParts<Console>>::Rejection;

    async fn from_request_parts(parts: &mut Parts, console: &Console) -> Result<Self, Self::Rejection> {
        let visitor = Visitor::from_request_parts(parts, console).await?;
        let is_navigation = parts.method == Method::GET && !parts.headers.contains_key(REFRESH_HEADER);
        Ok(Self {
            clock: LocalClock::new(visitor.identity.now, &visitor.identity.zone),
            notice: Notice::from_headers(&parts.headers).filter(|_| is_navigation),
            address: parts.uri.path_and_query().map_or("/", |address| address.as_str()).to_owned(),
            visitor,
        })
    }
}

impl Frame {
    pub(crate) fn admin(&self) -> Admin<'_> {
        self.visitor.admin()
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.visitor.identity
    }

    /// Lists the sections that hold something for this visitor. Leaving one out only spares them a refusal.
    pub(crate) fn sections(&self) -> Vec<Section> {
        let Identity { is_admin, is_owner, .. } = *self.identity();
        let sections = [
            ("Inbox", "/", true),
            ("Tasks", "/tasks", true),
            ("Rules", "/rules", is_admin),
            ("People", "/people", is_admin),
            ("Audit", "/audit", is_admin),
            ("Usage", "/usage", true),
            ("Health", "/health", is_owner),
        ];
        sections
            .into_iter()
            .filter(|(.., is_shown)| *is_shown)
            .map(|(label, path, _)| Section { label, path })
            .collect()
    }

    /// Tells whether this page belongs to a section.
    pub(crate) fn is_in(&self, section: &Section) -> bool {
        match self.address.split(['/', '?']).nth(1).unwrap_or_default() {
            "" | "cards" => section.path == "/",
            first => section.path.strip_prefix('/') == Some(first),
        }
    }

    pub(crate) fn hidden_fields(&self) -> HiddenFields<'_> {
        HiddenFields(self)
    }

    pub(crate) fn person(&self, person: &Person) -> PersonLink {
        PersonLink {
            person: person.clone(),
            address: self.identity().is_admin.then(|| html::person_address(&person.account)),
        }
    }

    /// Renders a page that has this frame.
    pub(crate) fn show(&self, page: &impl Template) -> PageResult {
        Ok((self.notice.as_ref().map(|_| Notice::removal()), problem::render(page)?).into_response())
    }
}

impl Section {
    pub(crate) fn icon(&self) -> html::Icon {
        html::icon(self.label)
    }
}
