//! Serves the studio, whose files are part of the program.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../studio/", $path))),)*]
    };
}

const PAGE: &str = "index.html";

/// Each file's path in `studio/`, and its text.
const FILES: &[(&str, &str)] = embed![
    "canvas/canvas.js",
    "canvas/drawing.js",
    "canvas/edges.js",
    "canvas/layers.js",
    "canvas/photo.js",
    "canvas/pointers.js",
    "canvas/viewport.js",
    "core/api.js",
    "core/catalogue.js",
    "core/dom.js",
    "core/icons.js",
    "core/signal.js",
    "core/storage.js",
    "core/toast.js",
    "core/views.js",
    "css/base.css",
    "css/canvas.css",
    "css/form.css",
    "css/jobs.css",
    "css/layout.css",
    "css/pictures.css",
    "drops.js",
    "form/attachments.js",
    "form/draft.js",
    "form/errors.js",
    "form/fields.js",
    "form/form.js",
    "form/loras.js",
    "form/request.js",
    "form/reuse.js",
    "icon.svg",
    "index.html",
    "jobs/downloads.js",
    "jobs/jobs.js",
    "jobs/progress.js",
    "jobs/queue.js",
    "keys.js",
    "main.js",
    "pictures/actions.js",
    "pictures/gallery.js",
    "pictures/listing.js",
    "pictures/viewer.js",
];

/// The page at `/`, and its parts under `/studio/`.
pub(crate) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(path, text)| {
        let route = if path == PAGE { "/".into() } else { format!("/studio/{path}") };
        // A page that a browser has kept must not meet a newer server.
        let headers = [(CONTENT_TYPE, content_type(path)), (CACHE_CONTROL, "no-cache")];
        router.route(&route, get((headers, text)))
    })
}

fn content_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    }
}
