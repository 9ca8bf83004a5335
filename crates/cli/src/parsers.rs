//! Helpers that several commands' flags share.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use inkwash_diffusion::Error;

pub(crate) fn named<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

/// Calls a builder's `setter` if there is a `value`.
pub(crate) fn set<B, T>(builder: B, value: Option<T>, setter: fn(B, T) -> B) -> B {
    value.into_iter().fold(builder, setter)
}
