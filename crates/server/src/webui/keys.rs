//! An object of the web UI's, whose keys are taken out as they are read.

use inkwash_diffusion::weights::excerpt;
use serde_json::Value;

use crate::form::Object;
use crate::problem::{Outcome, Problem};

pub(super) struct Keys(pub Object);

/// Null, false, zero or empty: what a client sends for a feature that is off.
pub(super) fn is_off(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(is_on) => !is_on,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty() || text.eq_ignore_ascii_case("none"),
        Value::Array(values) => values.iter().all(is_off),
        Value::Object(object) => object.is_empty(),
    }
}

pub(super) fn lacking(key: &str, value: &Value) -> Problem {
    let value = excerpt(&value.to_string());
    Problem::setting(
        &excerpt(key),
        format_args!("inkwash does not implement {value} here; leave it out"),
    )
}

impl Keys {
    /// `None` for a key that is absent, null or empty text.
    pub(super) fn take(&mut self, key: &str) -> Option<Value> {
        self.0.remove(key).filter(|value| !value.is_null() && value != "")
    }

    pub(super) fn is_on(&mut self, key: &str) -> bool {
        self.take(key).is_some_and(|value| !is_off(&value) && value != "false")
    }

    pub(super) fn text(&mut self, key: &str) -> Outcome<Option<String>> {
        match self.take(key) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Err(Problem::setting(key, "give text")),
        }
    }

    /// The web UI also takes a number as text.
    pub(super) fn number(&mut self, key: &str) -> Outcome<Option<f64>> {
        let read = |value: Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
        let read = |value| {
            read(value)
                .filter(|it| it.is_finite())
                .ok_or_else(|| Problem::setting(key, "give a number"))
        };
        self.take(key).map(read).transpose()
    }

    pub(super) fn object(&mut self, key: &str) -> Outcome<Self> {
        match self.take(key) {
            None => Ok(Self(Object::new())),
            Some(Value::Object(object)) => Ok(Self(object)),
            Some(_) => Err(Problem::setting(key, "give an object")),
        }
    }

    /// Refuses each of these keys that is on.
    pub(super) fn require_off(&mut self, keys: &[&str]) -> Outcome<()> {
        keys.iter().try_for_each(|key| self.require(key, is_off))
    }

    /// Refuses the key, unless it is absent or its value changes nothing.
    pub(super) fn require(
        &mut self,
        key: &str,
        is_harmless: impl Fn(&Value) -> bool,
    ) -> Outcome<()> {
        self.take(key)
            .filter(|value| !is_harmless(value))
            .map_or(Ok(()), |it| Err(lacking(key, &it)))
    }
}
