//! `alwayson_scripts`, of which we have the ControlNet extension.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use inkwash_diffusion::Preprocess;
use inkwash_diffusion::weights::excerpt;
use serde_json::{Value, json};

use super::keys::{Keys, is_off};
use crate::app::{App, Shared};
use crate::form::Form;
use crate::http::blocking;
use crate::problem::{Outcome, Problem};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/version", get(|| async { Json(json!({"version": 3})) }))
        .route("/module_list", get(|| async { Json(json!({"module_list": Preprocess::NAMES})) }))
        .route("/model_list", get(models))
}

async fn models(State(app): Shared) -> Outcome<Json<Value>> {
    let models = blocking(move || Ok(app.catalogue.of_kind("controlnet"))).await?;
    Ok(Json(json!({"model_list": Value::from_iter(models.into_iter().map(|it| it.name))})))
}

fn is_disabled(argument: &Value) -> bool {
    let switches = ["enabled", "enable", "ad_tab_enable"];
    is_off(argument) || switches.iter().any(|&switch| argument[switch] == false)
}

pub(super) fn read_scripts(scripts: Keys, form: &mut Form) -> Outcome<()> {
    for (name, mut script) in scripts.0 {
        let key = format!("alwayson_scripts.{}", excerpt(&name));
        let arguments = match script.get_mut("args").map(Value::take) {
            Some(Value::Array(arguments)) => arguments,
            other if other.as_ref().is_none_or(is_off) => continue,
            _ => return Err(Problem::setting(&key, "give a list of args")),
        };
        if name.eq_ignore_ascii_case("controlnet") {
            for unit in arguments.into_iter().filter(|unit| !is_disabled(unit)) {
                let Value::Object(unit) = unit else {
                    return Err(Problem::setting(&key, "give objects"));
                };
                add_unit(Keys(unit), form).map_err(|problem| Problem {
                    setting: problem.setting.map(|inner| format!("{key}.{inner}")),
                    ..problem
                })?;
            }
        } else if arguments.first() != Some(&json!(false)) && !arguments.iter().all(is_disabled) {
            return Err(Problem::setting(
                &key,
                "inkwash does not have this extension; turn it off",
            ));
        }
    }
    Ok(())
}

fn add_unit(mut unit: Keys, form: &mut Form) -> Outcome<()> {
    let model = unit.text("model")?.filter(|name| name != "None");
    let module = unit.text("module")?.unwrap_or("none".into());
    // It is spelt `invert (from white bg & black line)`.
    let module = module.split(" (").next().unwrap_or_default();
    let module: Preprocess = module.parse().map_err(|_| {
        let problem =
            format_args!("inkwash has only {}; send a finished map", Preprocess::NAMES.join(", "));
        Problem::setting("module", problem)
    })?;
    let picture = unit.take("image").or(unit.take("input_image"));
    let picture = picture.map(|picture| picture.get("image").cloned().unwrap_or(picture));
    if model.is_none() && module == Preprocess::None && picture.is_none() {
        return Ok(());
    }
    form.set("controlnet", model.ok_or_else(|| Problem::setting("model", "name a ControlNet"))?)?;
    let picture = picture.or(form.get("init-image").map(Value::from));
    form.set(
        "control-image",
        picture.ok_or_else(|| Problem::setting("image", "send the picture to follow"))?,
    )?;
    form.set("control-preprocess", module.to_string())?;
    for (key, setting, default) in [
        ("weight", "control-scale", 1.0),
        ("guidance_start", "control-start", 0.0),
        ("guidance_end", "control-end", 1.0),
    ] {
        form.set(setting, unit.number(key)?.unwrap_or(default))?;
    }
    for (key, setting) in [("threshold_a", "control-low"), ("threshold_b", "control-high")] {
        let Some(level) = unit.number(key)?.filter(|&it| it >= 0.0 && module == Preprocess::Canny)
        else {
            continue;
        };
        if form.get(setting).is_some_and(|other| other != level.to_string()) {
            return Err(Problem::setting(key, "all units share Canny's thresholds; give the same"));
        }
        form.set(setting, level)?;
    }
    unit.require("control_mode", |mode| is_off(mode) || mode == "Balanced")?;
    unit.require("hr_option", |option| {
        is_off(option) || option == "Both" || form.get("hires").is_none()
    })?;
    unit.require_off(&[
        "mask",
        "mask_image",
        "effective_region_mask",
        "guessmode",
        "advanced_weighting",
    ])
}
