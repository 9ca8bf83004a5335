//! `inkwash models`: what is on this machine, under the flag that takes it.

use std::path::PathBuf;

use clap::Args;
use inkwash_diffusion::InstalledModel;
use inkwash_diffusion::jobs::Config;
use inkwash_diffusion::weights::Hub;
use serde_json::json;

use crate::failure::{Failure, Result, with_flags};
use crate::terminal::{inform, print, print_json};

#[derive(Args)]
pub(crate) struct Models {
    /// A folder of models, or a web UI's or ComfyUI's whole tree; repeatable
    #[arg(long, value_name = "FOLDER")]
    model_dir: Vec<PathBuf>,
    /// Print a list with each one's name, path, flag, family and kind
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(flags: &Models) -> Result<()> {
    if let Some(folder) = flags.model_dir.iter().find(|folder| !folder.is_dir()) {
        let problem = format!("{} is not a folder; check the path", folder.display());
        return Err(Failure::flag("model-dir", problem));
    }
    let models = InstalledModel::list(&flags.model_dir, Hub::from_env().cache());
    if flags.model_dir.is_empty() {
        let file = Config::place().unwrap_or("config.toml".into());
        let file = file.display();
        inform(format_args!(
            "only the hub's cache is listed; give --model-dir, or set model-dir in {file}"
        ));
    }
    let flag = |model: &InstalledModel| model.setting.as_ref().map(|name| format!("--{name}"));
    if flags.json {
        let entry = |model: &InstalledModel| {
            let InstalledModel { name, path, family, kind, .. } = model;
            let (path, kind) = (path.to_string_lossy(), with_flags(kind));
            json!({"name": name, "path": path, "flag": flag(model), "family": family, "kind": kind})
        };
        return print_json(&models.iter().map(entry).collect());
    }
    for group in models.chunk_by(|a, b| a.setting == b.setting) {
        print(flag(&group[0]).map_or("not usable:".into(), |flag| format!("{flag}:")))?;
        let about =
            |model: &InstalledModel| with_flags(model.family.as_ref().unwrap_or(&model.kind));
        let width = group.iter().map(|model| model.name.chars().count()).max().unwrap_or(0);
        for model in group {
            print(format_args!(
                "  {:width$}  {}  ({})",
                model.name,
                about(model),
                model.path.display()
            ))?;
        }
    }
    Ok(())
}
