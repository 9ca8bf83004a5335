//! From a picture's settings to a request that this server can run.

use inkwash_diffusion::weights::excerpt;
use inkwash_diffusion::{NamedFile, Recipe, Settings};

use crate::app::App;
use crate::form::{self, Form};
use crate::gallery;
use crate::problem::Outcome;

/// What this server calls the file.
fn name_of(app: &App, recipe: &Recipe, file: &NamedFile) -> Option<String> {
    let (catalogue, name) = (&app.catalogue, file.name());
    match form::setting(file.setting()).and_then(form::weights_of) {
        // The library tells files of one name apart by their hashes.
        Some(kind) => (recipe.find(file).ok().and_then(|path| catalogue.at(&path)))
            .or_else(|| catalogue.find(kind, name).ok())
            .map(|model| model.name),
        None => app.gallery.named(name).map(|it| format!("{}{}", gallery::SCHEME, it.name)),
    }
}

/// The request, with only such files as the server has, and what could not be taken.
pub(crate) fn form_of(app: &App, settings: &Settings) -> Outcome<(Form, Vec<String>)> {
    let recipe = app.catalogue.folders.iter().fold(Recipe::new(settings), Recipe::model_dir);
    let mut warnings = recipe.warnings.clone();
    let request = recipe.request_with(|file| {
        let found = name_of(app, &recipe, file);
        if found.is_none() {
            let (setting, name) = (file.setting(), excerpt(file.name()));
            warnings.push(format!("the server does not have the picture's {setting}, {name:?}"));
        }
        found.map(Into::into)
    });
    let mut form = Form::of(&request?);
    // The library leaves the prediction to the picture's own model, which a form cannot express.
    let model = form.get("model").and_then(|name| app.catalogue.find("model", name).ok());
    let usual = model.and_then(|model| app.catalogue.abilities(&model).ok());
    let made = settings.get("Prediction").filter(|&made| {
        usual.is_some_and(|it| it.takes("prediction") && it.defaults.get("prediction") != [made])
    });
    form.set("prediction", made)?;
    Ok((form, warnings))
}
