//! The hub's HTTP interface, one blocking try at a time. Redirects are followed here, so that the
//! token's rule is in one place.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use ureq::http::{Method, Request, Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use super::address::{next_page, origin, resolve};
use super::failure::Failure;
use super::listing::is_blob_name;
use super::settings::Hub;
use crate::{HubError, excerpt};

const MAX_REDIRECTS: usize = 10;
/// For all pages together.
pub(super) const MAX_LISTING_BYTES: u64 = 32 << 20;
/// A request that nobody waits for any more ends after so many of the hub's timeouts.
const SOCKET_TIMEOUTS: u32 = 10;

/// What the hub says of a file before it is fetched.
pub(super) struct Blob {
    /// SHA-256 of a large file, or Git's SHA-1 of a small one, in hex.
    pub(super) digest: String,
    pub(super) size: u64,
}

/// For one model.
pub(super) struct Client {
    pub(super) hub: Hub,
    id: String,
    /// One for each way out, with its open connections.
    agents: Mutex<HashMap<Option<Proxy>, Agent>>,
    /// Scheme, host and port: the only place that the token goes.
    pub(super) origin: String,
    has_answered: AtomicBool,
}

impl Client {
    pub(super) fn new(hub: &Hub, id: &str) -> Result<Arc<Self>, HubError> {
        if hub.offline {
            return Err(HubError::Offline);
        }
        let origin = origin(&hub.endpoint).ok_or(HubError::BadEndpoint)?;
        let (agents, has_answered) = Default::default();
        Ok(Arc::new(Self { hub: hub.clone(), id: id.into(), agents, origin, has_answered }))
    }

    fn agent(&self, proxy: Option<Proxy>) -> Agent {
        let new = |proxy: &Option<Proxy>| {
            // Deprecated for having no post-quantum key exchange. The provider that has one is a
            // large C library, which would slow every first build down.
            #[allow(deprecated)]
            let provider = rustls::crypto::ring::default_provider();
            let tls = TlsConfig::builder()
                .unversioned_rustls_crypto_provider(Arc::new(provider))
                .root_certs(RootCerts::PlatformVerifier);
            let timeout = Some(self.hub.timeout * SOCKET_TIMEOUTS);
            let config = Agent::config_builder()
                .tls_config(tls.build())
                .proxy(proxy.clone())
                .user_agent(concat!("inkwash/", env!("CARGO_PKG_VERSION")))
                .http_status_as_error(false)
                .max_redirects(0)
                .timeout_connect(timeout)
                .timeout_per_read(timeout);
            config.build().new_agent()
        };
        let mut agents = self.agents.lock().unwrap_or_else(PoisonError::into_inner);
        agents.entry(proxy).or_insert_with_key(new).clone()
    }

    pub(super) fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    pub(super) fn api_url(&self, path: &str) -> String {
        format!("{}/api/models/{}/{path}", self.hub.endpoint, self.id)
    }

    pub(super) fn file_url(&self, commit: &str, file: &str) -> String {
        let escape = |byte: u8| match byte {
            b'/' | b'-' | b'_' | b'.' => char::from(byte).to_string(),
            _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        let file: String = file.bytes().map(escape).collect();
        format!("{}/{}/resolve/{commit}/{file}", self.hub.endpoint, self.id)
    }

    /// An answer of at most `limit` bytes, and the address of its next page.
    pub(super) fn page(&self, url: &str, limit: u64) -> Result<(Vec<u8>, Option<String>), Failure> {
        let mut response = self.follow(&Method::GET, url.into(), 0)?;
        // A mirror may pass on the address of the hub that it mirrors.
        let on_endpoint = |next: String| match next.split_once("/api/models/") {
            Some((_, rest)) => format!("{}/api/models/{rest}", self.hub.endpoint),
            None => next,
        };
        let next = header(&response, "link").and_then(next_page);
        let next = next.and_then(|next| resolve(url, next)).map(on_endpoint);
        match response.body_mut().with_config().limit(limit).read_to_vec() {
            Ok(body) => Ok((body, next)),
            Err(ureq::Error::BodyExceedsLimit(_)) => {
                Err(HubError::BadAnswer("is over the limit of 32 MiB").into())
            }
            Err(error) => Err(unreachable(self.origin.clone(), &error)),
        }
    }

    pub(super) fn describe(&self, url: &str) -> Result<Blob, Failure> {
        let response = self.follow(&Method::HEAD, url.to_owned(), 0)?;
        let either = |linked, plain| header(&response, linked).or_else(|| header(&response, plain));
        let digest = either("x-linked-etag", "etag")
            .map(|etag| etag.trim_start_matches("W/").trim_matches('"').to_ascii_lowercase())
            .filter(|digest| is_blob_name(digest));
        let size = either("x-linked-size", "content-length").and_then(|size| size.parse().ok());
        let blob = digest.zip(size).map(|(digest, size)| Blob { digest, size });
        Ok(blob.ok_or(HubError::BadAnswer("gives no checksum and size for the file"))?)
    }

    /// Asks for the file from `offset` on. Returns where the bytes really start, since a server
    /// may ignore the range and send it all.
    pub(super) fn read(&self, url: &str, offset: u64) -> Result<(u64, impl Read + use<>), Failure> {
        let response = self.follow(&Method::GET, url.to_owned(), offset)?;
        let is_partial = response.status() == StatusCode::PARTIAL_CONTENT;
        let range = header(&response, "content-range").unwrap_or_default();
        if is_partial && !range.starts_with(&format!("bytes {offset}-")) {
            let problem = "holds another part of the file than was asked for";
            return Err(HubError::BadAnswer(problem).into());
        }
        Ok((if is_partial { offset } else { 0 }, response.into_body().into_reader()))
    }

    fn follow(
        &self,
        method: &Method,
        mut url: String,
        offset: u64,
    ) -> Result<Response<Body>, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(method, &url, offset)?;
            self.has_answered.store(true, Ordering::Relaxed);
            let status = response.status();
            if !status.is_success() && !status.is_redirection() {
                return Err(self.refusal(&response));
            }
            // The hub describes a large file in its redirect; the storage's own ETag differs.
            let is_described = method == Method::HEAD
                && ["x-linked-etag", "x-linked-size"]
                    .iter()
                    .all(|h| header(&response, h).is_some());
            if status.is_success() || is_described {
                return Ok(response);
            }
            url = header(&response, "location")
                .and_then(|location| resolve(&url, location))
                .ok_or(HubError::BadAnswer("redirects to no valid address"))?;
        }
        Err(HubError::BadAnswer("redirects without end").into())
    }

    fn refusal(&self, response: &Response<Body>) -> Failure {
        if header(response, "x-error-code") == Some("GatedRepo") {
            let remedy = match (&self.hub.token, self.hub.withholds_token) {
                (Some(_), _) => "check that HF_TOKEN is that account's, and may read gated models",
                (None, true) => {
                    "unset HF_HUB_DISABLE_IMPLICIT_TOKEN, which keeps HF_TOKEN from being sent"
                }
                (None, false) => "set HF_TOKEN to a token of that account",
            };
            return HubError::Gated { page: format!("{}/{}", self.origin, self.id), remedy }.into();
        }
        match response.status().as_u16() {
            status @ (408 | 429 | 500 | 502..=504 | 520..=524) => {
                Failure::Passing(HubError::Refused { status }, asked_pause(response))
            }
            status => HubError::Refused { status }.into(),
        }
    }

    fn send(&self, method: &Method, url: &str, offset: u64) -> Result<Response<Body>, Failure> {
        let origin = origin(url).ok_or(HubError::BadEndpoint)?;
        let mut request =
            Request::builder().method(method).uri(url).header("accept-encoding", "identity");
        if let Some(token) = self.hub.token.as_ref().filter(|_| origin == self.origin) {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if offset > 0 {
            request = request.header("range", format!("bytes={offset}-"));
        }
        // The address has been parsed already, which leaves the token as the only cause.
        let request = request.body(()).map_err(|_| HubError::BadToken)?;
        let (variable, proxy) = self.hub.proxies.choose(request.uri())?.unzip();
        let through = variable.map(|name| format!(" through {name}")).unwrap_or_default();
        self.agent(proxy).run(request).map_err(|error| unreachable(origin + &through, &error))
    }
}

fn unreachable(host: String, error: &ureq::Error) -> Failure {
    let cause = HubError::Unreachable { host, reason: excerpt(&error.to_string()) };
    match error {
        // A certificate that is refused comes as invalid data.
        ureq::Error::Io(error) if error.kind() == io::ErrorKind::InvalidData => cause.into(),
        ureq::Error::Tls(_) | ureq::Error::Rustls(_) => cause.into(),
        _ => Failure::Passing(cause, None),
    }
}

/// By `Retry-After`, or by a `RateLimit` that has no requests remaining, such as `"api";r=0;t=55`.
fn asked_pause(response: &Response<Body>) -> Option<Duration> {
    let until_reset = |limit: &str| {
        let field = |name| limit.split(';').find_map(|field| field.trim().strip_prefix(name));
        let seconds: u64 = field("t=").filter(|_| field("r=") == Some("0"))?.parse().ok()?;
        // The hub rounds down.
        Some(Duration::from_secs(seconds.saturating_add(1)))
    };
    let retry_after = header(response, "retry-after").and_then(|when| {
        let date = || httpdate::parse_http_date(when).ok()?.duration_since(SystemTime::now()).ok();
        when.parse().ok().map(Duration::from_secs).or_else(date)
    });
    let limits = header(response, "ratelimit").unwrap_or_default().split(',');
    limits.filter_map(until_reset).chain(retry_after).max()
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
