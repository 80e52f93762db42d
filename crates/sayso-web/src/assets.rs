//! The stylesheet, the script and the icon, which are built into the program.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;
use sayso_core::id::Digest;

use crate::access::Console;

const STYLESHEET: &str = concat!(
    include_str!("../assets/base.css"),
    include_str!("../assets/components.css"),
    include_str!("../assets/pages.css"),
);

/// Each file's path, media type and content.
const FILES: [(&str, &str, &str); 3] = [
    ("/assets/console.css", "text/css; charset=utf-8", STYLESHEET),
    ("/assets/live.js", "text/javascript; charset=utf-8", include_str!("../assets/live.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

pub(crate) fn routes() -> Router<Console> {
    FILES.into_iter().fold(Router::new(), |router, (path, media_type, content)| {
        let headers = [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=31536000, immutable")];
        router.route(path, get((headers, content)))
    })
}

/// Returns a file's address. It holds a hash of the content, so that a browser may keep the file until an upgrade.
pub(crate) fn address(name: &str) -> String {
    static VERSION: LazyLock<Digest> = LazyLock::new(|| Digest::of(FILES.map(|(.., content)| content)));
    format!("/assets/{name}?v={:.12}", *VERSION)
}
