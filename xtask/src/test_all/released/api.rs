//! Compares today's public API with each release's, as cargo-semver-checks would, and the types in
//! signatures too. That tool takes longer to compile than all of our checks take to run.

use serde_json::Value;

use super::commits::releases;
use super::exports::Exports;
use super::promises::Promises;
use super::rustdoc;
use crate::cargo::{self, list};
use crate::output;
use crate::test_all::step::Checked;

/// Subjects whose change breaks no program, though it looks as if it did, and why.
const COMPATIBLE: &[(&str, &str)] = &[];

pub(crate) fn check() -> Checked {
    let (releases, metadata) = (releases()?, cargo::metadata()?);
    let (today, mut count, mut broken) = (rustdoc::describe(&metadata, &[])?, 0, 0);
    for (number, release) in releases.iter().enumerate() {
        let old_metadata = cargo::metadata_in(&release.folder)?;
        let old = rustdoc::describe(&old_metadata, &rustdoc::sharing(&old_metadata, number)?)?;
        let [mut before, mut after] = promises(&old, &today);
        // A later format of rustdoc's would otherwise pass, with nothing to compare.
        if !before
            .facts
            .iter()
            .any(|(subject, fact)| subject.starts_with("function") && !fact.is_empty())
        {
            return Err(
                format!("rustdoc's format {} is not understood", old[0]["format_version"]).into()
            );
        }
        before.facts.extend(features(&old_metadata));
        after.facts.extend(features(&metadata));
        count += before.facts.len();
        for fault in breaks(&before, &after) {
            output::say(&format!("since {}, {fault}", release.version));
            broken += 1;
        }
    }
    match broken {
        0 => Ok(format!("{count} released items and properties are kept")),
        _ => Err(format!("{broken} breaks, listed above; see {}", file!()).into()),
    }
}

fn promises(released: &[Value], today: &[Value]) -> [Promises; 2] {
    let [released, today] = [released, today].map(Exports::of);
    [&released, &today].map(|exports| Promises::of(exports, &released))
}

/// The features of the published crates, and those that are on by default.
fn features(metadata: &Value) -> Vec<(String, String)> {
    let mut subjects = Vec::new();
    for package in list(&metadata["packages"]).iter().filter(|it| cargo::is_published(it)) {
        let (name, features) = (&package["name"], &package["features"]);
        let all = features.as_object().into_iter().flat_map(|features| features.keys());
        subjects.extend(all.map(|feature| format!("feature {feature:?} of {name}")));
        subjects
            .extend(list(&features["default"]).iter().map(|it| format!("default {it} of {name}")));
    }
    subjects.into_iter().map(|subject| (subject, String::new())).collect()
}

fn breaks(before: &Promises, after: &Promises) -> Vec<String> {
    let lost = before.facts.difference(&after.facts);
    let lost = lost.filter(|(subject, _)| COMPATIBLE.iter().all(|it| it.0 != subject));
    let lost = lost.map(|(subject, was)| match after.facts.iter().find(|it| it.0 == *subject) {
        Some((_, is)) => format!("{subject} has changed\n  was: {was}\n  is:  {is}"),
        None => format!("{subject} is gone"),
    });
    let duties = before.duties.iter().flat_map(|(name, were)| {
        let added = after.duties.get(name).into_iter().flat_map(|are| are.difference(were));
        added.map(move |item| format!("{name}::{item} must now be implemented"))
    });
    lost.chain(duties).collect()
}

#[cfg(test)]
mod tests;
