//! The web UI's settings: `options` for all later requests, and `override_settings` for one.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use serde_json::{Value, json};

use super::keys::{Keys, is_off, lacking};
use crate::app::{App, Shared};
use crate::form::Form;
use crate::http::{blocking, json, lock};
use crate::problem::{Outcome, Problem};

/// Theirs and ours.
const KEYS: [(&str, &str); 5] = [
    ("sd_model_checkpoint", "model"),
    ("sd_vae", "vae"),
    ("randn_source", "noise"),
    ("eta_noise_seed_delta", "ensd"),
    ("CLIP_stop_at_last_layers", "clip-skip"),
];
/// Settings whose names start so are about its page, its files and its caches, and shape no picture.
const HOUSEKEEPING: [&str; 13] = [
    "add_",
    "directories_",
    "do_not_",
    "enable_pnginfo",
    "grid_",
    "jpeg_",
    "live_preview",
    "outdir_",
    "return_",
    "samples_",
    "save_",
    "sd_checkpoint",
    "show_",
];

/// Changes the `chosen` settings as the web UI's `keys` say.
pub(super) fn apply(app: &App, mut keys: Keys, chosen: &mut Form) -> Outcome<()> {
    let find = |key, kind, name: &str| {
        app.catalogue.find(kind, name).map(|it| it.name).map_err(|it| it.of(key))
    };
    if let Some(name) = keys.text("sd_model_checkpoint")? {
        chosen.set("model", find("sd_model_checkpoint", "model", &name)?)?;
    }
    let vae = keys.text("sd_vae")?;
    // SillyTavern names its VAE for Forge too.
    keys.require("forge_additional_modules", |names| is_off(names) || *names == json!([vae]))?;
    match vae.as_deref() {
        Some("Automatic" | "None" | "auto") => chosen.remove("vae"),
        Some(name) => chosen.set("vae", find("sd_vae", "vae", name)?)?,
        None => {}
    }
    match keys.number("CLIP_stop_at_last_layers")? {
        // To the web UI this means the model's own layer, which for SDXL is not the last.
        Some(1.0) => chosen.remove("clip-skip"),
        layer => chosen.set("clip-skip", layer)?,
    }
    chosen.set("noise", keys.text("randn_source")?.map(|source| source.to_lowercase()))?;
    match keys.number("eta_noise_seed_delta")? {
        Some(0.0) => chosen.remove("ensd"),
        delta => chosen.set("ensd", delta)?,
    }
    keys.require("emphasis", |emphasis| emphasis == "Original")?;
    let matters = |key: &str| !HOUSEKEEPING.iter().any(|start| key.starts_with(start));
    if let Some((key, value)) = keys.0.iter().find(|(key, value)| matters(key) && !is_off(value)) {
        return Err(lacking(key, value));
    }
    let checked = chosen.request(|_, name| Ok(name.into())).and_then(|it| Ok(it.check()?));
    checked.map_err(|problem: Problem| problem.renamed(&KEYS))
}

pub(super) async fn get(State(app): Shared) -> Outcome<Json<Value>> {
    blocking(move || {
        let chosen = lock(&app.web_ui_options).clone();
        let defaults = app.catalogue.defaults_for(None);
        let model = app.catalogue.model(chosen.get("model")).ok();
        Ok(Json(json!({
            "sd_model_checkpoint": model.map(|model| model.name),
            "sd_vae": chosen.get("vae").unwrap_or("Automatic"),
            "CLIP_stop_at_last_layers": chosen.get("clip-skip").and_then(|it| it.parse().ok()).unwrap_or(1),
            "randn_source": chosen.get("noise").or(defaults.get("noise")).unwrap_or("cpu").to_uppercase(),
            "eta_noise_seed_delta": chosen.get("ensd").and_then(|it| it.parse::<u64>().ok()).unwrap_or(0),
            "samples_format": "png",
        })))
    })
    .await
}

/// Either all of the changes hold, or none.
pub(super) async fn set(State(app): Shared, body: Bytes) -> Outcome<Json<Value>> {
    blocking(move || {
        let mut chosen = lock(&app.web_ui_options).clone();
        apply(&app, Keys(json(&body)?), &mut chosen)?;
        *lock(&app.web_ui_options) = chosen;
        Ok(Json(Value::Null))
    })
    .await
}
