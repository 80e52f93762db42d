//! The page that confirms a sign-in link, and the visitor's own account.

use askama::Template;
use axum::Router;
use axum::routing::get;

use crate::access::{Console, Link};
use crate::frame::Frame;
use crate::html;
use crate::problem::{PageResult, render};

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage {
    link: Link,
}

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage<'a> {
    frame: &'a Frame,
}

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/login/{secret}", get(login)).route("/account", get(account))
}

/// Asks before it signs in, so that a chat's link preview does not use the link up.
async fn login(link: Link) -> PageResult {
    render(&LoginPage { link })
}

async fn account(frame: Frame) -> PageResult {
    frame.show(&AccountPage { frame: &frame })
}
