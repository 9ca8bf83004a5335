//! All that the command prints. Files, their names and prompts are strangers' text, so control
//! codes are spelt out here, and nothing else writes to standard output or standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{MultiProgress, ProgressDrawTarget};
use serde_json::Value;

use crate::failure::{Failure, Result};

/// The progress bars, which show only on a terminal, and step aside for all other text.
pub(crate) static BARS: LazyLock<MultiProgress> =
    LazyLock::new(|| MultiProgress::with_draw_target(ProgressDrawTarget::stderr_with_hz(5)));
static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// A quiet command prints only paths and errors.
pub(crate) fn set_quiet(is_quiet: bool) {
    IS_QUIET.store(is_quiet, Ordering::Relaxed);
    if is_quiet {
        BARS.set_draw_target(ProgressDrawTarget::hidden());
    }
}

/// Writes a line to standard error. If that fails there is nobody left to tell.
pub(crate) fn say(line: impl Display) {
    _ = BARS.suspend(|| writeln!(io::stderr(), "{}", printable(&line.to_string())));
}

/// As [`say`], unless the command is quiet.
pub(crate) fn inform(line: impl Display) {
    if !IS_QUIET.load(Ordering::Relaxed) {
        say(line);
    }
}

pub(crate) fn warn(line: impl Display) {
    inform(format_args!("warning: {line}"));
}

/// Writes a line to standard output.
pub(crate) fn print(line: impl Display) -> Result<()> {
    print_own_text((printable(&line.to_string()) + "\n").as_bytes())
}

/// A program that reads the path gets the bytes that are not UTF-8 as they are.
pub(crate) fn print_path(path: &Path) -> Result<()> {
    if io::stdout().is_terminal() {
        return print(path.display());
    }
    let mut line = Vec::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        line.extend(printable(chunk.valid()).bytes().chain(chunk.invalid().iter().copied()));
    }
    line.push(b'\n');
    print_own_text(&line)
}

/// JSON has escapes of its own, so a reader gets every string back exactly.
pub(crate) fn print_json(value: &Value) -> Result<()> {
    print(spelt_out(&value.to_string(), |code| format!("\\u{:04x}", u32::from(code))))
}

/// Writes to standard output as it is. A reader that has left, as `head` does, is no failure.
pub(crate) fn print_own_text(text: &[u8]) -> Result<()> {
    let mut output = io::stdout().lock();
    match BARS.suspend(|| output.write_all(text).and_then(|()| output.flush())) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Failure::Printing(cause)),
        _ => Ok(()),
    }
}

fn printable(text: &str) -> String {
    spelt_out(text, |code| code.escape_default().collect())
}

/// Replaces control codes, line breaks and the marks that reverse the direction of text.
fn spelt_out(text: &str, spell: fn(char) -> String) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown += &spell(c);
        } else {
            shown.push(c);
        }
    }
    shown
}
