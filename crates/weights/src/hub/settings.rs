//! The hub's address, the token and the cache's folder.

use std::ffi::OsString;
use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::progress::{Download, ProgressCallback};
use crate::Config;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";

/// Where hub models come from and where they are kept.
#[derive(Clone)]
pub struct Hub {
    pub(super) cache: Option<PathBuf>,
    pub(super) endpoint: String,
    pub(super) token: Option<String>,
    pub(super) offline: bool,
    pub(super) proxy: Option<ureq::Proxy>,
    pub(super) progress: Arc<ProgressCallback>,
}

impl Hub {
    /// The public hub with the cache folder `cache`, whatever the environment says.
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        Self { cache: Some(cache.into()), ..Self::from_variables(|_| None, None) }
    }

    /// The settings that the Python client would use; the README lists the variables.
    pub fn from_env() -> Self {
        let hub = Self::from_variables(|name| std::env::var_os(name), std::env::home_dir());
        Self { proxy: ureq::Proxy::try_from_env(), ..hub }
    }

    fn from_variables(lookup: impl Fn(&str) -> Option<OsString>, home: Option<PathBuf>) -> Self {
        let variable = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let text = |name: &str| variable(name).map(|value| value.to_string_lossy().into_owned());
        let path = |name: &str| {
            let path = PathBuf::from(variable(name)?);
            Some(match (path.strip_prefix("~"), &home) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => path,
            })
        };
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(home.as_ref()?.join(".cache")));
        let hf_home = path("HF_HOME").or_else(|| Some(caches?.join("huggingface")));
        let in_hf_home = |name: &str| Some(hf_home.as_ref()?.join(name));
        let saved_token = || {
            let file = Config::read(path("HF_TOKEN_PATH").or_else(|| in_hf_home("token"))?);
            Some(file.ok()?.text().to_owned())
        };
        let is_true = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
        Self {
            cache: path("HF_HUB_CACHE").or_else(|| in_hf_home("hub")),
            endpoint: String::new(),
            token: None,
            offline: text("HF_HUB_OFFLINE").is_some_and(is_true),
            proxy: None,
            progress: Arc::new(|_| ControlFlow::Continue(())),
        }
        .endpoint(text("HF_ENDPOINT").as_deref().unwrap_or(DEFAULT_ENDPOINT))
        .token(&text("HF_TOKEN").or_else(saved_token).unwrap_or_default())
    }

    /// The cache's folder. `None` if the environment names no home.
    pub fn cache(&self) -> Option<&Path> {
        self.cache.as_deref()
    }

    /// Uses a mirror, such as `https://hub.example.org`.
    #[must_use]
    pub fn endpoint(self, url: &str) -> Self {
        Self { endpoint: url.trim().trim_end_matches('/').to_owned(), ..self }
    }

    /// Sends an access token, to the endpoint alone. An empty one means none.
    #[must_use]
    pub fn token(self, token: &str) -> Self {
        Self { token: Some(token.trim().to_owned()).filter(|token| !token.is_empty()), ..self }
    }

    /// Uses only what is in the cache.
    #[must_use]
    pub fn offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    /// Reports downloads as they go, and while they wait. `Break` ends the call that needed the
    /// file with [`Error::Cancelled`](crate::Error::Cancelled).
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
        Hub::from_variables(lookup, Some("no-such-home".into()))
    }

    #[test]
    fn the_most_specific_variable_places_the_cache() {
        let all = [("HF_HUB_CACHE", "a"), ("HF_HOME", "~/b"), ("XDG_CACHE_HOME", "c")];
        let expected =
            ["a", "no-such-home/b/hub", "c/huggingface/hub", "no-such-home/.cache/huggingface/hub"];
        for (unset, cache) in expected.into_iter().enumerate() {
            assert_eq!(hub(&all[unset..]).cache, Some(cache.into()));
        }
        assert_eq!(hub(&[("HF_HOME", "")]).cache, Some(expected[3].into()));
    }

    #[test]
    fn endpoint_and_offline_are_read() {
        let set = hub(&[("HF_ENDPOINT", "http://127.0.0.1:1/"), ("HF_HUB_OFFLINE", "Yes")]);
        assert_eq!((set.endpoint.as_str(), set.offline), ("http://127.0.0.1:1", true));
        let unset = hub(&[("HF_HUB_OFFLINE", "0")]);
        assert_eq!((unset.endpoint.as_str(), unset.offline), (DEFAULT_ENDPOINT, false));
    }

    #[test]
    fn the_token_variable_beats_the_saved_token() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("token"), "\u{feff}saved\r\n").unwrap();
        let variables = [("HF_HOME", home.path().to_str().unwrap()), ("HF_TOKEN", "given")];
        assert_eq!(hub(&variables).token.as_deref(), Some("given"));
        assert_eq!(hub(&variables[..1]).token.as_deref(), Some("saved"));
        assert_eq!(hub(&[]).token, None);
    }
}
