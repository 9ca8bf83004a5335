//! A picture's prompts, as its program read them.

use crate::Settings;
use crate::metadata::settings::Program;
use crate::request::syntax::keeping_backslashes;

/// Before this version of the web UI, a `#` was text.
const FIRST_WITH_COMMENTS: [u32; 2] = [1, 8];

/// The prompt and the negative prompt.
pub(super) fn read(settings: &Settings) -> [Option<String>; 2] {
    let (prompt, negative) = (settings.prompt(), settings.negative_prompt());
    let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    match settings.program() {
        // Only a UNet's picture has a prediction, and only its prompts have syntax.
        Program::Inkwash if settings.is_early() && settings.get("Prediction").is_some() => {
            [given(&keeping_backslashes(prompt)), negative.map(keeping_backslashes)]
        }
        Program::Inkwash => {
            [given(settings.prompt_as_given().unwrap_or(prompt)), negative.map(String::from)]
        }
        Program::ComfyUi => [given(prompt), negative.map(String::from)],
        // To the web UI an empty negative prompt is none.
        Program::WebUi | Program::Forge => {
            let is_old = settings.web_ui_version().is_some_and(|own| own < FIRST_WITH_COMMENTS);
            let read = |text| if is_old { given(text) } else { given(&without_comments(text)) };
            [read(prompt), negative.and_then(read)]
        }
    }
}

fn without_comments(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let lines = lines.map(|line| line.split_once('#').map_or(line, |(words, _)| words).trim());
    Vec::from_iter(lines).join("\n").trim().into()
}
