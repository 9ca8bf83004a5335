//! `inkwash completions` and `inkwash man`, both made from the flags.

use std::io;

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::failure::{Failure, Result};
use crate::flags::Cli;
use crate::terminal::print_own_text;

const CLOSING_SECTIONS: &str = "\
.SH \"EXIT STATUS\"
.TP
0
Every file was written.
.TP
1
A failure, or an interruption. Finished pictures are kept.
.TP
2
The command line is wrong, or does not suit the model.
.SH FILES
inkwash/config.toml, in the folder for configuration, holds defaults for the flags of generate.
.SH ENVIRONMENT
INKWASH_CONFIG names another config.toml, or none if it is empty.
Downloads honour HF_HOME, HF_HUB_CACHE, HF_TOKEN, HF_ENDPOINT and HF_HUB_OFFLINE.
";

pub(crate) fn completions(shell: Shell) -> Result<()> {
    // Through a buffer, because the generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "inkwash", &mut script);
    print_own_text(&script)
}

pub(crate) fn man() -> Result<()> {
    print_own_text(page().map_err(Failure::Printing)?.as_bytes())
}

/// One page, with a section for each subcommand.
fn page() -> io::Result<String> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let own = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_description_section,
        Man::render_options_section,
    ];
    let mut page = sections(&command, &own)?;
    for subcommand in command.get_subcommands() {
        page += &format!(".SH \"INKWASH {}\"\n", subcommand.get_name().to_uppercase());
        page += &sections(subcommand, &own[2..])?.replace("\n.SH ", "\n.SS ");
        page += &aliases(subcommand);
    }
    Ok(page + CLOSING_SECTIONS)
}

/// The generator leaves these out.
fn aliases(command: &clap::Command) -> String {
    let entry = |arg: &clap::Arg| {
        let aliases = arg.get_visible_aliases().filter(|aliases| !aliases.is_empty())?;
        let entry =
            format!(".TP\n--{}\nThe same as --{}.\n", aliases.join(", --"), arg.get_long()?);
        Some(entry.replace('-', "\\-"))
    };
    let entries: String = command.get_arguments().filter_map(entry).collect();
    if entries.is_empty() { entries } else { format!(".SS \"OTHER SPELLINGS\"\n{entries}") }
}

type Section = fn(&Man, &mut dyn io::Write) -> io::Result<()>;

fn sections(command: &clap::Command, wanted: &[Section]) -> io::Result<String> {
    let (man, mut roff) = (Man::new(command.clone()), Vec::new());
    wanted.iter().try_for_each(|render| render(&man, &mut roff))?;
    String::from_utf8(roff).map_err(io::Error::other)
}
