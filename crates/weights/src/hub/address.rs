//! HTTP addresses.

use ureq::http::Uri;

/// `scheme://host:port` of an HTTP address, without any user name or password.
pub(super) fn origin(url: &str) -> Option<String> {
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
pub(super) fn resolve(base: &str, location: &str) -> Option<String> {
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

/// The address of the next page in a `Link` header.
pub(super) fn next_page(links: &str) -> Option<&str> {
    let is_next = |parameter: &str| {
        matches!(parameter.trim().strip_prefix("rel="), Some("next" | "\"next\""))
    };
    let mut links = links.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.split([';', ',']).any(is_next)).map(|(url, _)| url)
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
