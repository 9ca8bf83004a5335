//! Which proxy a request goes through.

use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use super::variables::Variables;
use crate::HubError;

const FOR_HTTP: [&str; 4] = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
const FOR_HTTPS: [&str; 6] =
    ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "http_proxy", "HTTP_PROXY"];

/// A variable's name and its value.
type Setting = (&'static str, String);

#[derive(Clone)]
pub(super) struct Proxies {
    http: Option<Setting>,
    https: Option<Setting>,
    /// The hosts that are reached directly, with commas between them.
    exceptions: String,
}

impl Proxies {
    pub(super) fn new(variables: &Variables<'_>) -> Self {
        let first = |names: &[&'static str]| {
            names.iter().find_map(|&name| Some((name, variables.text(&[name])?)))
        };
        let exceptions = variables.text(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
        Self { http: first(&FOR_HTTP), https: first(&FOR_HTTPS), exceptions }
    }

    /// The proxy for `url`, with the variable that names it. One that cannot be used is an error,
    /// since a direct connection may be just what its user wants to avoid.
    pub(super) fn choose(&self, url: &Uri) -> Result<Option<(&'static str, Proxy)>, HubError> {
        let setting = if url.scheme_str() == Some("https") { &self.https } else { &self.http };
        let Some((name, value)) = setting.as_ref().filter(|_| !self.is_exception(url)) else {
            return Ok(None);
        };
        Ok(Some((name, parse(value.trim()).map_err(|_| HubError::BadProxy(name))?)))
    }

    /// `example.org` covers that host and those under it, and `.example.org` only those under it.
    fn is_exception(&self, url: &Uri) -> bool {
        let host = url.host().unwrap_or_default().to_ascii_lowercase();
        let port =
            url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 });
        let names = [format!("{host}:{port}"), host.trim_matches(['[', ']']).into(), host];
        let covers = |entry: &str, name: &str| match entry.trim_start_matches('*') {
            "" => entry == "*",
            suffix if suffix.starts_with('.') => name.ends_with(suffix),
            domain => {
                name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            }
        };
        let entries = self.exceptions.to_ascii_lowercase();
        entries.split(',').any(|entry| names.iter().any(|name| covers(entry.trim(), name)))
    }
}

/// A SOCKS5 proxy looks names up itself, as it does for the Python client.
fn parse(address: &str) -> Result<Proxy, ureq::Error> {
    let proxy = Proxy::new(address)?;
    match address.split_once("://").filter(|_| proxy.protocol() == ProxyProtocol::Socks5) {
        Some((_, rest)) => Proxy::new(&format!("socks5h://{rest}")),
        None => Ok(proxy),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(variables: &[(&str, &str)], url: &str) -> Result<Option<&'static str>, HubError> {
        let lookup = |name: &str| variables.iter().find(|v| v.0 == name).map(|v| v.1.into());
        let proxies = Proxies::new(&Variables { lookup: &lookup, home: None });
        Ok(proxies.choose(&url.parse().unwrap())?.map(|(name, _)| name))
    }

    #[test]
    fn a_schemes_own_proxy_comes_first() {
        let all = [("HTTPS_PROXY", "a:1"), ("ALL_PROXY", "socks5://b"), ("HTTP_PROXY", "http://c")];
        assert_eq!(chosen(&all, "https://hub.test"), Ok(Some("HTTPS_PROXY")));
        assert_eq!(chosen(&all[1..], "https://hub.test"), Ok(Some("ALL_PROXY")));
        assert_eq!(chosen(&all, "http://hub.test"), Ok(Some("HTTP_PROXY")));
        assert_eq!(chosen(&all[..1], "http://hub.test"), Ok(None));
        let unknown = chosen(&[("ALL_PROXY", "ftp://b")], "https://hub.test");
        assert_eq!(unknown, Err(HubError::BadProxy("ALL_PROXY")));
    }

    #[test]
    fn an_exception_covers_the_hosts_under_it() {
        for (exceptions, url, is_direct) in [
            ("other, Hub.test", "https://cdn.hub.test", true),
            ("hub.test", "https://myhub.test", false),
            (".hub.test", "https://hub.test", false),
            ("*.hub.test", "https://cdn.hub.test", true),
            ("hub.test:8080", "http://hub.test:8080", true),
            ("hub.test:8080", "http://hub.test", false),
            ("::1", "http://[::1]:8080", true),
            ("*", "https://hub.test", true),
            (",", "https://hub.test", false),
        ] {
            let proxy = chosen(&[("ALL_PROXY", "a:1"), ("NO_PROXY", exceptions)], url).unwrap();
            assert_eq!(proxy.is_none(), is_direct, "{exceptions} {url}");
        }
    }
}
