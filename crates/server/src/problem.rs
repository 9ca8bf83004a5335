//! Why a request or a job failed. Each API spells that in its own way.

use std::fmt::{self, Display};

use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use inkwash_diffusion::Error;
use serde::Serialize;

pub(crate) type Outcome<T> = Result<T, Problem>;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    /// The cause and the remedy.
    pub message: String,
    /// The key of the request that is at fault, if one is.
    pub setting: Option<String>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string(), setting: None }
    }

    pub(crate) fn setting(name: &str, message: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message).of(name)
    }

    pub(crate) fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(crate) fn internal(message: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    /// Blames this setting, unless another is blamed already.
    pub(crate) fn of(self, setting: &str) -> Self {
        Self { setting: self.setting.or(Some(setting.into())), ..self }
    }

    /// Calls the setting what another API does, given pairs of its key and ours.
    pub(crate) fn renamed(self, keys: &[(&str, &str)]) -> Self {
        let pair = keys.iter().find(|(_, ours)| self.setting.as_deref() == Some(ours));
        Self { setting: pair.map(|(theirs, _)| (*theirs).into()).or(self.setting), ..self }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.setting.iter().try_for_each(|setting| write!(f, "{setting}: "))?;
        f.write_str(&self.message)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Setting { name, problem, .. } => Self::setting(name, problem),
            // Every other name was found before the job was queued.
            Error::NotFound { .. } => Self::setting("prompt", error),
            Error::Write { .. } | Error::Unavailable { .. } | Error::Compute(_) => {
                Self::internal(error)
            }
            _ => Self::new(StatusCode::UNPROCESSABLE_ENTITY, error),
        }
    }
}

impl From<std::io::Error> for Problem {
    fn from(cause: std::io::Error) -> Self {
        Self::internal(format_args!("the output folder cannot be used: {cause}; check its disk"))
    }
}

/// The outermost layer writes the body, since it knows which API was called.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}
