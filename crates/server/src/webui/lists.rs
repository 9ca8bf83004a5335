//! What clients fill their menus with.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use inkwash_diffusion::{InstalledModel, Sampler, Schedule};
use serde_json::{Value, json};

use crate::app::{App, Shared};
use crate::form::Object;
use crate::http::blocking;

pub(super) fn routes() -> Router<Arc<App>> {
    let fixed = |list: Value| get(|| async { Json(list) });
    let samplers = Sampler::NAMES.iter().filter_map(|name| {
        Some(json!({"name": name.parse::<Sampler>().ok()?.label(), "aliases": [name], "options": {}}))
    });
    let schedules = Schedule::NAMES
        .iter()
        .filter_map(|&name| Some((name, name.parse::<Schedule>().ok()?.label())));
    let schedules = [("automatic", "Automatic")].into_iter().chain(schedules);
    let mut routes = Router::new()
        .route("/samplers", fixed(samplers.collect()))
        .route(
            "/schedulers",
            fixed(schedules.map(|(name, label)| json!({"name": name, "label": label})).collect()),
        )
        .route("/latent-upscale-modes", fixed(json!([{"name": "Latent"}])))
        .route("/scripts", fixed(json!({"txt2img": [], "img2img": []})))
        .route("/cmd-flags", fixed(json!({})))
        .route("/sd-models", installed("model", |models| models.iter().map(checkpoint).collect()))
        .route("/sd-vae", installed("vae", |vaes| vaes.iter().map(checkpoint).collect()))
        .route("/loras", installed("lora", |loras| loras.iter().map(lora).collect()))
        .route("/upscalers", installed("upscaler", upscalers))
        .route("/embeddings", installed("embedding", embeddings));
    for lacking in
        ["/hypernetworks", "/face-restorers", "/prompt-styles", "/extensions", "/script-info"]
    {
        routes = routes.route(lacking, fixed(json!([])));
    }
    // Each list reads the folders afresh anyway.
    for refresh in ["/refresh-checkpoints", "/refresh-vae", "/refresh-loras"] {
        routes = routes.route(refresh, post(|| async { Json(Value::Null) }));
    }
    routes
}

fn installed(
    kind: &'static str,
    describe: fn(&[InstalledModel]) -> Value,
) -> MethodRouter<Arc<App>> {
    get(move |State(app): Shared| {
        blocking(move || Ok(Json(describe(&app.catalogue.of_kind(kind)))))
    })
}

fn checkpoint(model: &InstalledModel) -> Value {
    let name = &model.name;
    json!({"title": name, "model_name": name, "filename": name, "hash": null, "sha256": null, "config": null})
}

fn lora(model: &InstalledModel) -> Value {
    json!({"name": model.name, "alias": model.name, "path": model.name, "metadata": {}})
}

/// SillyTavern puts the latent modes after the first, which it expects to be `None`.
fn upscalers(files: &[InstalledModel]) -> Value {
    let names = ["None", "Lanczos"].into_iter().chain(files.iter().map(|file| &*file.name));
    names.map(|name| json!({"name": name, "model_name": null, "model_path": null, "model_url": null, "scale": null})).collect()
}

fn embeddings(files: &[InstalledModel]) -> Value {
    json!({"loaded": Object::from_iter(files.iter().map(|file| (file.name.clone(), json!({})))), "skipped": {}})
}
