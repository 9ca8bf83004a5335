//! Follows each path through imports and re-exports to the file that defines its item.

use std::collections::BTreeSet;

use super::tree::{Place, Tree, Use};

/// What a name stands for.
#[derive(Clone)]
enum Found<'a> {
    Module(&'a [String]),
    /// The module that defines it, and its name there.
    Item(&'a [String], String),
}

pub(super) fn uses(tree: &Tree) -> BTreeSet<Use<'_>> {
    let place = |module| Place { module, file: &tree[module].file };
    let mut uses = BTreeSet::new();
    for (path, module) in tree {
        for mention in &module.mentions {
            for found in (Resolver { tree, open: Vec::new() }).path(path, mention) {
                let Found::Item(home, item) = found else { continue };
                if tree[home].file != module.file {
                    uses.insert(Use { user: place(path), home: place(home), item });
                }
            }
        }
    }
    uses
}

struct Resolver<'a> {
    tree: &'a Tree,
    /// The names that are being looked up, so that imports of each other end.
    open: Vec<(&'a [String], String)>,
}

impl<'a> Resolver<'a> {
    /// Several things, because a module and a function may share a name. Nothing for a path that
    /// leads out of the crate.
    fn path(&mut self, from: &'a [String], path: &[String]) -> Vec<Found<'a>> {
        let Some((first, rest)) = path.split_first() else { return Vec::new() };
        let mut found = match first.as_str() {
            "crate" => vec![Found::Module(&[])],
            _ => self.name(from, first),
        };
        if found.is_empty() && first.ends_with('!') {
            found = self.macro_anywhere(first);
        }
        for name in rest {
            let module = found.iter().find_map(|found| match found {
                Found::Module(module) => Some(*module),
                Found::Item(..) => None,
            });
            let Some(module) = module else {
                // The rest is a variant or a method, which only a type has.
                let is_type = |name: &str| name.starts_with(char::is_uppercase);
                found.retain(|found| matches!(found, Found::Item(_, name) if is_type(name)));
                break;
            };
            found = self.name(module, name);
            if found.is_empty() && !self.imports(module, name) {
                found = self.unlisted(module, name);
            }
        }
        found
    }

    fn name(&mut self, module: &'a [String], name: &str) -> Vec<Found<'a>> {
        match name {
            "self" => return vec![Found::Module(module)],
            "super" => return Vec::from_iter(module.split_last().map(|it| Found::Module(it.1))),
            _ if self.open.iter().any(|open| open.0 == module && open.1 == name) => return vec![],
            _ => self.open.push((module, name.into())),
        }
        let (tree, plain) = (self.tree, name.trim_end_matches('!'));
        let child = tree.get_key_value(&[module, &[name.to_owned()]].concat());
        let mut found = Vec::from_iter(child.map(|(path, _)| Found::Module(path)));
        found.extend(tree[module].items.contains(name).then(|| Found::Item(module, name.into())));
        for (_, path) in tree[module].imports.iter().filter(|import| import.0 == plain) {
            let mut path = path.clone();
            path.last_mut().into_iter().for_each(|last| last.push_str(&name[plain.len()..]));
            found.extend(self.path(module, &path));
        }
        if found.is_empty() && !self.imports(module, name) {
            found = self.globs(module).into_iter().flat_map(|it| self.name(it, name)).collect();
        }
        self.open.pop();
        found
    }

    fn imports(&self, module: &[String], name: &str) -> bool {
        self.tree[module].imports.iter().any(|import| import.0 == name)
    }

    /// The modules whose every name this one imports.
    fn globs(&mut self, module: &'a [String]) -> Vec<&'a [String]> {
        let tree = self.tree;
        let found = tree[module].globs.iter().flat_map(|glob| self.path(module, glob));
        let modules = found.filter_map(|found| match found {
            Found::Module(module) => Some(module),
            Found::Item(..) => None,
        });
        modules.collect()
    }

    /// A name that a module has, though no file spells out its definition there.
    fn unlisted(&mut self, module: &'a [String], name: &str) -> Vec<Found<'a>> {
        let exported = self.macro_anywhere(&format!("{}!", name.trim_end_matches('!')));
        if !exported.is_empty() {
            return exported;
        }
        let mut homes = [vec![module], self.globs(module)].concat().into_iter();
        let home = homes.find(|home| self.tree[*home].has_generated_items);
        Vec::from_iter(home.map(|home| Found::Item(home, name.into())))
    }

    /// A macro is in scope by its place in the text, with no path.
    fn macro_anywhere(&self, name: &str) -> Vec<Found<'a>> {
        let homes = self.tree.iter().filter(|(_, module)| module.items.contains(name));
        homes.map(|(path, _)| Found::Item(path, name.into())).collect()
    }
}
