//! Who may ask, and the headers of every reply.
//!
//! With no token the server is on loopback, where the only strangers are other sites' pages in the
//! user's own browser. Such a page shows in `Origin` or `Sec-Fetch-Site`, or, if its name has been
//! pointed at this machine, in `Host`.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::StreamExt;
use subtle::ConstantTimeEq;

use crate::limits::LARGEST_BODY;
use crate::problem::{Outcome, Problem};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];
/// For which the body of a refused request is still read.
const DRAINING: Duration = Duration::from_secs(5);

pub(crate) async fn guard(
    State(token): State<Option<Arc<str>>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match check(token.as_deref(), &request) {
        // Clients ask this to see whether a server is there. It allows no other origin anything.
        Ok(()) if request.method() == Method::OPTIONS => StatusCode::OK.into_response(),
        Ok(()) => next.run(request).await,
        Err(problem) => {
            // Closing on a client that is still sending would lose it the reply.
            let body = request.into_body().into_data_stream();
            let drained = body.take_while(|part| std::future::ready(part.is_ok())).count();
            tokio::spawn(tokio::time::timeout(DRAINING, drained));
            problem.into_response()
        }
    };
    let is_unauthorised = response.status() == StatusCode::UNAUTHORIZED;
    let challenge = ("www-authenticate", "Basic realm=\"inkwash\", charset=\"UTF-8\"");
    for (name, value) in HEADERS.into_iter().chain(is_unauthorised.then_some(challenge)) {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn check(token: Option<&str>, request: &Request) -> Outcome<()> {
    let headers = request.headers();
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let forbid = |problem| Err(Problem::new(StatusCode::FORBIDDEN, problem));
    let host = text("host").unwrap_or_default();
    // A page under another name does not have the token, so with one any name will do.
    if token.is_none() && !is_loopback(host) {
        return forbid(
            "the server answers only to localhost; for other names, start it with a token",
        );
    }
    let is_own = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, it)| it.eq_ignore_ascii_case(host))
    };
    let follows_a_link =
        request.method() == Method::GET && text("sec-fetch-dest") == Some("document");
    let is_embedded =
        matches!(text("sec-fetch-site"), Some("cross-site" | "same-site")) && !follows_a_link;
    if is_embedded || !text("origin").is_none_or(is_own) {
        return forbid("another site's page may not use this server; use the server's own page");
    }
    if request.method() != Method::OPTIONS && !token.is_none_or(|token| presents(headers, token)) {
        let problem = "give the server's token, as a Bearer token or as the password of any user";
        return Err(Problem::new(StatusCode::UNAUTHORIZED, problem));
    }
    let length = text("content-length").and_then(|length| length.parse::<u64>().ok());
    if length.is_some_and(|length| length > LARGEST_BODY as u64) {
        return Err(too_large());
    }
    Ok(())
}

pub(crate) fn too_large() -> Problem {
    let problem =
        format_args!("a body has at most {} MiB; send smaller pictures", LARGEST_BODY >> 20);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, problem)
}

fn is_loopback(host: &str) -> bool {
    let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else {
        return false;
    };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}

fn presents(headers: &HeaderMap, token: &str) -> bool {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let (scheme, value) = given.and_then(|given| given.split_once(' ')).unwrap_or_default();
    let is_token = |given: &[u8]| given.ct_eq(token.as_bytes());
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => is_token(value.trim().as_bytes()).into(),
        "basic" => {
            let pair = BASE64_STANDARD.decode(value.trim()).unwrap_or_default();
            let mut parts = pair.splitn(2, |&byte| byte == b':');
            let [user, password] = [(); 2].map(|()| parts.next().unwrap_or_default());
            // Some clients have one field for both, and people paste only the token there.
            (is_token(password) | is_token(user) | is_token(&pair)).into()
        }
        _ => false,
    }
}
