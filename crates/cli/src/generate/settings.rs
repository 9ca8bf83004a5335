//! A flag for each of a request's settings, from the library's table of them.

use std::ffi::{OsStr, OsString};

use clap::builder::{OsStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use inkwash_diffusion::{Error, Request, Setting, SettingKind};

const SHORT_FLAGS: [(&str, char); 5] =
    [("prompt", 'p'), ("model", 'm'), ("negative-prompt", 'n'), ("width", 'W'), ("height", 'H')];

#[derive(Default)]
pub(crate) struct Settings {
    pub request: Request,
    /// `--seed -1`, which also overrides a picture's seed or a default.
    pub asks_for_a_random_seed: bool,
}

impl Args for Settings {
    fn augment_args(command: Command) -> Command {
        let size = Arg::new("size").long("size").value_name("WxH");
        let size = size.value_parser(Checked { name: "size", choices: &[] });
        let size = size.help("The width and the height, such as 512x768");
        command.args(Request::settings().iter().map(flag)).arg(size)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

fn flag(setting: &'static Setting) -> Arg {
    let name = setting.name();
    let short = SHORT_FLAGS.iter().find(|(long, _)| *long == name).map(|(_, short)| *short);
    let flag = Arg::new(name).long(name).visible_aliases(setting.aliases()).help(setting.help());
    let flag = short.into_iter().fold(flag, Arg::short);
    let flag = setting.group().into_iter().fold(flag, Arg::help_heading);
    let (choices, hint) = match setting.kind() {
        SettingKind::Switch => return flag.action(ArgAction::SetTrue),
        SettingKind::Choice(names) => (names, ValueHint::Unknown),
        SettingKind::Weights | SettingKind::Lora | SettingKind::Picture => {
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
        let check = move |value: OsString| match Request::default().set(name, &value) {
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

impl FromArgMatches for Settings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let values = |name| matches.get_raw(name).into_iter().flatten();
        let mut request = Request::default();
        for name in Request::settings().iter().map(Setting::name) {
            request = values(name)
                .try_fold(request, |request, value| request.set(name, value))
                .map_err(|error| clap::Error::raw(clap::error::ErrorKind::InvalidValue, error))?;
        }
        let asks_for_a_random_seed = values("seed").any(|seed| seed == "-1" || seed == "random");
        Ok(Self { request, asks_for_a_random_seed })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|settings| *self = settings)
    }
}
