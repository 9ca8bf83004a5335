//! The flags of `generate` as text. The command line, `config.toml`, a batch's row and `--vary` each
//! give some. They are laid over each other and then parsed as one command line, so every flag
//! works in all four.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use inkwash_diffusion::Request;
use inkwash_diffusion::jobs::{Column, Columns, ValueKind, Values};

use super::flags::Generate;
use crate::failure::{Failure, Result};

static FLAGS: LazyLock<Command> = LazyLock::new(|| {
    let command = Command::new("generate").no_binary_name(true).disable_help_flag(true);
    let mut command = Given::augment_args(command);
    command.build();
    command
});

/// The values of each long flag. A switch's is `true` or `false`.
#[derive(Clone, Default)]
pub(crate) struct Given(BTreeMap<String, Vec<OsString>>);

impl Given {
    /// All flags but those that are `left_out`, as a file may name them.
    pub(crate) fn columns(left_out: &[&str]) -> Columns {
        let column = |arg: &Arg| {
            let name = arg.get_long().filter(|name| !left_out.contains(name))?;
            if let Some(setting) = Request::settings().iter().find(|it| it.name() == name) {
                return Some(setting.into());
            }
            let column = Column::new(name, kind(arg)).repeatable(repeats(arg));
            Some(arg.get_all_aliases().into_iter().flatten().fold(column, Column::alias))
        };
        FLAGS.get_arguments().filter_map(column).collect()
    }

    pub(crate) fn of(values: &Values) -> Self {
        let mut given = Self::default();
        values.iter().for_each(|(name, value)| given.add(name, value));
        given
    }

    /// Replaces the flag's value, or adds one to a repeatable flag's.
    pub(crate) fn add(&mut self, name: &str, value: &OsStr) {
        // These are settled at once: a size so that either side can be overridden, and a random
        // variation seed so that all jobs get the same.
        let parts: &[_] = match name {
            "size" => &["width", "height"],
            "variation-seed" => &[name],
            _ => &[],
        };
        if let Some(Ok(request)) = parts.first().map(|_| Request::default().set(name, value)) {
            return self.0.extend(parts.iter().map(|&part| (part.into(), request.get(part))));
        }
        let values = self.0.entry(name.into()).or_default();
        if !flag(name).is_some_and(repeats) {
            values.clear();
        }
        values.push(value.into());
    }

    pub(crate) fn get(&self, name: &str) -> &[OsString] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether the flag was there.
    pub(crate) fn remove(&mut self, name: &str) -> bool {
        self.0.remove(name).is_some()
    }

    /// Takes from `defaults` each flag that this lacks. Model folders add up, with these first.
    pub(super) fn or(mut self, defaults: &Self) -> Self {
        for (name, values) in &defaults.0 {
            let own = self.0.entry(name.clone()).or_default();
            if own.is_empty() || name == "model-dir" {
                own.extend_from_slice(values);
            }
        }
        self
    }

    pub(super) fn parse(&self) -> Result<Generate> {
        let mut arguments = Vec::new();
        for (name, value) in
            self.0.iter().flat_map(|(name, all)| all.iter().map(move |one| (name, one)))
        {
            let mut argument = OsString::from(format!("--{name}"));
            match value.to_str().filter(|_| flag(name).is_some_and(is_switch)) {
                Some("true") => {}
                Some("false") => continue,
                Some(other) => {
                    return Err(Failure::Usage(format!(
                        "--{name}: give true or false, not {other:?}"
                    )));
                }
                None => argument.extend(["=".as_ref(), value.as_os_str()]),
            }
            arguments.push(argument);
        }
        let matches = FLAGS.clone().try_get_matches_from(arguments);
        matches.and_then(|matches| Generate::from_arg_matches(&matches)).map_err(|mistake| {
            // The paragraphs after the first are about the command line.
            let message = mistake.to_string();
            let lines = message.trim_start_matches("error: ").lines().map(str::trim);
            Failure::Usage(Vec::from_iter(lines.take_while(|line| !line.is_empty())).join(" "))
        })
    }
}

fn flag(name: &str) -> Option<&'static Arg> {
    FLAGS.get_arguments().find(|arg| arg.get_long() == Some(name))
}

fn repeats(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Append)
}

fn is_switch(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::SetTrue)
}

fn kind(arg: &Arg) -> ValueKind {
    let is = |types: &[TypeId]| types.iter().any(|&of| arg.get_value_parser().type_id() == of);
    match arg.get_long() {
        _ if is_switch(arg) => ValueKind::Switch,
        Some("output" | "preview") => ValueKind::Output,
        _ if is(&[TypeId::of::<PathBuf>()]) => ValueKind::Path,
        _ if is(&[TypeId::of::<u8>(), TypeId::of::<usize>()]) => ValueKind::Whole,
        _ => ValueKind::Text,
    }
}

impl Args for Given {
    fn augment_args(command: Command) -> Command {
        Generate::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Self::default();
        given.update_from_arg_matches(matches).map(|()| given)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        let flags =
            FLAGS.get_arguments().filter_map(|arg| Some((arg.get_id().as_str(), arg.get_long()?)));
        let is_typed = |id| matches.value_source(id) == Some(ValueSource::CommandLine);
        let mut typed = Vec::from_iter(flags.filter(|(id, _)| is_typed(id)));
        // Of `--size` and `--width`, the later wins.
        typed.sort_by_key(|(id, _)| matches.index_of(id));
        for (id, name) in typed {
            matches.get_raw(id).into_iter().flatten().for_each(|value| self.add(name, value));
        }
        Ok(())
    }
}
