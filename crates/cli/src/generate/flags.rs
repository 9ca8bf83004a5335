//! The flags of `generate`, from the library's tables of them.

use std::ffi::{OsStr, OsString};
use std::io;
use std::sync::LazyLock;

use clap::builder::{OsStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use inkwash_diffusion::jobs::{Defaults, Flags, Given, read_prompt};
use inkwash_diffusion::{Error, Request, Setting, SettingKind};

use crate::failure::{Failure, Result};
use crate::terminal::warn;

/// Stands for standard input or output.
pub(crate) const STANDARD: &str = "-";

const SHORT_FLAGS: [(&str, char); 7] = [
    ("prompt", 'p'),
    ("model", 'm'),
    ("negative-prompt", 'n'),
    ("width", 'W'),
    ("height", 'H'),
    ("output", 'o'),
    ("quiet", 'q'),
];

/// `no-NAME` for each of a request's switches, which a picture or `config.toml` may have turned on.
static OPPOSITES: LazyLock<Vec<(String, &str)>> = LazyLock::new(|| {
    let switches = Request::settings().iter().filter(|it| it.kind() == SettingKind::Switch);
    switches.map(|switch| (format!("no-{}", switch.name()), switch.name())).collect()
});

/// The flags on the command line.
#[derive(Default)]
pub(crate) struct Typed(pub Given);

impl Typed {
    /// Adds those of the `settings` that were typed.
    pub(crate) fn add(
        &mut self,
        matches: &ArgMatches,
        settings: impl Iterator<Item = &'static Setting>,
    ) {
        let is_typed = |name: &&str| matches.value_source(name) == Some(ValueSource::CommandLine);
        let mut names = Vec::from_iter(settings.map(Setting::name).filter(is_typed));
        // Of `--size` and `--width`, the later wins.
        names.sort_by_key(|name| matches.index_of(name));
        for name in names {
            matches.get_raw(name).into_iter().flatten().for_each(|value| self.0.add(name, value));
        }
    }

    /// These over `config.toml`.
    pub(crate) fn defaults(mut self) -> Result<Defaults> {
        if self.0.get("prompt") == [STANDARD] {
            self.0.add("prompt", read_prompt(io::stdin())?.as_ref());
        }
        Ok(Defaults::new(self.0, warn)?)
    }
}

/// Says so if the flag that a failure names was not typed.
pub(crate) fn explain(defaults: &Defaults, failure: Failure) -> Failure {
    match failure {
        Failure::Flag { name, problem } => Failure::flag(name, defaults.explain(name, problem)),
        failure => failure,
    }
}

impl Args for Typed {
    fn augment_args(command: Command) -> Command {
        let command = command.allow_negative_numbers(true).args(Flags::settings().map(flag));
        command.args(OPPOSITES.iter().map(|(opposite, name)| {
            Arg::new(&**opposite)
                .long(&**opposite)
                .action(ArgAction::SetTrue)
                .overrides_with(name)
                .hide(true)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

pub(crate) fn flag(setting: &'static Setting) -> Arg {
    let name = setting.name();
    let short = SHORT_FLAGS.iter().find(|(long, _)| *long == name).map(|(_, short)| *short);
    let flag = Arg::new(name).long(name).visible_aliases(setting.aliases()).help(setting.help());
    let flag = short.into_iter().fold(flag, Arg::short);
    let flag = setting.group().into_iter().fold(flag, Arg::help_heading);
    let (choices, hint) = match setting.kind() {
        SettingKind::Switch => return flag.action(ArgAction::SetTrue),
        SettingKind::Choice(names) => (names, ValueHint::Unknown),
        SettingKind::Weights | SettingKind::Lora | SettingKind::Picture | SettingKind::Path => {
            (&[][..], ValueHint::AnyPath)
        }
        _ => (&[][..], ValueHint::Unknown),
    };
    let action = if setting.is_repeatable() { ArgAction::Append } else { ArgAction::Set };
    flag.action(action)
        .value_name(setting.value_name())
        .value_hint(hint)
        .value_parser(Checked { name, choices })
}

/// Keeps the text of a value that the library takes.
#[derive(Clone)]
struct Checked {
    name: &'static str,
    choices: &'static [&'static str],
}

impl TypedValueParser for Checked {
    type Value = OsString;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<OsString, clap::Error> {
        let name = self.name;
        let check = move |value: OsString| match Flags::default().set(name, &value) {
            Ok(_) => Ok(value),
            Err(Error::Setting { problem, .. }) => Err(problem),
            Err(error) => Err(error.to_string()),
        };
        let checked = OsStringValueParser::new().try_map(check).parse_ref(command, arg, value);
        // clap's own message suggests the nearest name.
        checked.map_err(|mistake| match self.choices {
            [] => mistake,
            names => {
                let listed = PossibleValuesParser::new(names).parse_ref(command, arg, value);
                listed.err().unwrap_or(mistake)
            }
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let names = self.choices.iter().copied().map(PossibleValue::new);
        (!self.choices.is_empty()).then(|| Box::new(names) as _)
    }
}

impl FromArgMatches for Typed {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut typed = Self::default();
        typed.update_from_arg_matches(matches).map(|()| typed)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.add(matches, Flags::settings());
        for (_, name) in OPPOSITES.iter().filter(|(opposite, _)| matches.get_flag(opposite)) {
            self.0.add(name, "false".as_ref());
        }
        Ok(())
    }
}
