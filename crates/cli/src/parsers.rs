//! Helpers that several commands' flags share.

use std::ffi::OsStr;
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, Command};
use inkwash_diffusion::{Error, PictureFormat};

/// Shows `names` in the help and in errors, and also takes the other spellings that `T` knows.
pub(crate) fn named<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = Error> + Clone + Send + Sync + 'static,
{
    Named { names, parse: |name| name.parse().ok() }
}

pub(crate) fn formats() -> Named<PictureFormat> {
    Named { names: &["png", "jpg", "webp"], parse: PictureFormat::of_extension }
}

#[derive(Clone)]
pub(crate) struct Named<T> {
    pub names: &'static [&'static str],
    pub parse: fn(&str) -> Option<T>,
}

impl<T: Clone + Send + Sync + 'static> TypedValueParser for Named<T> {
    type Value = T;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<T, clap::Error> {
        value.to_str().and_then(self.parse).ok_or_else(|| {
            let listed = PossibleValuesParser::new(self.names).parse_ref(command, arg, value);
            listed.err().unwrap_or_else(|| clap::Error::new(ErrorKind::InvalidValue))
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.names.iter().copied().map(PossibleValue::new)))
    }
}

/// Calls a builder's `setter` if there is a `value`.
pub(crate) fn set<B, T>(builder: B, value: Option<T>, setter: fn(B, T) -> B) -> B {
    value.into_iter().fold(builder, setter)
}
