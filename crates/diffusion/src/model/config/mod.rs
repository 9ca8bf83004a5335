//! Typed access to a part's JSON config. Every refusal names the file, the key and its value.

use std::path::PathBuf;

use inkwash_weights::{Model, excerpt};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result};

/// No real model comes near these, and they keep a mistyped config from taking all memory.
const LARGEST_SIZE: usize = 1 << 15;
const MOST_LEVELS: usize = 8;
/// Of the layers in a block, and of the blocks in a transformer. SDXL has 10.
pub(super) const DEEPEST: usize = 16;

/// A key that is absent has its default. One that is null has not, since Python would take the null.
#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    path: PathBuf,
    values: Map<String, Value>,
}

impl Config {
    pub(crate) fn new(file: &inkwash_weights::Config) -> Result<Self> {
        Ok(Self { path: file.path().into(), values: file.parse()? })
    }

    /// A text file of one of `model`'s parts.
    pub(crate) fn read(model: &Model, part: &str, file: &str) -> Result<Self> {
        Self::new(&model.config(part, file)?)
    }

    /// As [`Self::read`], for a file that a model may lack.
    pub(crate) fn read_optional(model: &Model, part: &str, file: &str) -> Result<Option<Self>> {
        model.optional_config(part, file)?.as_ref().map(Self::new).transpose()
    }

    /// From a JSON object, for a part that has no file.
    #[cfg(test)]
    pub(crate) fn of(values: Value) -> Self {
        Self { path: "config.json".into(), values: values.as_object().cloned().unwrap_or_default() }
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.values.insert(key.into(), value.into());
    }

    /// `None` if it is absent or null.
    pub(crate) fn raw(&self, key: &str) -> Option<&Value> {
        self.values.get(key).filter(|value| !value.is_null())
    }

    pub(crate) fn is_null(&self, key: &str) -> bool {
        self.values.get(key).is_some_and(Value::is_null)
    }

    /// For a key whose default is null.
    pub(crate) fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let refusal = |why: serde_json::Error| self.refusal(key, excerpt(&why.to_string()));
        self.raw(key).map(|value| T::deserialize(value).map_err(refusal)).transpose()
    }

    /// As in Python, a null switch is off. Any other null is refused.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str, default: T) -> Result<T> {
        if self.is_null(key) {
            return T::deserialize(Value::Bool(false)).map_err(|_| self.null_refusal(key));
        }
        Ok(self.optional(key)?.unwrap_or(default))
    }

    pub(crate) fn positive(&self, key: &str, default: f32) -> Result<f32> {
        let value = Some(self.get(key, default)?).filter(|v| *v > 0.0 && v.is_finite());
        value.ok_or_else(|| self.invalid(key, "a number above 0"))
    }

    /// A whole number from 1 to `most`.
    pub(crate) fn count(&self, key: &str, default: usize, most: usize) -> Result<usize> {
        self.at_most(key, self.get(key, default)?, most)
    }

    pub(crate) fn size(&self, key: &str, default: usize) -> Result<usize> {
        self.count(key, default, LARGEST_SIZE)
    }

    /// For a size whose default is null.
    pub(crate) fn optional_size(&self, key: &str) -> Result<Option<usize>> {
        self.raw(key).map(|_| self.size(key, 1)).transpose()
    }

    /// A size for each level of a network.
    pub(crate) fn sizes(&self, key: &str, default: &[usize]) -> Result<Vec<usize>> {
        let sizes = self.get(key, default.to_vec())?;
        if !(1..=MOST_LEVELS).contains(&sizes.len()) {
            return Err(self.invalid(key, &format!("1 to {MOST_LEVELS} sizes")));
        }
        sizes.into_iter().map(|size| self.at_most(key, size, LARGEST_SIZE)).collect()
    }

    /// `len` sizes, given as a list or as one for all.
    pub(crate) fn size_each(&self, key: &str, default: usize, len: usize) -> Result<Vec<usize>> {
        match self.raw(key) {
            Some(Value::Array(list)) if list.len() == len => self.sizes(key, &[]),
            Some(Value::Array(_)) => Err(self.invalid(key, &format!("one size or {len}"))),
            _ => Ok(vec![self.size(key, default)?; len]),
        }
    }

    /// As [`Self::size_each`], for numbers of layers.
    pub(crate) fn depths(&self, key: &str, default: usize, len: usize) -> Result<Vec<usize>> {
        let depths = self.size_each(key, default, len)?;
        depths.into_iter().map(|depth| self.at_most(key, depth, DEEPEST)).collect()
    }

    /// The table under `key`, which is empty if there is none.
    pub(crate) fn section(&self, key: &str) -> Result<Self> {
        Ok(Self { path: self.path.clone(), values: self.optional(key)?.unwrap_or_default() })
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// What the key's name stands for in `known`, whose first entry is the default.
    pub(crate) fn one_of<T: Copy>(&self, key: &str, known: &[(&str, T)]) -> Result<T> {
        self.look_up(key, &self.get(key, known[0].0.to_owned())?, known)
    }

    /// As [`Self::one_of`], for a list of `len` names.
    pub(crate) fn each_of<T: Copy>(
        &self,
        key: &str,
        default: &[&str],
        len: usize,
        known: &[(&str, T)],
    ) -> Result<Vec<T>> {
        let names: Vec<String> = self.get(key, default.iter().map(|&n| n.into()).collect())?;
        if names.len() != len {
            return Err(self.invalid(key, &format!("{len} names, one for each level")));
        }
        names.iter().map(|name| self.look_up(key, name, known)).collect()
    }

    /// Refuses any value but the one that we implement, which is also the default.
    pub(crate) fn require(&self, key: &str, implemented: impl Into<Value>) -> Result<()> {
        let implemented = implemented.into();
        let same_number = |v: &Value| v.is_number() && v.as_f64() == implemented.as_f64();
        match self.raw(key) {
            Some(value) if *value != implemented && !same_number(value) => {
                Err(self.unsupported(key, &format!("use a model with {implemented}")))
            }
            // In place of a name, a null is harmless: diffusers takes the default or fails.
            None if self.is_null(key) && !implemented.is_string() => Err(self.null_refusal(key)),
            _ => Ok(()),
        }
    }

    /// Refuses features that we lack, unless they are null, false, or false at every level.
    pub(crate) fn require_off(&self, keys: &[&str]) -> Result<()> {
        let is_off = |value: &Value| match value {
            Value::Array(levels) => levels.iter().all(|level| *level == false),
            value => *value == false,
        };
        match keys.iter().find(|key| self.raw(key).is_some_and(|value| !is_off(value))) {
            Some(key) => Err(self.unsupported(key, "use a model without it")),
            None => Ok(()),
        }
    }

    pub(crate) fn unsupported(&self, key: &str, remedy: &str) -> Error {
        self.refusal(key, format!("that is not implemented; {remedy}"))
    }

    pub(crate) fn invalid(&self, key: &str, expected: &str) -> Error {
        self.refusal(key, format!("expected {expected}"))
    }

    fn null_refusal(&self, key: &str) -> Error {
        self.invalid(key, "a value; give one, or leave the key out to get its default")
    }

    fn refusal(&self, key: &str, problem: String) -> Error {
        let value = self.values.get(key).map_or("absent".into(), Value::to_string);
        let problem = format!("{} is {}: {problem}", excerpt(key), excerpt(&value));
        Error::Config { path: self.path.clone(), problem }
    }

    fn at_most(&self, key: &str, number: usize, most: usize) -> Result<usize> {
        let number = Some(number).filter(|number| (1..=most).contains(number));
        number.ok_or_else(|| self.invalid(key, &format!("1 to {most}")))
    }

    fn look_up<T: Copy>(&self, key: &str, name: &str, known: &[(&str, T)]) -> Result<T> {
        known.iter().find(|entry| entry.0 == name).map(|entry| entry.1).ok_or_else(|| {
            let names: Vec<&str> = known.iter().map(|entry| entry.0).collect();
            self.unsupported(key, &format!("use a model with {}", names.join(" or ")))
        })
    }
}

#[cfg(test)]
mod tests;
