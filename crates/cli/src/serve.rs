//! `inkwash serve`.

use std::net::{AddrParseError, IpAddr, Ipv4Addr};
use std::path::PathBuf;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use inkwash_diffusion::jobs::Flags;
use inkwash_diffusion::weights::Hub;
use inkwash_diffusion::{Request, Setting};
use inkwash_server::{Error, Server, ServerBuilder};

use crate::failure::{Failure, Result, with_flags};
use crate::generate::flags::{Typed, flag};
use crate::generate::progress;
use crate::parsers::set;
use crate::signals::Interrupt;
use crate::terminal::{inform, print, set_quiet};

const TOKEN_VARIABLE: &str = "INKWASH_TOKEN";
/// The flags of `generate` that a server has too, besides its defaults and its engine's flags.
const SHARED: [&str; 4] = ["size", "model-dir", "no-config", "quiet"];

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Serve {
    /// 0 takes any free one
    #[arg(long, default_value_t = 7860)]
    port: u16,
    /// The address to listen on. Any but loopback needs a token, and 0.0.0.0 is all of them
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    listen: IpAddr,
    /// The secret that clients must give, as a Bearer token or a password [default: INKWASH_TOKEN]
    #[arg(long)]
    token: Option<String>,
    /// Where pictures are written; the gallery shows all that it holds
    #[arg(short, long, value_name = "FOLDER", default_value = "inkwash-output")]
    output: PathBuf,
    #[command(flatten)]
    borrowed: Borrowed,
}

fn address(text: &str) -> Result<IpAddr, AddrParseError> {
    if text == "localhost" {
        Ok(Ipv4Addr::LOCALHOST.into())
    } else {
        text.trim_matches(['[', ']']).parse()
    }
}

/// As text, so that `config.toml` lies under them as it does for `generate`.
struct Borrowed(Typed);

fn borrowed() -> impl Iterator<Item = &'static Setting> {
    let defaults = Request::settings().iter().filter(|setting| Server::takes_default(setting));
    // The server runs no Core ML files.
    let is_shared =
        |name| SHARED.contains(&name) || Flags::ENGINE.contains(&name) && name != "compute-units";
    defaults.chain(Flags::settings().filter(move |setting| is_shared(setting.name())))
}

impl Args for Borrowed {
    fn augment_args(command: Command) -> Command {
        command.args(borrowed().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Borrowed {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut typed = Typed::default();
        typed.add(matches, borrowed());
        Ok(Self(typed))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

pub(crate) fn run(serve: Serve) -> Result<()> {
    let (flags, interrupt) = (serve.borrowed.0.defaults()?.flags()?, Interrupt::listen());
    set_quiet(flags.quiet);
    let builder = Server::builder(&serve.output)
        .address((serve.listen, serve.port).into())
        .engine(flags.engine())
        .defaults(flags.request.clone())
        .hub(Hub::from_env().on_progress(progress::downloads(interrupt.clone())));
    let from_variable = std::env::var_os(TOKEN_VARIABLE).filter(|token| !token.is_empty());
    let token = serve.token.or(from_variable.map(|token| token.to_string_lossy().into()));
    let builder = set(builder, token, ServerBuilder::token);
    let server = flags.model_dir.iter().fold(builder, ServerBuilder::model_dir).build()?;
    inform(format_args!("on {}, into {}; Ctrl-C stops", server.device(), serve.output.display()));
    print(server.url())?;
    Ok(server.run_until(|| interrupt.flow().is_break())?)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Setting { name, problem, .. } => Self::Flag { name, problem },
            Error::Library(error) => error.into(),
            error => Self::File(with_flags(&error.to_string())),
        }
    }
}
