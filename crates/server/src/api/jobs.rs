//! Queues jobs, and tells how they are.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::admit;
use crate::app::{App, Shared};
use crate::form::Form;
use crate::http::{blocking, json};
use crate::jobs::{Order, Queue};
use crate::pictures::Upload;
use crate::problem::Outcome;

/// Changes within this are sent as one, so that quick steps do not flood a page.
const MERGING: Duration = Duration::from_millis(40);

pub(super) type Accepted = Outcome<(StatusCode, Json<Value>)>;

#[derive(Deserialize)]
pub(super) struct Waiting {
    #[serde(default)]
    wait: bool,
}

/// Queues the job that `read` makes of a body.
pub(super) async fn queue(
    app: Arc<App>,
    Waiting { wait }: Waiting,
    read: impl FnOnce(&App) -> Outcome<Order> + Send + 'static,
) -> Accepted {
    let queue = app.queue.clone();
    let order = blocking(move || read(&app)).await?;
    if !wait {
        return Ok((StatusCode::ACCEPTED, Json(queue.submit(order)?.to_json())));
    }
    let ticket = queue.ticket(order)?;
    ticket.end().await?;
    Ok((StatusCode::OK, Json(ticket.to_json())))
}

pub(super) async fn generate(
    State(app): Shared,
    Query(waiting): Query<Waiting>,
    body: Bytes,
) -> Accepted {
    queue(app, waiting, move |app| admit::generate(app, Form::from_json(json(&body)?)?)).await
}

pub(super) async fn upscale(
    State(app): Shared,
    Query(waiting): Query<Waiting>,
    body: Bytes,
) -> Accepted {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        picture: String,
        upscaler: String,
    }

    let read = move |app: &App| {
        let Body { picture, upscaler } = json(&body)?;
        admit::upscale(
            app,
            &Upload::read(&app.gallery, "picture", &picture)?,
            Some(&upscaler),
            None,
        )
    };
    queue(app, waiting, read).await
}

fn all(queue: &Queue) -> Value {
    json!({"jobs": Value::from_iter(queue.jobs().iter().map(|job| job.to_json()))})
}

pub(super) async fn list(State(app): Shared) -> Json<Value> {
    Json(all(&app.queue))
}

pub(super) async fn one(State(app): Shared, Path(id): Path<String>) -> Outcome<Json<Value>> {
    Ok(Json(app.queue.find(&id)?.to_json()))
}

pub(super) async fn cancel(State(app): Shared, Path(id): Path<String>) -> Outcome<Json<Value>> {
    let job = app.queue.find(&id)?;
    job.cancel();
    Ok(Json(job.to_json()))
}

/// A slow client gets each job as it is by then, so nothing piles up for it.
pub(super) async fn events(State(app): Shared) -> impl IntoResponse {
    let event = |name, data: Value| Event::default().event(name).data(data.to_string());
    let mut changes = app.queue.changes();
    let seen = *changes.borrow_and_update();
    let first = event("jobs", all(&app.queue));
    let later = stream::unfold((app.queue.clone(), changes, seen), move |state| async move {
        let (queue, mut changes, seen) = state;
        tokio::time::sleep(MERGING).await;
        if queue.is_closed() {
            return None;
        }
        changes.changed().await.ok()?;
        let now = *changes.borrow_and_update();
        let changed = queue.jobs().into_iter().filter(|job| job.has_changed_since(seen));
        let events = Vec::from_iter(changed.map(|job| event("job", job.to_json())));
        Some((stream::iter(events), (queue, changes, now)))
    });
    let events = stream::iter([first]).chain(later.flatten()).map(Ok::<_, Infallible>);
    Sse::new(events).keep_alive(KeepAlive::default())
}
