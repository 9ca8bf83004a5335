//! `inkwash inspect`: what a file is, one fact to a line.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use inkwash_diffusion::Settings;

use crate::failure::{Result, with_flags};
use crate::terminal::print;

pub(crate) fn run(path: &Path) -> Result<()> {
    let facts = match png_size(path) {
        Some(size) => picture(size, Settings::from_png(path)?),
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

/// The width and the height, if the file starts as a PNG does.
fn png_size(path: &Path) -> Option<[u32; 2]> {
    let mut start = [0; 24];
    // Opening a named pipe would wait for a writer.
    File::open(Some(path).filter(|path| path.is_file())?).ok()?.read_exact(&mut start).ok()?;
    let words = start.strip_prefix(b"\x89PNG\r\n\x1a\n")?.as_chunks().0;
    Some([words[2], words[3]].map(u32::from_be_bytes))
}

fn picture([width, height]: [u32; 2], settings: Option<Settings>) -> Vec<(String, String)> {
    let kind = format!("a PNG picture of {width}×{height}");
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
