//! Joins the three APIs and the page, and gives each error the shape that its API's clients read.

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use serde_json::json;

use crate::app::App;
use crate::limits::LARGEST_BODY;
use crate::problem::Problem;
use crate::{api, guard, openai, studio, webui};

pub(crate) fn all(app: Arc<App>, token: Option<Arc<str>>) -> Router {
    let unknown =
        || async { Problem::not_found("there is no such route; /api/openapi.json lists ours") };
    Router::new()
        .nest("/api", api::routes())
        .nest("/v1", openai::routes())
        .merge(webui::routes())
        .merge(studio::routes())
        .fallback(unknown)
        .with_state(app)
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(middleware::from_fn_with_state(token, guard::guard))
        .layer(middleware::from_fn(write_errors))
}

async fn write_errors(request: Request, next: Next) -> Response {
    let api = request.uri().path().split('/').nth(1).unwrap_or_default().to_owned();
    let response = next.run(request).await;
    if response.status().as_u16() < 400 {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let problem = match head.extensions.remove::<Problem>() {
        Some(problem) => problem,
        None if head.status == StatusCode::PAYLOAD_TOO_LARGE => guard::too_large(),
        // axum's own refusals are plain text, or empty.
        None => match axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default() {
            text if text.is_empty() => Problem::new(head.status, head.status),
            text => Problem::new(head.status, String::from_utf8_lossy(&text)),
        },
    };
    let body = match api.as_str() {
        "v1" => openai::error(&problem, &mut head),
        "sdapi" | "controlnet" => webui::error(&problem),
        _ => json!({"error": problem}),
    };
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
    Response::from_parts(head, body.to_string().into())
}
