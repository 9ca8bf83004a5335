//! Finds the files that use each other, directly or through others.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use super::tree::Use;

/// For each file, the files that it uses, and which of their items.
type Graph<'a> = BTreeMap<&'a Path, BTreeMap<&'a Path, BTreeSet<&'a str>>>;

/// One for each group of files that all reach each other.
pub(super) fn faults(uses: &BTreeSet<Use>) -> Vec<String> {
    let mut graph = Graph::new();
    for Use { user, home, item } in uses {
        graph.entry(user.file).or_default().entry(home.file).or_default().insert(item);
    }
    let reach = BTreeMap::from_iter(graph.keys().map(|&file| (file, reached(&graph, file))));
    let circle = |(file, reached): (&&Path, &BTreeSet<_>)| {
        let returns = |other: &&Path| reach.get(other).is_some_and(|back| back.contains(file));
        BTreeSet::from_iter(reached.iter().copied().filter(returns))
    };
    let circles = BTreeSet::from_iter(reach.iter().map(circle).filter(|files| !files.is_empty()));
    circles.iter().map(|files| describe(&graph, files)).collect()
}

fn reached<'a>(graph: &Graph<'a>, start: &'a Path) -> BTreeSet<&'a Path> {
    let (mut reached, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(file) = waiting.pop() {
        let used = graph.get(file).into_iter().flat_map(BTreeMap::keys).copied();
        waiting.extend(used.filter(|&next| reached.insert(next)));
    }
    reached
}

fn describe(graph: &Graph, files: &BTreeSet<&Path>) -> String {
    let mut text = format!("{} files form a circle:", files.len());
    for user in files {
        for (home, items) in graph[user].iter().filter(|(home, _)| files.contains(*home)) {
            let items = Vec::from_iter(items.iter().copied()).join(", ");
            _ = write!(text, "\n  {} uses {}: {items}", user.display(), home.display());
        }
    }
    text
}
