//! The links from one page of a list to the next.

use std::num::NonZeroU32;

use askama::Template;
use askama::filters::HtmlSafe;
use sayso_gateway::admin::PageRequest;
use serde::Deserialize;
use url::form_urlencoded::{Serializer, parse};

/// How many rows a page of a list holds.
pub(crate) const PAGE_SIZE: u32 = 50;

/// Where a page starts: at a number in a short list, or before an id in one that only grows.
#[derive(Clone, Copy, Default, Deserialize)]
pub(crate) struct Position {
    page: Option<NonZeroU32>,
    pub(crate) before: Option<i64>,
}

/// The links under a list. Each is an address with its label.
#[derive(Template)]
#[template(path = "parts/pager.html")]
pub(crate) struct Pager {
    previous: Option<(String, &'static str)>,
    next: Option<(String, &'static str)>,
}

impl HtmlSafe for Pager {}

impl Position {
    pub(crate) fn number(self) -> u32 {
        self.page.map_or(1, NonZeroU32::get)
    }

    pub(crate) fn request(self) -> PageRequest {
        PageRequest { number: self.number(), size: PAGE_SIZE }
    }

    /// Returns how many items come before this page.
    pub(crate) fn skipped(self, page_size: usize) -> usize {
        (self.number() as usize - 1).saturating_mul(page_size)
    }

    /// Links the numbered page at `address` to its neighbours.
    pub(crate) fn numbered(self, address: &str, has_more: bool) -> Pager {
        let link = |number: u32| with_parameter(address, "page", (number > 1).then_some(number.into()));
        Pager {
            previous: (self.number() > 1).then(|| (link(self.number() - 1), "Previous")),
            next: has_more.then(|| (link(self.number().saturating_add(1)), "Next")),
        }
    }

    /// Links the page at `address` to the newest rows, and to those before `next`.
    pub(crate) fn chronological(self, address: &str, next: Option<i64>) -> Pager {
        Pager {
            previous: self.before.map(|_| (with_parameter(address, "before", None), "Newest")),
            next: next.map(|_| (with_parameter(address, "before", next), "Older")),
        }
    }
}

/// Sets or removes one parameter of an address, and keeps the others.
pub(crate) fn with_parameter(address: &str, name: &str, value: Option<i64>) -> String {
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let others = parse(query.as_bytes()).filter(|(key, value)| key != name && !value.is_empty());
    let own = value.map(|value| (name, value.to_string()));
    match Serializer::new(String::new()).extend_pairs(others).extend_pairs(own).finish() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_links_keep_the_filters() {
        let position = Position { page: NonZeroU32::new(2), before: Some(9) };
        let pager = position.chronological("/audit?person=a%26b&event=&before=9", Some(4));
        assert_eq!(pager.previous.unwrap().0, "/audit?person=a%26b");
        assert_eq!(pager.next.unwrap().0, "/audit?person=a%26b&before=4");
        let pager = position.numbered("/rules?page=2", false);
        assert_eq!((pager.previous.unwrap().0.as_str(), pager.next), ("/rules", None));
    }
}
