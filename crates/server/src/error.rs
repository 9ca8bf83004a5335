use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// Why a server could not start, or go on. Each message is complete by itself, and refers to
/// settings as [the library's](inkwash_diffusion::Error) do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is wrong.
    #[error("{name}: {problem}")]
    #[non_exhaustive]
    Setting {
        /// The option, spelt as the command's long flag.
        name: &'static str,
        /// The cause and the remedy.
        problem: String,
    },
    /// The address cannot be had.
    #[error(
        "cannot listen on {address}: {cause}; change the setting `port` or the setting `listen`"
    )]
    #[non_exhaustive]
    Listen {
        /// As it was asked for.
        address: SocketAddr,
        /// The system's answer.
        cause: io::Error,
    },
    /// The output folder cannot be made.
    #[error("cannot use the folder {}: {cause}; give another to the setting `output`", path.display())]
    #[non_exhaustive]
    Output {
        /// The folder.
        path: PathBuf,
        /// The system's answer.
        cause: io::Error,
    },
    /// The system gave no thread or no socket.
    #[error("the server cannot run: {0}; close other programs")]
    System(#[from] io::Error),
    /// The device or a default model cannot be used.
    #[error(transparent)]
    Library(#[from] inkwash_diffusion::Error),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
