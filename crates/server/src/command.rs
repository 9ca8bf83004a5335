//! From a request of the server's to a command line.

use inkwash_diffusion::{Precision, Recipe, SettingKind, Settings};

use crate::admit;
use crate::app::App;
use crate::form::Form;

/// A line for a POSIX shell on the server's machine, which makes the picture again.
pub(crate) fn line(app: &App, form: &Form, settings: &Settings) -> Option<String> {
    let request = admit::located(app, form).ok()?;
    let mut flags = Vec::new();
    for (setting, value) in Form::of(&request).0 {
        let is_switch = setting.kind() == SettingKind::Switch;
        flags.push((setting.name(), (!is_switch).then_some(value)));
    }
    let precision = Recipe::new(settings).precision_for(Precision::Auto);
    if !matches!(precision, Precision::Auto | Precision::F32) {
        flags.push(("precision", Some(precision.to_string())));
    }
    let folders = app.catalogue.folders.iter().map(|it| it.to_string_lossy().into_owned());
    flags.extend(folders.map(|folder| ("model-dir", Some(folder))));
    let mut line = String::from("inkwash generate");
    for (name, value) in flags {
        line += &format!(" --{name}");
        if let Some(value) = value {
            // Apart from its flag, such a value would be taken for another.
            line.push(if value.starts_with('-') { '=' } else { ' ' });
            line += &shlex::try_quote(&value).ok()?;
        }
    }
    Some(line)
}
