//! The one way from a client's words to a job. Every name of weights is looked up in the catalogue,
//! and every picture becomes a file in the output folder, so the library gets no path of a client's.

use std::ffi::OsString;

use inkwash_diffusion::{Recipe, Request, Setting, SettingKind, Settings};
use serde_json::json;

use crate::app::App;
use crate::catalogue::location;
use crate::form::{self, Form};
use crate::gallery;
use crate::jobs::{Order, Work};
use crate::limits::MOST_PICTURES;
use crate::pictures::{self, Upload};
use crate::problem::{Outcome, Problem};
use crate::recipes;

/// What `hires-upscaler` takes besides a file.
const RESIZINGS: [&str; 2] = ["lanczos", "latent"];

pub(crate) fn generate(app: &App, mut form: Form) -> Outcome<Order> {
    app.queue.require_room()?;
    let pasted = read_pasted(app, &mut form)?;
    let model = app.catalogue.model(form.get("model"))?;
    let has_no_model =
        form.get("model").or(app.catalogue.defaults_for(None).get("model")).is_none();
    form.fill(app.catalogue.defaults_for(Some(&model.name)));
    form.set("model", &*model.name)?;

    // All that needs no picture is checked first, so that a refusal leaves none on the disk.
    let unread = form.request(|setting, name| match form::weights_of(setting) {
        Some(_) => weights(app, setting, name),
        None => Ok("picture".into()),
    })?;
    if unread.picture_count() > MOST_PICTURES {
        let problem = format!("a job makes at most {MOST_PICTURES} pictures; send several");
        return Err(Problem::setting("count", problem));
    }
    unread.check()?;
    let seeded = Form::of(&unread.with_spare_seeds([(); 2].map(|()| Request::random_seed())));
    ["seed", "variation-seed"].iter().try_for_each(|name| form.set(name, seeded.get(name)))?;
    if has_no_model {
        size_as_the_command_does(&mut form)?;
    }
    keep_pictures(app, &mut form)?;
    let request = located(app, &form)?;
    let (origin, notes) = pasted.unwrap_or_default();
    Ok(Order { notes, ..Order::new(Work::Generate(request.or(origin).into()), form.to_json()) })
}

/// Replaces a prompt that is a picture's whole settings with those. It gives a request that only
/// tells the library whose they are, and the notes.
fn read_pasted(app: &App, form: &mut Form) -> Outcome<Option<(Request, Vec<String>)>> {
    let prompt = form.get("prompt").unwrap_or_default();
    let pasted = Settings::pasted(prompt).zip(Recipe::pasted(&Request::new(prompt)));
    let Some((settings, recipe)) = pasted else { return Ok(None) };
    let (theirs, warnings) =
        recipes::form_of(app, &settings, |own| form.get("model").map(Into::into).or(own))?;
    form.remove("prompt");
    form.fill(theirs);
    // Its first warning says that the prompt was read so.
    let notes = recipe.warnings.iter().take(1).cloned().chain(warnings).collect();
    Ok(Some((recipe.request_with(|_| None)?, notes)))
}

/// For a form whose pictures are all in the gallery.
pub(crate) fn located(app: &App, form: &Form) -> Outcome<Request> {
    form.request(|setting, name| match form::weights_of(setting) {
        Some(_) => weights(app, setting, name),
        None => Ok(app.gallery.find(name.strip_prefix(gallery::SCHEME).unwrap_or(""))?.path.into()),
    })
}

fn weights(app: &App, setting: &Setting, name: &str) -> Outcome<OsString> {
    let kind = form::weights_of(setting).unwrap_or_default();
    if kind == "upscaler" && RESIZINGS.iter().any(|it| it.eq_ignore_ascii_case(name)) {
        return Ok(name.into());
    }
    Ok(location(&app.catalogue.find(kind, name)?))
}

/// The command's default model has a size of its own where a request names no model.
fn size_as_the_command_does(form: &mut Form) -> Outcome<()> {
    let mut unnamed = form.clone();
    unnamed.remove("model");
    let usual =
        unnamed.request(|_, _| Ok("file".into()))?.with_default_model().map(|it| Form::of(&it));
    match usual {
        Ok(usual) if usual.get("model") == form.get("model") => {
            ["width", "height"].iter().try_for_each(|side| form.set(side, usual.get(side)))
        }
        _ => Ok(()),
    }
}

/// A job that waits then holds only names, and its result can be made again.
fn keep_pictures(app: &App, form: &mut Form) -> Outcome<()> {
    let is_picture = |setting: &Setting| setting.kind() == SettingKind::Picture;
    let (mut uploads, mut pixels) = (Vec::new(), 0);
    for (setting, text) in form.0.iter().filter(|(setting, _)| is_picture(setting)) {
        let upload = Upload::read(&app.gallery, setting.name(), text)?;
        pixels += upload.pixels();
        pictures::require_few(setting.name(), pixels)?;
        uploads.push(upload);
    }
    uploads.iter().try_for_each(|upload| upload.decode().map(drop))?;
    let names =
        uploads.iter().map(|upload| upload.keep(&app.gallery)).collect::<Outcome<Vec<_>>>()?;
    for ((_, text), name) in form.0.iter_mut().filter(|(setting, _)| is_picture(setting)).zip(names)
    {
        *text = format!("{}{name}", gallery::SCHEME);
    }
    Ok(())
}

/// With no `upscaler`, Lanczos alone does the `resize`.
pub(crate) fn upscale(
    app: &App,
    picture: &Upload<'_>,
    upscaler: Option<&str>,
    resize: Option<[[usize; 2]; 2]>,
) -> Outcome<Order> {
    app.queue.require_room()?;
    let find =
        |name| app.catalogue.find("upscaler", name).map_err(|problem| problem.of("upscaler"));
    let upscaler = upscaler.map(find).transpose()?;
    picture.decode()?;
    let name = picture.keep(&app.gallery)?;
    let shown = json!({
        "picture": format!("{}{name}", gallery::SCHEME),
        "upscaler": upscaler.as_ref().map_or("lanczos", |it| &it.name),
    });
    let (picture, upscaler) = (app.gallery.find(&name)?.path, upscaler.as_ref().map(location));
    Ok(Order::new(Work::Upscale { picture, upscaler, resize }, shown))
}
