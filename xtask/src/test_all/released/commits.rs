//! The released commits, and their files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::cargo::{self, git};
use crate::error::{Problem, at};
use crate::process;

/// A commit and its version on each line, the oldest first.
const LIST: &str = include_str!("../../../../ci/released.txt");

pub(super) struct Release {
    pub(super) version: &'static str,
    /// Its workspace.
    pub(super) folder: PathBuf,
}

fn listed() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = LIST.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split_once(' ').unwrap_or((line, line)))
}

/// Whether git knows these paths to be as they were in the last release.
pub(crate) fn are_unchanged(paths: &[&str]) -> bool {
    let is_same =
        |(commit, _)| process::succeeds(git(&["diff", "--quiet", commit, "--"]).args(paths));
    listed().last().is_some_and(is_same)
}

pub(super) fn releases() -> Result<&'static [Release], Problem> {
    static RELEASES: OnceLock<Result<Vec<Release>, Problem>> = OnceLock::new();
    let release = |(commit, version)| Ok(Release { version, folder: unpack(commit)? });
    RELEASES.get_or_init(|| listed().map(release).collect()).as_deref().map_err(Problem::clone)
}

fn unpack(commit: &str) -> Result<PathBuf, Problem> {
    if !process::succeeds(&mut git(&["cat-file", "-e", commit])) {
        return Err(Problem::Missing(format!(
            "this checkout lacks commit {commit:.7}; clone with git, or run `git fetch --unshallow`"
        )));
    }
    let folder = cargo::target_folder()?.join("released").join(commit);
    if !folder.exists() {
        // It gets its name only when it is whole.
        let partial = folder.with_extension("partial");
        extract(commit, &partial)?;
        fs::rename(&partial, &folder).map_err(at(&folder))?;
    }
    Ok(folder)
}

fn extract(commit: &str, folder: &Path) -> Result<(), String> {
    fs::create_dir_all(folder).map_err(at(folder))?;
    // The licences are symbolic links, which not every system can make.
    let mut archive = git(&["archive", "--output"]);
    process::show(archive.arg(folder.join("all.tar")).args([commit, ":!*LICENSE-*"]))?;
    // With today's date on the files, or cargo could take an older build for theirs.
    process::show(Command::new("tar").args(["-xmf", "all.tar"]).current_dir(folder)).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_are_listed_in_full() {
        assert!(listed().count() > 0 && listed().all(|(commit, _)| commit.len() == 40));
    }

    #[test]
    fn a_commit_that_is_not_there_is_a_named_skip() {
        let Err(Problem::Missing(why)) = unpack(&"1".repeat(40)) else { panic!("no skip") };
        assert!(why.contains("lacks commit 1111111;"), "{why}");
    }
}
