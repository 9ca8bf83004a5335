/// Why the hub did not deliver. No message holds the token or a signed address.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HubError {
    /// The network may not be used, and the cache lacks what is needed.
    #[error("it is not in the cache and downloads are off; unset HF_HUB_OFFLINE")]
    Offline,
    /// No variable says where the cache is.
    #[error("there is no home folder for the cache; set HF_HOME")]
    NoCache,
    /// The endpoint is not an HTTP address.
    #[error("the hub's address is not an http or https URL; check HF_ENDPOINT")]
    BadEndpoint,
    /// The token cannot be sent as a header.
    #[error("the token has characters that no token has; check HF_TOKEN")]
    BadToken,
    /// This variable names no proxy that can be used.
    #[error("{0} is not the address of an http, https or socks proxy; mend it or unset it")]
    BadProxy(&'static str),
    /// No answer came.
    #[error("cannot reach {host} ({reason}); check the network, any proxy and HF_ENDPOINT")]
    #[non_exhaustive]
    Unreachable {
        /// The host that was asked.
        host: String,
        /// The transport's error.
        reason: String,
    },
    /// The answer was a refusal.
    #[error("the hub answered {status}: {}", explain(*.status))]
    #[non_exhaustive]
    Refused {
        /// The HTTP status.
        status: u16,
    },
    /// The model's owner asks its users to accept terms first.
    #[error("the model is gated; accept its terms at {page}, and {remedy}")]
    #[non_exhaustive]
    Gated {
        /// The model's page.
        page: String,
        /// What to do about the token.
        remedy: &'static str,
    },
    /// The hub asks for a longer pause than is waited out.
    #[error(
        "the hub takes no more requests for {} minutes; run again then, or set HF_TOKEN for a higher limit",
        seconds.div_ceil(60)
    )]
    #[non_exhaustive]
    RateLimited {
        /// The pause that it asks for.
        seconds: u64,
    },
    /// The cache's disk cannot hold what is still to come. None of that was fetched.
    #[error(
        "the download needs {} MB and the disk of {} has {} MB free; make room, or set HF_HUB_CACHE to a folder on another disk",
        needed.div_ceil(1_000_000),
        folder.display(),
        free / 1_000_000
    )]
    #[non_exhaustive]
    NoSpace {
        /// The cache.
        folder: std::path::PathBuf,
        /// In bytes, for all files that were asked for together.
        needed: u64,
        /// In bytes.
        free: u64,
    },
    /// The connection kept breaking.
    #[error("the connection broke at byte {done} of {total}; run again to resume from there")]
    #[non_exhaustive]
    Interrupted {
        /// The bytes that were kept.
        done: u64,
        /// The file's length.
        total: u64,
    },
    /// What arrived is not the file that was announced.
    #[error("what arrived does not match its checksum and was discarded; run again")]
    Corrupt,
    /// The answer is not one that a hub gives.
    #[error("the answer {0}; check HF_ENDPOINT and any proxy")]
    BadAnswer(&'static str),
}

impl HubError {
    pub(crate) fn is_unreached(&self) -> bool {
        matches!(
            self,
            Self::Offline
                | Self::Unreachable { .. }
                | Self::RateLimited { .. }
                | Self::Refused { status: 408 | 429 | 500.. }
        )
    }
}

fn explain(status: u16) -> &'static str {
    match status {
        // The hub does not tell a stranger whether a private model exists.
        401 => "no such model, or it needs a valid token; check the name, and HF_TOKEN",
        403 => "access is denied; accept the model's terms on its page, and set HF_TOKEN",
        404 => "it does not exist there; check the name",
        429 => "too many requests; wait a while, or set HF_TOKEN for a higher limit",
        408 | 500.. => "it is out of order; try again later",
        _ => "it did not take the request; check HF_ENDPOINT and any proxy",
    }
}
