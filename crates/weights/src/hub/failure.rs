use std::time::Duration;

use crate::{Error, HubError};

/// Why one try failed, and whether another is worth making.
pub(super) enum Failure {
    /// It may pass. The hub may have asked for a pause.
    Passing(HubError, Option<Duration>),
    Lasting(HubError),
    /// Not the hub's: the disk failed, or the user cancelled.
    Local(Error),
}

impl Failure {
    pub(super) fn into_error(self, describe: impl FnOnce(HubError) -> Error) -> Error {
        self.of_the_hub().map_or_else(|error| error, describe)
    }

    pub(super) fn of_the_hub(self) -> Result<HubError, Error> {
        match self {
            Self::Passing(cause, _) | Self::Lasting(cause) => Ok(cause),
            Self::Local(error) => Err(error),
        }
    }
}

impl From<HubError> for Failure {
    fn from(cause: HubError) -> Self {
        Self::Lasting(cause)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Local(error)
    }
}
