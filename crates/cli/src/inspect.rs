//! `inkwash inspect`: what a file is, one fact to a line.

use std::path::Path;

use inkwash_diffusion::{PictureHeader, Settings};

use crate::failure::{Result, with_flags};
use crate::terminal::print;

pub(crate) fn run(path: &Path) -> Result<()> {
    let facts = match PictureHeader::open(path)? {
        Some(header) => picture(&header, Settings::from_png(path)?),
        None => weights(path)?,
    };
    facts
        .iter()
        .try_for_each(|(label, text)| print(format_args!("{:<16} {text}", format!("{label}:"))))
}

fn weights(path: &Path) -> Result<Vec<(String, String)>> {
    let mut facts = inkwash_diffusion::inspect(path)?;
    let setting = facts.extract_if(.., |(label, _)| label == "setting").next();
    let flag = setting.map_or("none takes it".into(), |(_, name)| format!("--{name}"));
    facts.insert(1, ("flag".into(), flag));
    Ok(facts.into_iter().map(|(label, text)| (label, with_flags(&text))).collect())
}

fn picture(header: &PictureHeader, settings: Option<Settings>) -> Vec<(String, String)> {
    let [width, height] = header.size();
    let kind = format!("a {} picture of {width}×{height}", header.format());
    let mut facts = vec![("kind", kind.as_str())];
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
