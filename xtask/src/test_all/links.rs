//! Checks that the docs point at nothing outside the repository, and at nothing that is missing.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::step::{Checked, without};
use crate::cargo::workspace;

/// The folder of the reference kit, which a checkout may lack.
const KIT: &str = "../shared";
/// It says what CI does where the kit is present.
const MAY_NAME_THE_KIT: &str = "CONTRIBUTING.md";

pub(super) fn check() -> Checked {
    let root = workspace();
    let pages = pages(&root, Path::new(""));
    let faults = Vec::from_iter(pages.iter().flat_map(|page| faults(&root, page)));
    without(&faults, format!("{} pages", pages.len()))
}

/// The Markdown files under a folder of `root`, but for what tools have put there.
fn pages(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
    let found = entries.flat_map(|entry| match entry.file_name().to_string_lossy() {
        name if name.starts_with('.') || name == "target" || name == "node_modules" => Vec::new(),
        name if name.ends_with(".md") => vec![folder.join(&*name)],
        name => pages(root, &folder.join(&*name)),
    });
    found.collect()
}

fn faults(root: &Path, page: &Path) -> Vec<String> {
    let text = fs::read_to_string(root.join(page)).unwrap_or_default();
    let names_kit = text.contains(KIT) && page != Path::new(MAY_NAME_THE_KIT);
    let kit = names_kit.then(|| format!("{KIT} is outside the repository"));
    let links =
        links(&text).filter_map(|link| Some(format!("{link} {}", fault(root, page, link)?)));
    kit.into_iter().chain(links).map(|fault| format!("{}: {fault}", page.display())).collect()
}

/// The lines outside blocks of code.
fn prose(text: &str) -> impl Iterator<Item = &str> {
    let mut in_code = false;
    text.lines().filter(move |line| {
        in_code ^= line.trim_start().starts_with("```");
        !in_code
    })
}

/// The targets of links and pictures that are no URLs.
fn links(text: &str) -> impl Iterator<Item = &str> {
    let outside_code = prose(text).flat_map(|line| line.split('`').step_by(2));
    let starts = outside_code.flat_map(|text| {
        ["](", "]: ", "src=\"", "href=\""].into_iter().flat_map(|mark| text.split(mark).skip(1))
    });
    starts.filter_map(|rest| rest.split([')', '"', ' ']).next()).filter(|link| !link.contains(':'))
}

fn fault(root: &Path, page: &Path, link: &str) -> Option<&'static str> {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let mut file = if path.is_empty() { page } else { page.parent()? }.to_owned();
    for step in Path::new(path).components() {
        match step {
            Component::Normal(name) => file.push(name),
            Component::CurDir => {}
            Component::ParentDir if file.pop() => {}
            _ => return Some("is outside the repository"),
        }
    }
    let file = root.join(file);
    if !file.exists() {
        return Some("does not exist");
    }
    let has_anchor = |text: String| prose(&text).filter_map(anchor_of).any(|name| name == anchor);
    (!anchor.is_empty() && !fs::read_to_string(file).is_ok_and(has_anchor))
        .then_some("names no heading")
}

/// The anchor that GitHub gives to a heading.
fn anchor_of(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
    let is_kept = |letter: char| letter.is_alphanumeric() || "-_ ".contains(letter);
    Some(title.replace(|letter| !is_kept(letter), "").replace(' ', "-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_must_reach_a_file_and_a_heading_of_the_repository() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("docs")).unwrap();
        fs::write(root.path().join("README.md"), "## The `--from` flag, again\n").unwrap();
        for (text, fault) in [
            ("[a](../README.md#the---from-flag-again) [b](.) [c](https://example.org/x)", None),
            ("# Top\n[`a`](#top) `[b](no)`\n```\n[c](no)\n```", None),
            ("[a](../README.md#flag)", Some("../README.md#flag names no heading")),
            ("<img src=\"no.png\">", Some("no.png does not exist")),
            ("[a](../../other)", Some("../../other is outside the repository")),
            ("```sh\n../shared/race.py\n```", Some("../shared is outside the repository")),
        ] {
            let page = Path::new("docs/page.md");
            fs::write(root.path().join(page), text).unwrap();
            let wanted = Vec::from_iter(fault.map(|fault| format!("docs/page.md: {fault}")));
            assert_eq!(faults(root.path(), page), wanted, "{text}");
        }
        assert_eq!(pages(root.path(), Path::new("")).len(), 2);
    }
}
