//! What a file or a folder turned out to be, with the words that messages use for it.

use std::fmt;
use std::path::Path;

use crate::{Error, Kind, Result};

#[derive(Debug, Clone)]
pub(crate) struct Contents {
    pub(crate) kind: Kind,
    noun: String,
    pub(crate) family: Option<&'static str>,
}

impl Contents {
    pub(crate) fn new(kind: Kind, family: Option<&'static str>) -> Self {
        Self { kind, noun: kind.noun().into(), family }
    }

    pub(crate) fn with_noun(self, noun: impl ToString) -> Self {
        Self { noun: noun.to_string(), ..self }
    }

    pub(crate) fn other(noun: &'static str) -> Self {
        Self::new(Kind::Other, None).with_noun(noun)
    }

    pub(crate) fn require(&self, wanted: Kind, path: &Path) -> Result<()> {
        if self.kind == wanted { Ok(()) } else { Err(self.refusal(wanted, path)) }
    }

    pub(crate) fn refusal(&self, wanted: Kind, path: &Path) -> Error {
        let (found, description) = (self.kind, self.to_string());
        Error::WrongKind { path: path.into(), found, description, wanted }
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.noun)?;
        self.family.map_or(Ok(()), |family| write!(formatter, " for {family}"))
    }
}
