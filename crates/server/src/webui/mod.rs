//! AUTOMATIC1111's API, as far as the usual clients use it.

mod controlnet;
mod extras;
mod generate;
mod keys;
mod lists;
mod options;
mod read;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};

use crate::app::App;
use crate::problem::Problem;

pub(crate) fn routes() -> Router<Arc<App>> {
    let routes = Router::new()
        .route("/txt2img", post(generate::from_text))
        .route("/img2img", post(generate::from_picture))
        .route("/progress", get(generate::progress))
        .route("/interrupt", post(generate::interrupt))
        .route("/options", get(options::get).post(options::set))
        .route("/extra-single-image", post(extras::upscale))
        .route("/png-info", post(extras::settings))
        .merge(lists::routes());
    Router::new().nest("/sdapi/v1", routes).nest("/controlnet", controlnet::routes())
}

pub(crate) fn error(problem: &Problem) -> Value {
    let message = problem.to_string();
    json!({"error": problem.status.canonical_reason(), "detail": message, "errors": message, "body": ""})
}
