//! Reads a crate's files into a [`Tree`].

use std::path::Path;

use syn::{Item, Type};

use super::paths::{self, attributes, is_for_tests};
use super::tree::{Module, Tree};

/// Gives the text of a file, if there is one.
pub(super) type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

pub(super) fn tree(root: &Path, read: Read) -> Result<Tree, String> {
    let mut parser = Parser { tree: Tree::new(), read };
    parser.file(Vec::new(), root, root.parent().unwrap_or(root))?;
    Ok(parser.tree)
}

struct Parser<'a> {
    tree: Tree,
    read: Read<'a>,
}

impl Parser<'_> {
    /// `folder` holds the files of this module's children.
    fn file(&mut self, path: Vec<String>, file: &Path, folder: &Path) -> Result<(), String> {
        let text = (self.read)(file).ok_or(format!("{} cannot be read", file.display()))?;
        let syntax = syn::parse_file(&text).map_err(|why| format!("{}: {why}", file.display()))?;
        match is_for_tests(&syntax.attrs) {
            true => Ok(()),
            false => self.module(path, &syntax.items, file, folder),
        }
    }

    fn module(
        &mut self,
        path: Vec<String>,
        items: &[Item],
        file: &Path,
        folder: &Path,
    ) -> Result<(), String> {
        let mut module = Module { file: file.into(), ..Module::default() };
        for item in items.iter().filter(|item| !is_for_tests(attributes(item))) {
            let Item::Mod(child) = item else {
                declare(item, &mut module);
                paths::collect(item, &mut module);
                continue;
            };
            let name = child.ident.to_string();
            let (folder, path) = (folder.join(&name), [&path[..], &[name]].concat());
            let beside = folder.with_extension("rs");
            match &child.content {
                Some((_, items)) => self.module(path, items, file, &folder)?,
                None if (self.read)(&beside).is_some() => self.file(path, &beside, &folder)?,
                None => self.file(path, &folder.join("mod.rs"), &folder)?,
            }
        }
        self.tree.insert(path, module);
        Ok(())
    }
}

fn declare(item: &Item, module: &mut Module) {
    let name = match item {
        Item::Const(item) => item.ident.to_string(),
        Item::Enum(item) => item.ident.to_string(),
        Item::Fn(item) => item.sig.ident.to_string(),
        Item::Static(item) => item.ident.to_string(),
        Item::Struct(item) => item.ident.to_string(),
        Item::Trait(item) => item.ident.to_string(),
        Item::Type(item) => item.ident.to_string(),
        Item::Union(item) => item.ident.to_string(),
        Item::Macro(syn::ItemMacro { ident: Some(name), .. }) => format!("{name}!"),
        Item::Macro(_) => return module.has_generated_items = true,
        Item::Impl(item) => return module.implements.extend(implementation(item)),
        _ => return,
    };
    module.items.insert(name);
}

fn implementation(item: &syn::ItemImpl) -> Option<(String, String)> {
    let last = |path: &syn::Path| Some(path.segments.last()?.ident.to_string());
    let Type::Path(ty) = &*item.self_ty else { return None };
    last(&item.trait_.as_ref()?.1).zip(last(&ty.path))
}
