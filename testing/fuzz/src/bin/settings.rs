//! A picture, or its settings as text, JSON or a graph, through to a request.
#![no_main]

use inkwash_diffusion::{Recipe, Request, Settings};
use inkwash_fuzz::{as_file, assert_printable, checked};

fn follow(settings: Settings) {
    let recipe = Recipe::new(&settings);
    recipe.warnings.iter().for_each(assert_printable);
    checked(recipe.request().and_then(|request| request.check()));

    let again = Settings::parse(&settings.to_string());
    // With fewer pairs than these, the line is not one of settings.
    if ["Steps", "Seed", "Size"].iter().all(|key| settings.get(key).is_some()) {
        assert_eq!(again.prompt(), settings.prompt());
        assert_eq!(again.negative_prompt(), settings.negative_prompt());
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match str::from_utf8(bytes) {
    Ok(text) => {
        follow(Settings::parse(text));
        let pasted = Recipe::pasted(&Request::new(text));
        for recipe in checked(Recipe::from_text(text)).into_iter().chain(pasted) {
            recipe.warnings.iter().for_each(assert_printable);
            checked(recipe.request_with(|file| Some(file.name().into())));
        }
    }
    Err(_) => as_file(bytes, |path| {
        checked(Settings::from_png(path)).flatten().into_iter().for_each(follow);
    }),
});
