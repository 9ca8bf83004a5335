//! What the server has and takes, and the models that it offers to download.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Query, State};
use inkwash_diffusion::{InstalledModel, Request, Setting, SettingKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::jobs::{self, Accepted, Waiting};
use crate::app::{App, Shared};
use crate::form::{self, Form};
use crate::http::{blocking, json};
use crate::jobs::{Order, Work};
use crate::limits;
use crate::problem::{Outcome, Problem};

/// The only models that a client can have downloaded: each one's hub id, its gigabytes, and a line on it.
const SUGGESTED: [(&str, f64, &str); 3] = [
    (
        "SimianLuo/LCM_Dreamshaper_v7",
        4.0,
        "Small and quick, in four steps. The one to start with on a CPU.",
    ),
    (
        "black-forest-labs/FLUX.2-klein-4B",
        16.0,
        "Draws, and edits pictures by instruction. Apache-2.0.",
    ),
    ("google/ddpm-cifar10-32", 0.143, "Tiny pictures of 32×32, with no prompt. For a quick try."),
];

pub(super) async fn server(State(app): Shared) -> Json<Value> {
    let folders = app.catalogue.folders.iter().map(|folder| folder.to_string_lossy());
    Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "device": app.device,
        "output": app.gallery.root.to_string_lossy(),
        "model_dirs": Value::from_iter(folders),
        "defaults": app.catalogue.defaults_for(None).to_json(),
        "limits": {
            "body_bytes": limits::LARGEST_BODY,
            "picture_pixels": limits::MOST_PIXELS,
            "count": limits::MOST_PICTURES,
            "queue": limits::LONGEST_QUEUE,
        },
    }))
}

pub(super) async fn settings() -> Json<Value> {
    let describe = |setting: &Setting| {
        let (kind, choices): (_, &[_]) = match setting.kind() {
            SettingKind::Text => ("text", &[]),
            SettingKind::Whole => ("integer", &[]),
            SettingKind::Decimal => ("number", &[]),
            SettingKind::Switch => ("switch", &[]),
            SettingKind::Choice(names) => ("choice", names),
            SettingKind::Weights | SettingKind::Lora => ("weights", &[]),
            SettingKind::Picture => ("picture", &[]),
            _ => ("other", &[]),
        };
        json!({
            "name": setting.name(),
            "help": setting.help(),
            "heading": setting.group(),
            "kind": kind,
            "repeatable": setting.is_repeatable(),
            "choices": choices,
            "weights": form::weights_of(setting),
        })
    };
    Json(json!({"settings": Value::from_iter(Request::settings().iter().map(describe))}))
}

pub(super) async fn list(State(app): Shared) -> Outcome<Json<Value>> {
    blocking(move || {
        let (catalogue, models) = (&app.catalogue, app.catalogue.refresh());
        let suggested = SUGGESTED.map(|(name, gigabytes, about)| {
            let installed =
                models.iter().any(|it| it.name == name && catalogue.abilities(it).is_ok());
            json!({"name": name, "about": about, "gigabytes": gigabytes, "installed": installed})
        });
        Ok(Json(json!({
            "default": catalogue.model(None).ok().map(|model| model.name),
            "models": Value::from_iter(models.iter().map(|model| describe(&app, model))),
            "suggested": suggested,
        })))
    })
    .await
}

fn describe(app: &App, model: &InstalledModel) -> Value {
    let InstalledModel { name, setting, family, kind, .. } = model;
    let mut json = json!({"name": name, "setting": setting, "family": family, "kind": kind});
    match (setting.as_deref() == Some("model")).then(|| app.catalogue.abilities(model)) {
        Some(Ok(abilities)) => {
            let mut defaults = app.catalogue.defaults_for(Some(name));
            defaults.0.retain(|(setting, _)| form::weights_of(setting).is_none());
            defaults.fill(Form::of(&abilities.defaults));
            json["defaults"] = defaults.to_json();
            json["multiple"] = abilities.size_multiple.into();
            json["unsupported"] = json!(abilities.unsupported);
            json["samplers"] = json!(abilities.samplers);
        }
        Some(Err(problem)) => json["problem"] = problem.message.into(),
        None => {}
    }
    json
}

pub(super) async fn download(
    State(app): Shared,
    Query(waiting): Query<Waiting>,
    body: Bytes,
) -> Accepted {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        model: String,
    }

    let read = move |_: &App| {
        let Body { model } = json(&body)?;
        let problem =
            "only the suggested models can be downloaded; put any other into a model folder";
        let (name, ..) = SUGGESTED
            .into_iter()
            .find(|(name, ..)| *name == model)
            .ok_or_else(|| Problem::setting("model", problem))?;
        Ok(Order::new(Work::Download(name), json!({"model": name})))
    };
    jobs::queue(app, waiting, read).await
}
