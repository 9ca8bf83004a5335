//! From a picture's settings to a request that this server can run, and to a command line.

use inkwash_diffusion::weights::excerpt;
use inkwash_diffusion::{NamedFile, Precision, Recipe, SettingKind, Settings};

use crate::admit;
use crate::app::App;
use crate::form::{self, Form};
use crate::gallery;
use crate::problem::Outcome;

/// Looks for the files that a picture names, and notes each that the server lacks.
struct Search<'a> {
    app: &'a App,
    recipe: &'a Recipe,
    form: Form,
    warnings: Vec<String>,
}

impl Search<'_> {
    fn find(&mut self, setting: &str, file: &NamedFile) -> Option<String> {
        let (catalogue, name) = (&self.app.catalogue, file.name());
        let found = match form::setting(setting).and_then(form::weights_of) {
            // The library tells files of one name apart by their hashes.
            Some(kind) => (self.recipe.find(file).ok().and_then(|path| catalogue.at(&path)))
                .or_else(|| catalogue.find(kind, name).ok())
                .map(|model| model.name),
            None => {
                self.app.gallery.named(name).map(|it| format!("{}{}", gallery::SCHEME, it.name))
            }
        };
        if found.is_none() {
            let name = excerpt(name);
            self.warnings
                .push(format!("the server does not have the picture's {setting}, {name:?}"));
        }
        found
    }

    /// Adds the file to the form, if it is here.
    fn add(&mut self, setting: &str, file: &NamedFile, ending: &str) -> bool {
        let found = self.find(setting, file);
        found.is_some_and(|name| self.form.set(setting, name + ending).is_ok())
    }
}

/// The request, with only such files as the server has, and what could not be taken.
pub(crate) fn form_of(app: &App, settings: &Settings) -> Outcome<(Form, Vec<String>)> {
    let recipe = app.catalogue.folders.iter().fold(Recipe::new(settings), Recipe::model_dir);
    let (mut own, warnings) = (recipe.clone(), recipe.warnings.clone());
    let mut search = Search { app, recipe: &recipe, form: Form::default(), warnings };
    for (setting, file) in [
        ("model", &mut own.model),
        ("vae", &mut own.vae),
        ("tokenizer", &mut own.tokenizer),
        ("init-image", &mut own.init_image),
        ("mask", &mut own.mask),
        ("ink", &mut own.ink),
        ("hires-upscaler", &mut own.hires_upscaler),
    ] {
        file.take_if(|file| !search.add(setting, file, ""));
    }
    own.text_encoders.retain(|file| search.add("text-encoder", file, ""));
    own.embeddings.retain(|file| search.add("embedding", file, ""));
    own.reference_images.retain(|file| search.add("reference-image", file, ""));
    own.loras.retain(|(file, scale)| search.add("lora", file, &format!(":{scale}")));
    own.controls.retain(|control| {
        let picture = search.find("control-image", &control.picture);
        picture.is_some()
            && search.add("controlnet", &control.model, "")
            && search.form.set("control-image", picture).is_ok()
    });
    // Every file that is left is named already, so the library looks for none.
    let named = search.form.request(|_, name| Ok(name.into()))?;
    let mut form = Form::of(&own.fill_in(named)?);
    drop_what_has_no_use(&mut form);
    // The library leaves the prediction to the picture's own model, which a form cannot express.
    let model = form.get("model").and_then(|name| app.catalogue.find("model", name).ok());
    let usual = model.and_then(|model| app.catalogue.abilities(&model).ok());
    let made = settings.get("Prediction").filter(|&made| {
        usual.is_some_and(|it| it.takes("prediction") && it.defaults.get("prediction") != [made])
    });
    form.set("prediction", made)?;
    Ok((form, search.warnings))
}

/// Such as the strength of an init image that is gone.
fn drop_what_has_no_use(form: &mut Form) {
    loop {
        let checked = form.request(|_, name| Ok(name.into())).and_then(|request| {
            // With no model, the rules of the command's default one would apply.
            Ok(request.model("any").check()?)
        });
        let idle = checked
            .err()
            .filter(|it| it.message.starts_with("this needs"))
            .and_then(|it| it.setting);
        match idle.filter(|name| form.get(name).is_some()) {
            Some(name) => form.remove(&name),
            None => return,
        }
    }
}

/// A line for a POSIX shell on the server's machine, which makes the picture again.
pub(crate) fn command(app: &App, form: &Form, settings: &Settings) -> Option<String> {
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
