//! Compares a picture's settings with those of the request that repeats it.

use inkwash_weights::excerpt;

use super::files;
use super::named::NamedFile;
use crate::Settings;

/// A note for each way in which `made` departs from `origin` without the user having asked for it.
pub(crate) fn differences(origin: &Settings, made: &Settings, is_weighted: bool) -> Vec<String> {
    let (before, now) = (files::all(origin), files::all(made));
    let is_changed = |old: &&NamedFile| {
        let same_name =
            || now.iter().filter(|new| (new.setting, &new.name) == (old.setting, &old.name));
        old.hash.is_some() && same_name().next().is_some() && same_name().all(|new| new != *old)
    };
    let is_other_model =
        |old: &&NamedFile| old.setting == "model" && has_other_checksum(origin, made);
    let changed = before.iter().filter(|old| is_changed(old) || is_other_model(old));
    let mut notes: Vec<_> = changed
        .map(|file| {
            format!("{} is not the file that the picture was made with", excerpt(&file.name))
        })
        .collect();
    let [then, here] = [origin, made].map(|settings| settings.get("Precision"));
    if let Some((then, here)) = then.zip(here).filter(|(then, here)| then != here) {
        notes.push(format!("the picture was made in {}, and this is {here}", excerpt(then)));
    }
    let [then, here] =
        [origin, made].map(|settings| settings.get("Emphasis").unwrap_or("Original"));
    if is_weighted && then != here {
        let then = excerpt(then);
        notes.push(format!("the picture has Emphasis: {then}, and this model's is {here}"));
    }
    notes
}

/// Whether another program's picture gives this model's name, and the SHA-256 of another file.
fn has_other_checksum(origin: &Settings, made: &Settings) -> bool {
    // The web UI's first hashes have 8 digits, and are of another kind.
    let hashes = origin.get("Model hash").zip(made.get("Model hash"));
    let differ =
        |(then, now): (&str, &str)| then.len() == now.len() && !then.eq_ignore_ascii_case(now);
    !origin.is_ours() && origin.get("Model") == made.get("Model") && hashes.is_some_and(differ)
}
