//! The user's `config.toml`, whose keys are the long flags of `generate`.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{ArgAction, ArgMatches, Command};
use inkwash_diffusion::jobs::Config;

use crate::failure::Result;
use crate::terminal::warn;

/// These mean the same to every command that has them.
const SHARED: [&str; 6] =
    ["device", "threads", "model-dir", "max-memory", "max-device-memory", "max-host-memory"];

/// The flags that the file adds to the command line of another `command` than `generate`.
pub(crate) fn shared_flags(command: &Command, typed: &ArgMatches) -> Result<Vec<OsString>> {
    let is_open = |name: &str| {
        command.get_arguments().find(|arg| arg.get_long() == Some(name)).is_some_and(|arg| {
            matches!(arg.get_action(), ArgAction::Append)
                || typed.value_source(arg.get_id().as_str()) != Some(ValueSource::CommandLine)
        })
    };
    let config = Config::of_user(warn)?;
    let values = config.values.iter().filter(|(name, _)| SHARED.contains(name) && is_open(name));
    Ok(values
        .map(|(name, value)| OsString::from_iter([format!("--{name}=").as_ref(), value]))
        .collect())
}
