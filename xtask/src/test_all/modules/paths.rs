//! Collects the imports, paths and identifiers of an item.

use std::collections::BTreeSet;

use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, ImplItem, Item, Meta, UseTree, Visibility};

use super::tree::{Module, Written};

pub(super) fn collect(item: &Item, module: &mut Module) {
    let mut collector = Collector { module, paths: Vec::new(), variables: BTreeSet::new() };
    collector.visit_item(item);
    let Collector { module, paths, variables } = collector;
    // A variable hides a function of its name.
    let is_variable = |path: &Written| matches!(&path[..], [name] if variables.contains(name));
    module.mentions.extend(paths.into_iter().filter(|path| !is_variable(path)));
}

/// Whether these attributes hold `cfg(test)` or `cfg(all(test, …))`.
pub(super) fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string().replace(' ', "");
            condition == "test" || condition.starts_with("all(test,")
        }
        _ => false,
    })
}

pub(super) fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

struct Collector<'a> {
    module: &'a mut Module,
    paths: Vec<Written>,
    variables: BTreeSet<String>,
}

impl Collector<'_> {
    fn import(&mut self, tree: &UseTree, mut path: Written, is_private: bool) {
        let (name, local) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(&step.tree, path, is_private);
            }
            UseTree::Group(group) => {
                let import = |tree| self.import(tree, path.clone(), is_private);
                return group.items.iter().for_each(import);
            }
            UseTree::Glob(_) => {
                self.module.globs.push(path.clone());
                // The variants of an enum are found through no other path.
                return self.module.mentions.extend(is_private.then_some(path));
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        let local = local.or_else(|| path.last().cloned()).unwrap_or_default();
        self.module.imports.push((local, path.clone()));
        // A trait is used without being named again.
        self.module.mentions.extend(is_private.then_some(path));
    }

    /// The body of a macro has no grammar, so this takes whatever looks like a path.
    fn scan(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        let mut at = 0;
        while at < tokens.len() {
            let start = at;
            at += 1;
            let first = match &tokens[start] {
                TokenTree::Ident(first) => first,
                TokenTree::Group(group) => {
                    self.scan(group.stream());
                    continue;
                }
                _ => continue,
            };
            let sign = |index: usize| match tokens.get(index) {
                Some(TokenTree::Punct(sign)) => Some((sign.as_char(), sign.spacing())),
                _ => None,
            };
            let mut path = vec![first.to_string()];
            while let (Some((':', Spacing::Joint)), Some(TokenTree::Ident(next))) =
                (sign(at), tokens.get(at + 2))
            {
                path.push(next.to_string());
                at += 3;
            }
            self.module.identifiers.extend(path.iter().cloned());
            match (sign(start.wrapping_sub(1)), sign(at)) {
                (Some(('$', _)), _) if first != "crate" => {}
                // A method or a field.
                (Some(('.', _)), _) | (_, Some((':', Spacing::Alone))) if path.len() == 1 => {}
                (_, Some(('!', Spacing::Alone))) => self.call_macro(path),
                _ => self.paths.push(path),
            }
        }
    }

    fn call_macro(&mut self, mut path: Written) {
        path.last_mut().into_iter().for_each(|name| name.push('!'));
        self.paths.push(path);
    }
}

fn written(path: &syn::Path) -> Written {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

impl<'ast> Visit<'ast> for Collector<'_> {
    fn visit_item(&mut self, item: &'ast Item) {
        if !is_for_tests(attributes(item)) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item(&mut self, item: &'ast ImplItem) {
        if !matches!(item, ImplItem::Fn(function) if is_for_tests(&function.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        if item.leading_colon.is_none() {
            self.import(&item.tree, Vec::new(), matches!(item.vis, Visibility::Inherited));
        }
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.paths.extend(path.leading_colon.is_none().then(|| written(path)));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.call_macro(written(&call.path));
        self.scan(call.tokens.clone());
    }

    fn visit_pat_ident(&mut self, pattern: &'ast syn::PatIdent) {
        let name = pattern.ident.to_string();
        // A pattern with a capital is a constant or a variant.
        match name.starts_with(char::is_uppercase) {
            true => self.paths.push(vec![name]),
            false => _ = self.variables.insert(name),
        }
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_ident(&mut self, identifier: &'ast Ident) {
        self.module.identifiers.insert(identifier.to_string());
    }

    fn visit_attribute(&mut self, _: &'ast Attribute) {}

    fn visit_visibility(&mut self, _: &'ast Visibility) {}
}
