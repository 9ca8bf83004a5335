//! `inkwash inspect`: what a file is, one fact to a line.

use std::path::Path;

use inkwash_diffusion::{PictureHeader, Settings};
use serde_json::{Map, Value, json};

use crate::failure::{Result, with_flags};
use crate::terminal::{print, print_json};

/// Each a label and a text.
type Facts = Vec<(String, String)>;

pub(crate) fn run(path: &Path, as_json: bool) -> Result<()> {
    let facts = match PictureHeader::open(path)? {
        Some(header) if as_json => {
            return print_json(&picture_json(&header, Settings::from_png(path)?));
        }
        Some(header) => picture(&header, Settings::from_png(path)?),
        None if as_json => return print_json(&facts_json(weights(path)?)),
        None => weights(path)?,
    };
    facts
        .iter()
        .try_for_each(|(label, text)| print(format_args!("{:<16} {text}", format!("{label}:"))))
}

fn weights(path: &Path) -> Result<Facts> {
    let mut facts = inkwash_diffusion::inspect(path)?;
    let setting = facts.extract_if(.., |(label, _)| label == "setting").next();
    let flag = setting.map_or("none takes it".into(), |(_, name)| format!("--{name}"));
    facts.insert(1, ("flag".into(), flag));
    Ok(facts.into_iter().map(|(label, text)| (label, with_flags(&text))).collect())
}

/// The texts of a label that comes several times are joined.
fn facts_json(facts: Facts) -> Value {
    let mut json = Map::new();
    for (label, text) in facts {
        let earlier =
            json.get(&label).and_then(Value::as_str).map(|earlier| format!("{earlier}; "));
        json.insert(label, (earlier.unwrap_or_default() + &text).into());
    }
    json.into()
}

fn kind(header: &PictureHeader) -> String {
    let [width, height] = header.size();
    format!("a {} picture of {width}×{height}", header.format())
}

/// A PNG counts dots in a metre, so its 300 dpi are 299.9994.
fn dpi(header: &PictureHeader) -> Option<[f64; 2]> {
    header.dpi().map(|dpi| dpi.map(|dots| (dots * 10.0).round() / 10.0))
}

fn picture(header: &PictureHeader, settings: Option<Settings>) -> Facts {
    let (kind, dpi) = (kind(header), dpi(header).map(|[across, down]| format!("{across}×{down}")));
    let mut facts = vec![("kind", kind.as_str())];
    facts.extend(dpi.as_deref().map(|dpi| ("dpi", dpi)));
    match &settings {
        Some(settings) => {
            facts.push(("prompt", settings.prompt()));
            facts.extend(settings.negative_prompt().map(|prompt| ("negative prompt", prompt)));
            facts.extend(settings.pairs());
        }
        None => facts.push(("settings", "none")),
    }
    facts.into_iter().map(|(label, text)| (label.into(), text.into())).collect()
}

fn picture_json(header: &PictureHeader, settings: Option<Settings>) -> Value {
    let ([width, height], settings) = (header.size(), settings.as_ref());
    json!({
        "kind": kind(header), "format": header.format().extension(),
        "width": width, "height": height, "dpi": dpi(header),
        "prompt": settings.map(Settings::prompt),
        "negative_prompt": settings.and_then(Settings::negative_prompt),
        "settings": settings.map(|settings| Value::from_iter(settings.pairs())),
    })
}
