//! The hub's address, the token and the cache's folder.

use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::progress::{Download, ProgressCallback};
use super::proxy::Proxies;
use super::recent::Recent;
use super::variables::Variables;
use crate::Config;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const REFRESH_TIMEOUT: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(60);

/// Where hub models come from and where they are kept.
#[derive(Clone)]
pub struct Hub {
    pub(super) cache: Option<PathBuf>,
    pub(super) endpoint: String,
    pub(super) token: Option<String>,
    /// Whether the environment forbids sending its token.
    pub(super) withholds_token: bool,
    pub(super) offline: bool,
    pub(super) has_symlinks: bool,
    pub(super) proxies: Proxies,
    /// How long the hub may be silent before a cached model is used as it is.
    pub(super) refresh_timeout: Duration,
    /// How long it may be silent before a request is sent again.
    pub(super) timeout: Duration,
    pub(super) patience: Duration,
    pub(super) progress: Arc<ProgressCallback>,
    pub(super) recent: Recent,
}

impl Hub {
    /// The public hub with the cache folder `cache`, whatever the environment says.
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        let none = Variables { lookup: &|_| None, home: None };
        Self { cache: Some(cache.into()), ..Self::from_variables(&none) }
    }

    /// The settings that the Python client would take from the environment.
    pub fn from_env() -> Self {
        let lookup = &|name: &str| std::env::var_os(name);
        Self::from_variables(&Variables { lookup, home: std::env::home_dir() })
    }

    fn from_variables(variables: &Variables<'_>) -> Self {
        let in_home = || Some(variables.home.as_ref()?.join(".cache"));
        let caches = variables.path(&["XDG_CACHE_HOME"]).or_else(in_home);
        let hf_home = variables.path(&["HF_HOME"]).or_else(|| Some(caches?.join("huggingface")));
        let in_hf_home = |name: &str| Some(hf_home.as_ref()?.join(name));
        let saved_token = || {
            let path = variables.path(&["HF_TOKEN_PATH"]).or_else(|| in_hf_home("token"))?;
            Some(Config::read(path).ok()?.text().to_owned())
        };
        let withholds_token = variables.is_true(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"]);
        let token = variables.text(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]).or_else(saved_token);
        let cache = variables.path(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]);
        Self {
            cache: cache.or_else(|| in_hf_home("hub")),
            endpoint: String::new(),
            token: None,
            withholds_token,
            offline: variables.is_true(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]),
            has_symlinks: !variables.is_true(&["HF_HUB_DISABLE_SYMLINKS"]),
            proxies: Proxies::new(variables),
            refresh_timeout: variables.seconds("HF_HUB_ETAG_TIMEOUT").unwrap_or(REFRESH_TIMEOUT),
            timeout: variables.seconds("HF_HUB_DOWNLOAD_TIMEOUT").unwrap_or(TIMEOUT),
            patience: PATIENCE,
            progress: Arc::new(|_| ControlFlow::Continue(())),
            recent: Recent::default(),
        }
        .endpoint(variables.text(&["HF_ENDPOINT"]).as_deref().unwrap_or(DEFAULT_ENDPOINT))
        .token(&token.filter(|_| !withholds_token).unwrap_or_default())
    }

    /// The cache's folder. `None` if the environment names no home.
    pub fn cache(&self) -> Option<&Path> {
        self.cache.as_deref()
    }

    /// Uses a mirror, such as `https://hub.example.org`.
    #[must_use]
    pub fn endpoint(self, url: &str) -> Self {
        let endpoint = url.trim().trim_end_matches('/').to_owned();
        Self { endpoint, recent: Recent::default(), ..self }
    }

    /// Sends an access token, to the endpoint alone. An empty one means none.
    #[must_use]
    pub fn token(self, token: &str) -> Self {
        Self { token: Some(token.trim().to_owned()).filter(|token| !token.is_empty()), ..self }
    }

    /// Uses only what is in the cache.
    #[must_use]
    pub fn offline(self, offline: bool) -> Self {
        Self { offline, recent: Recent::default(), ..self }
    }

    /// How long to go on trying while nothing arrives: a minute by default. A pause that the hub
    /// asks for does not count.
    #[must_use]
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Reports downloads as they go, and several times a second while they wait. `Break` ends the
    /// call that needed the file with [`Error::Cancelled`](crate::Error::Cancelled).
    ///
    /// The callback runs on that call's thread. Reports of files that download together alternate.
    #[must_use]
    pub fn on_progress(
        self,
        callback: impl Fn(Download<'_>) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self { progress: Arc::new(callback), ..self }
    }
}

/// Leaves out the token, and the addresses, which may hold passwords.
impl fmt::Debug for Hub {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Hub");
        fields.field("cache", &self.cache).field("offline", &self.offline).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hub(variables: &[(&str, &str)]) -> Hub {
        let lookup = |name: &str| variables.iter().find(|v| v.0 == name).map(|v| v.1.into());
        Hub::from_variables(&Variables { lookup: &lookup, home: Some("no-such-home".into()) })
    }

    #[test]
    fn the_most_specific_variable_places_the_cache() {
        let all = [
            ("HF_HUB_CACHE", "a"),
            ("HUGGINGFACE_HUB_CACHE", "old"),
            ("HF_HOME", "~/b"),
            ("XDG_CACHE_HOME", "c"),
        ];
        let expected = [
            "a",
            "old",
            "no-such-home/b/hub",
            "c/huggingface/hub",
            "no-such-home/.cache/huggingface/hub",
        ];
        for (unset, cache) in expected.into_iter().enumerate() {
            assert_eq!(hub(&all[unset..]).cache, Some(cache.into()));
        }
        assert_eq!(hub(&[("HF_HOME", "")]).cache, Some(expected[4].into()));
        let nested =
            hub(&[("HF_HUB_CACHE", "$DISK/${WHO}s/$UNSET/$"), ("DISK", "d"), ("WHO", "u")]);
        assert_eq!(nested.cache, Some("d/us/$UNSET/$".into()));
    }

    #[test]
    fn endpoint_and_offline_are_read() {
        let set = hub(&[("HF_ENDPOINT", "http://127.0.0.1:1/"), ("HF_HUB_OFFLINE", "Yes")]);
        assert_eq!((set.endpoint.as_str(), set.offline), ("http://127.0.0.1:1", true));
        let unset = hub(&[("HF_HUB_OFFLINE", "0")]);
        assert_eq!((unset.endpoint.as_str(), unset.offline), (DEFAULT_ENDPOINT, false));
        assert!(hub(&[("TRANSFORMERS_OFFLINE", "1")]).offline);
    }

    #[test]
    fn the_token_variable_beats_the_saved_token() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("token"), "\u{feff}saved\r\n").unwrap();
        let variables = [("HF_HOME", home.path().to_str().unwrap()), ("HF_TOKEN", "given")];
        assert_eq!(hub(&variables).token.as_deref(), Some("given"));
        assert_eq!(hub(&variables[..1]).token.as_deref(), Some("saved"));
        assert_eq!(hub(&[]).token, None);
        let old = ("HUGGING_FACE_HUB_TOKEN", "old");
        assert_eq!(hub(&[variables[0], old]).token.as_deref(), Some("old"));
        assert_eq!(hub(&[variables[1], old]).token.as_deref(), Some("given"));
        let withheld = hub(&[variables[0], variables[1], ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")]);
        assert_eq!(withheld.token, None);
        assert_eq!(withheld.token("explicit").token.as_deref(), Some("explicit"));
    }
}
