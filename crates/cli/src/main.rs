//! The `inkwash` command: flags, progress and files.

#![forbid(unsafe_code)]
// All text goes through `terminal`.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod devices;
mod failure;
mod flags;
mod folders;
mod generate;
mod inspect;
mod lineart;
mod manuals;
mod parsers;
mod signals;
mod terminal;
mod upscale;

use std::process::ExitCode;

use clap::Parser;

use failure::{Result, WRONG_USE};
use flags::{Cli, Command};
use terminal::{print_own_text, say};

fn main() -> ExitCode {
    signals::survive_a_limit_on_file_size();
    let result = match Cli::try_parse() {
        Ok(cli) => run(cli.command),
        // The message quotes arguments, which may be a stranger's file names.
        Err(mistake) if mistake.use_stderr() => {
            mistake.to_string().split_terminator('\n').for_each(say);
            return WRONG_USE.into();
        }
        Err(help) => print_own_text(help.to_string().as_bytes()),
    };
    let Err(failure) = result else { return ExitCode::SUCCESS };
    say(format_args!("error: {failure}"));
    failure.status()
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Generate(flags) => generate::run(&flags),
        Command::Upscale(flags) => upscale::run(&flags),
        Command::Lineart(flags) => lineart::trace(&flags),
        Command::LineartDistance(flags) => lineart::distance(&flags),
        Command::Inspect { path } => inspect::run(&path),
        Command::Devices(flags) => devices::run(&flags),
        Command::Completions { shell } => manuals::completions(shell),
        Command::Man => manuals::man(),
    }
}
