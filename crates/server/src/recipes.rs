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
///
/// It is meant for the model that `choose` names, given the picture's own if the server has that.
pub(crate) fn form_of(
    app: &App,
    settings: &Settings,
    choose: impl FnOnce(Option<String>) -> Option<String>,
) -> Outcome<(Form, Vec<String>)> {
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
    let mut request = request?;
    let own = Form::of(&request).get("model").map(str::to_owned);
    let chosen = choose(own.clone());
    let model = app.catalogue.model(chosen.as_deref()).ok();
    let abilities = model.as_ref().and_then(|model| app.catalogue.abilities(model).ok());
    if let Some(abilities) = &abilities {
        request = abilities.translate(settings, request);
    }
    let mut form = Form::of(&request);
    // The library leaves the prediction to the picture's own model, which a form cannot express.
    let usual = abilities.filter(|_| own.is_some() && own == model.map(|model| model.name));
    let made = settings.get("Prediction").filter(|&made| {
        usual.is_some_and(|it| it.takes("prediction") && it.defaults.get("prediction") != [made])
    });
    form.set("prediction", made)?;
    Ok((form, warnings))
}
