//! The hub's HTTP interface. Redirects are followed here, so that the token's rule is in one place.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{Method, Request, Response, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::listing::Listing;
use super::names::is_digest;
use super::settings::Hub;
use crate::{HubError, excerpt};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Long, because a mirror may fetch a whole file before it sends the first byte.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 10;
const MAX_LISTING_BYTES: u64 = 32 << 20;
/// How often a busy hub is asked again, and the longest `Retry-After` that is waited out.
const BUSY_RETRIES: u32 = 3;
const MAX_BUSY_SECONDS: u64 = 5;

/// What the hub says of a file before it is fetched.
pub(super) struct Blob {
    /// SHA-256 of a large file, or Git's SHA-1 of a small one, in hex.
    pub(super) digest: String,
    pub(super) size: u64,
}

pub(super) struct Client {
    agent: Agent,
    endpoint: String,
    /// Scheme, host and port: the only place that the token goes.
    origin: String,
    token: Option<String>,
}

impl Client {
    pub(super) fn new(hub: &Hub) -> Result<Self, HubError> {
        if hub.offline {
            return Err(HubError::Offline);
        }
        let origin = origin(&hub.endpoint).ok_or(HubError::BadEndpoint)?;
        // Deprecated for having no post-quantum key exchange. The provider that has one is a
        // large C library, which would slow every first build down.
        #[allow(deprecated)]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(hub.proxy.clone())
            .user_agent(concat!("inkwash/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(SILENCE_TIMEOUT));
        let (endpoint, token) = (hub.endpoint.clone(), hub.token.clone());
        Ok(Self { agent: config.build().new_agent(), endpoint, origin, token })
    }

    pub(super) fn listing(&self, id: &str, revision: &str) -> Result<Listing, HubError> {
        let url = format!("{}/api/models/{id}/revision/{revision}", self.endpoint);
        let mut body = self.follow(&Method::GET, url, 0)?.into_body();
        let json = body.with_config().limit(MAX_LISTING_BYTES).read_to_vec();
        let json = json.map_err(|error| match error {
            ureq::Error::BodyExceedsLimit(_) => HubError::BadAnswer("is over the limit of 32 MiB"),
            error => unreachable(&self.origin, &error),
        })?;
        Listing::parse(&json).ok_or(HubError::BadAnswer("is not a list of a model's files"))
    }

    pub(super) fn file_url(&self, id: &str, commit: &str, file: &str) -> String {
        let escape = |byte: u8| match byte {
            b'/' | b'-' | b'_' | b'.' => char::from(byte).to_string(),
            _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        let file: String = file.bytes().map(escape).collect();
        format!("{}/{id}/resolve/{commit}/{file}", self.endpoint)
    }

    pub(super) fn describe(&self, url: &str) -> Result<Blob, HubError> {
        let response = self.follow(&Method::HEAD, url.to_owned(), 0)?;
        let either = |linked, plain| header(&response, linked).or_else(|| header(&response, plain));
        let digest = either("x-linked-etag", "etag")
            .map(|etag| etag.trim_start_matches("W/").trim_matches('"').to_ascii_lowercase())
            .filter(|digest| is_digest(digest, 64) || is_digest(digest, 40));
        let size = either("x-linked-size", "content-length").and_then(|size| size.parse().ok());
        let blob = digest.zip(size).map(|(digest, size)| Blob { digest, size });
        blob.ok_or(HubError::BadAnswer("gives no checksum and size for the file"))
    }

    /// Asks for the file from `offset` on. Returns where the bytes really start, since a server
    /// may ignore the range and send it all.
    pub(super) fn read(&self, url: &str, offset: u64) -> Result<(u64, impl Read), HubError> {
        let response = self.follow(&Method::GET, url.to_owned(), offset)?;
        let is_partial = response.status() == StatusCode::PARTIAL_CONTENT;
        let range = header(&response, "content-range").unwrap_or_default();
        if is_partial && !range.starts_with(&format!("bytes {offset}-")) {
            return Err(HubError::BadAnswer("holds another part of the file than was asked for"));
        }
        Ok((if is_partial { offset } else { 0 }, response.into_body().into_reader()))
    }

    fn follow(
        &self,
        method: &Method,
        mut url: String,
        offset: u64,
    ) -> Result<Response<Body>, HubError> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_with_retries(method, &url, offset)?;
            let status = response.status();
            if !status.is_success() && !status.is_redirection() {
                return Err(HubError::Refused { status: status.as_u16() });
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
        Err(HubError::BadAnswer("redirects without end"))
    }

    /// Sends one request, and again after a pause while the server is busy.
    fn send_with_retries(
        &self,
        method: &Method,
        url: &str,
        offset: u64,
    ) -> Result<Response<Body>, HubError> {
        let mut retries = 0;
        loop {
            let response = self.send(method, url, offset)?;
            let is_busy = matches!(response.status().as_u16(), 429 | 500 | 502..=504);
            let asked = header(&response, "retry-after").and_then(|seconds| seconds.parse().ok());
            let seconds = asked.unwrap_or(1 << retries);
            if !is_busy || retries == BUSY_RETRIES || seconds > MAX_BUSY_SECONDS {
                return Ok(response);
            }
            std::thread::sleep(Duration::from_secs(seconds));
            retries += 1;
        }
    }

    fn send(&self, method: &Method, url: &str, offset: u64) -> Result<Response<Body>, HubError> {
        let origin = origin(url).ok_or(HubError::BadEndpoint)?;
        let mut request =
            Request::builder().method(method).uri(url).header("accept-encoding", "identity");
        if let Some(token) = self.token.as_ref().filter(|_| origin == self.origin) {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if offset > 0 {
            request = request.header("range", format!("bytes={offset}-"));
        }
        // The address has been parsed already, which leaves the token as the only cause.
        let request = request.body(()).map_err(|_| HubError::BadToken)?;
        self.agent.run(request).map_err(|error| unreachable(&origin, &error))
    }
}

fn unreachable(origin: &str, error: &ureq::Error) -> HubError {
    HubError::Unreachable { host: origin.to_owned(), reason: excerpt(&error.to_string()) }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// `scheme://host:port` of an HTTP address, without any user name or password.
fn origin(url: &str) -> Option<String> {
    let uri: Uri = url.parse().ok()?;
    let (scheme, host) = (uri.scheme_str()?, uri.host()?.to_ascii_lowercase());
    match (scheme, uri.port_u16()) {
        ("https", None | Some(443)) | ("http", None | Some(80)) => {
            Some(format!("{scheme}://{host}"))
        }
        ("https" | "http", Some(port)) => Some(format!("{scheme}://{host}:{port}")),
        _ => None,
    }
}

/// The HTTP address that a `Location` header means.
fn resolve(base: &str, location: &str) -> Option<String> {
    let base: Uri = base.parse().ok()?;
    let (scheme, authority) = (base.scheme_str()?, base.authority()?);
    let has_scheme = location.split(['/', '?']).next()?.ends_with(':');
    let url = match location.as_bytes() {
        _ if has_scheme => location.to_owned(),
        [b'/', b'/', ..] => format!("{scheme}:{location}"),
        [b'/', ..] => format!("{scheme}://{authority}{location}"),
        _ => format!("{scheme}://{authority}{}/{location}", base.path().rsplit_once('/')?.0),
    };
    origin(&url).map(|_| url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_scheme_host_and_port() {
        assert_eq!(origin("https://me:secret@Hub.test:443/a").unwrap(), "https://hub.test");
        assert_eq!(origin("http://hub.test:443/a").unwrap(), "http://hub.test:443");
        assert_eq!(origin("hub.test"), None);
    }

    #[test]
    fn locations_resolve() {
        let resolved = |location| resolve("https://hub.test/a/b?c", location);
        assert_eq!(resolved("/d?e=f://g").unwrap(), "https://hub.test/d?e=f://g");
        assert_eq!(resolved("d").unwrap(), "https://hub.test/a/d");
        assert_eq!(resolved("//cdn.test/d").unwrap(), "https://cdn.test/d");
        assert_eq!(resolved("http://cdn.test/d").unwrap(), "http://cdn.test/d");
        assert_eq!(resolved("ftp://cdn.test/d"), None);
    }
}
