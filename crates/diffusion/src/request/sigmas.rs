//! A user's own list of noise levels.

use std::ffi::{OsStr, OsString};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::limits::{MOST_STEPS, SIGMAS, require_few, require_range};
use super::setting::{SettingKind, Value};
use crate::{Error, Result};

/// As it was typed. In JSON it may also be an array.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Spelling")]
pub(crate) struct Sigmas(String);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a list of numbers")]
enum Spelling {
    Text(String),
    List(Vec<f64>),
}

impl Sigmas {
    /// The level before each step. A last 0 is where sampling ends anyway, and is left out.
    pub(crate) fn levels(&self) -> Result<Vec<f64>> {
        let refusal = |cause: String| {
            let remedy = "give falling noise levels, such as 14.6,3.9,1.4,0.4";
            Error::setting("sigmas", format!("{cause}; {remedy}"))
        };
        let words = self.0.split(|c: char| c.is_whitespace() || ",[]".contains(c));
        let number =
            |word: &str| word.parse().map_err(|_| refusal(format!("{word:?} is no number")));
        let mut levels: Vec<f64> =
            words.filter(|word| !word.is_empty()).map(number).collect::<Result<_>>()?;
        levels.pop_if(|last| *last == 0.0);
        if levels.is_empty() {
            return Err(refusal("there is no level above 0".into()));
        }
        require_few("sigmas", levels.len(), MOST_STEPS)?;
        levels.iter().try_for_each(|&level| require_range("sigmas", level, SIGMAS))?;
        match levels.windows(2).find(|pair| pair[0] as f32 <= pair[1] as f32) {
            Some(pair) => Err(refusal(format!("{} is not below {}", pair[1], pair[0]))),
            None => Ok(levels),
        }
    }
}

impl From<String> for Sigmas {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&[f64]> for Sigmas {
    fn from(levels: &[f64]) -> Self {
        Self(Vec::from_iter(levels.iter().map(f64::to_string)).join(","))
    }
}

impl From<Spelling> for Sigmas {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Text(text) => text.into(),
            Spelling::List(levels) => levels[..].into(),
        }
    }
}

impl fmt::Display for Sigmas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl Value for Sigmas {
    const KIND: SettingKind = SettingKind::Text;

    fn read(text: &OsStr) -> Result<Self, String> {
        String::read(text).map(Self)
    }

    fn write(&self) -> OsString {
        self.0.write()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_as_people_paste_it_or_refused_with_its_fault() {
        for json in [r#""14.6,2,0.5""#, r#""[14.6, 2.0,\r\n 5e-1, 0]""#, "[14.6, 2, 0.5, 0]"] {
            let sigmas: Sigmas = serde_json::from_str(json).unwrap();
            assert_eq!(sigmas.levels().unwrap(), [14.6, 2.0, 0.5], "{json}");
        }
        for (text, fault) in [
            ("0", "no level"),
            ("3,two", "\"two\""),
            ("1,3", "3 is not below 1"),
            ("1,1", "not below"),
            ("nan", "out of range"),
            ("3,0,0", "out of range"),
        ] {
            let error = Sigmas(text.into()).levels().unwrap_err().to_string();
            assert!(error.contains(fault), "{error}");
        }
    }
}
