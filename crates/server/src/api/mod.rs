//! Our own API, which the page uses. `openapi.rs` describes it.

mod gallery;
mod jobs;
mod models;
mod openapi;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Json, Router};

use crate::app::App;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/openapi.json", get(|| async { Json(openapi::description()) }))
        .route("/server", get(models::server))
        .route("/settings", get(models::settings))
        .route("/models", get(models::list))
        .route("/downloads", post(models::download))
        .route("/jobs", get(jobs::list).post(jobs::generate))
        .route("/jobs/{id}", get(jobs::one))
        .route("/jobs/{id}/cancel", post(jobs::cancel))
        .route("/upscales", post(jobs::upscale))
        .route("/events", get(jobs::events))
        .route("/gallery", get(gallery::list))
        .route("/gallery/{name}", get(gallery::details).delete(gallery::delete))
        .route("/gallery/{name}/file", get(gallery::file))
        .route("/gallery/{name}/thumbnail", get(gallery::thumbnail))
        .route("/trash/{id}/restore", post(gallery::restore))
        .route("/recipes", post(gallery::recipe))
        .route("/strokes", post(gallery::strokes))
}
