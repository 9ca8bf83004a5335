//! Lists what the model folders and the hub's cache hold.

use std::path::{Path, PathBuf};

use crate::inspect;
use crate::metadata::search::{entries, is_weight_file, levels};

/// A folder with one of these is one model, whose own files are not listed.
const FOLDER_MARKS: [&str; 3] = ["model_index.json", "modular_model_index.json", "config.json"];

/// A checkpoint, a part of one or an adapter that is on this machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstalledModel {
    /// What to give to its setting: a name in a model folder, or a hub id.
    pub name: String,
    /// The file or the folder.
    pub path: PathBuf,
    /// The setting that takes it, such as `lora`. `None` if it is damaged, or of no use here.
    pub setting: Option<String>,
    /// The family that it is, or is for, where that shows.
    pub family: Option<String>,
    /// What it is, or why it cannot be read, for people.
    pub kind: String,
}

impl InstalledModel {
    /// All in the model `folders` and their subfolders, and in a cache of the hub, by setting, family
    /// and name. It reads only configs and headers, and never uses the network.
    pub fn list(folders: &[PathBuf], hub_cache: Option<&Path>) -> Vec<Self> {
        let mut list = in_trees(folders);
        let repositories = entries(&Vec::from_iter(hub_cache.map(Path::to_owned)));
        list.extend(repositories.iter().filter_map(|folder| in_repository(folder)).flatten());
        list.sort_by_cached_key(|model| {
            let Self { setting, family, name, .. } = model.clone();
            (setting.is_none(), setting.as_deref() != Some("model"), setting, family, name)
        });
        list
    }

    fn read(path: &Path, name: String) -> Self {
        let facts = inspect(path).unwrap_or_else(|error| vec![("kind".into(), error.to_string())]);
        let fact =
            |wanted| facts.iter().find(|(label, _)| label == wanted).map(|fact| fact.1.clone());
        let (kind, setting) = (fact("kind").unwrap_or_default(), fact("setting"));
        let made_for = kind.split_once(" for ").filter(|_| setting.is_some());
        let family = fact("family").or(made_for.map(|(_, family)| family.into()));
        Self { name, path: path.into(), setting, family, kind }
    }

    fn read_folder(path: &Path, name: String) -> Option<Self> {
        let is_marked = FOLDER_MARKS.iter().any(|mark| path.join(mark).is_file());
        // The web UI's own settings are a `config.json` too.
        is_marked.then(|| Self::read(path, name)).filter(|model| model.setting.is_some())
    }
}

fn in_trees(trees: &[PathBuf]) -> Vec<InstalledModel> {
    let (mut list, mut whole_folders) = (Vec::new(), Vec::<PathBuf>::new());
    for path in levels(trees).flatten() {
        let name =
            |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into();
        if whole_folders.iter().any(|folder| path.starts_with(folder)) {
            continue;
        }
        if is_weight_file(&path) {
            list.push(InstalledModel::read(&path, name(path.file_stem())));
        } else if let Some(model) = InstalledModel::read_folder(&path, name(path.file_name())) {
            list.push(model);
            whole_folders.push(path);
        }
    }
    list
}

/// What the main branch's snapshot holds, or else another's.
fn in_repository(folder: &Path) -> Option<Vec<InstalledModel>> {
    let id = folder.file_name()?.to_str()?.strip_prefix("models--")?.replace("--", "/");
    let snapshots = entries(&[folder.join("snapshots")]);
    let main = std::fs::read_to_string(folder.join("refs/main")).unwrap_or_default();
    let on_main = snapshots.iter().find(|path| !main.is_empty() && path.ends_with(main.trim()));
    let snapshot = on_main.or(snapshots.first())?;
    let revision = match on_main {
        Some(_) => String::new(),
        None => format!("@{}", snapshot.file_name()?.display()),
    };
    if let Some(model) = InstalledModel::read_folder(snapshot, format!("{id}{revision}")) {
        return Some(vec![model]);
    }
    let files =
        levels(std::slice::from_ref(snapshot)).flatten().filter(|path| is_weight_file(path));
    let read = |path: PathBuf| {
        let file = path.strip_prefix(snapshot).ok()?.to_string_lossy().replace('\\', "/");
        Some(InstalledModel::read(&path, format!("{id}/{file}{revision}")))
    };
    files.map(read).collect()
}
