//! A hub on loopback that behaves as the real one: small files come through a relative redirect,
//! and weights from a second server.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use serde_json::json;

pub(crate) const ID: &str = "owner/model";
pub(crate) const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
pub(crate) const LATER_COMMIT: &str = "89abcdef0123456789abcdef0123456789abcdef";
/// How many files the answer about a revision names, and how many are on a page of the tree.
const PAGE: usize = 3;

/// What goes wrong with one download of a file's bytes.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    DropAfter(usize),
    IgnoreRange,
    FlipByte,
    /// The connection stays open, and nothing more comes.
    StallAfter(usize),
}

/// What a request meets in place of its answer.
#[derive(Clone)]
pub(crate) enum Mishap {
    /// With these header lines.
    Status(u16, String),
    HangUp,
    Silence,
}

impl Mishap {
    /// One that asks for no pause.
    pub(crate) fn refusal(status: u16) -> Self {
        Self::Status(status, "retry-after: 0\r\n".into())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) is_storage: bool,
    pub(crate) is_head: bool,
    pub(crate) path: String,
    pub(crate) authorization: Option<String>,
    pub(crate) offset: usize,
    pub(crate) time: Instant,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) files: Vec<(String, Vec<u8>)>,
    storage_url: String,
    pub(crate) commit: &'static str,
    /// Each meets the next request whose path has that text.
    pub(crate) mishaps: Vec<(&'static str, Mishap)>,
    /// No file's bytes are sent until so many have been asked for.
    pub(crate) quorum: usize,
    pub(crate) false_size: Option<u64>,
    pub(crate) faults: VecDeque<Fault>,
    pub(crate) false_etag: Option<&'static str>,
    pub(crate) false_listing: Option<Vec<u8>>,
    pub(crate) requests: Vec<Request>,
}

pub(crate) struct MockHub {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

impl MockHub {
    pub(crate) fn serve(files: &[(&str, &[u8])]) -> Self {
        let files = files.iter().map(|(name, bytes)| (name.to_string(), bytes.to_vec())).collect();
        let state = Arc::new(Mutex::new(State { files, commit: COMMIT, ..State::default() }));
        state.lock().unwrap().storage_url = listen(&state, true);
        Self { url: listen(&state, false), state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn befall(&self, count: usize, path: &'static str, mishap: Mishap) {
        self.state().mishaps.extend(vec![(path, mishap); count]);
    }

    /// Each request for a file's bytes: the file, and where it was to start.
    pub(crate) fn downloads(&self) -> Vec<(String, usize)> {
        let download = |r: &Request| Some((r.path.strip_prefix("/bytes/")?.to_owned(), r.offset));
        self.state().requests.iter().filter(|r| !r.is_head).filter_map(download).collect()
    }
}

pub(crate) fn etag(name: &str, bytes: &[u8]) -> String {
    let hash = if is_large(name) {
        digest(&SHA256, bytes)
    } else {
        let object = [format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat();
        digest(&SHA1_FOR_LEGACY_USE_ONLY, &object)
    };
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn is_large(name: &str) -> bool {
    name.ends_with(".safetensors")
}

fn listen(state: &Arc<Mutex<State>>, is_storage: bool) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, state) = (format!("http://{}", listener.local_addr().unwrap()), Arc::clone(state));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let state = Arc::clone(&state);
            std::thread::spawn(move || serve(stream, &state, is_storage));
        }
    });
    url
}

fn serve(mut stream: TcpStream, state: &Mutex<State>, is_storage: bool) {
    let Some(request) = read_request(&stream, is_storage) else { return };
    let (response, stalls) = state.lock().unwrap().answer(&request);
    let is_short =
        |state: &State| state.requests.iter().filter(|r| r.is_storage).count() < state.quorum;
    while is_storage && is_short(&state.lock().unwrap()) {
        std::thread::sleep(Duration::from_millis(5));
    }
    // A client that cancels hangs up early.
    drop(stream.write_all(&response));
    if stalls {
        drop(stream.peek(&mut [0]));
    }
}

fn read_request(stream: &TcpStream, is_storage: bool) -> Option<Request> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let after = |prefix| lines.iter().find_map(|line| line.strip_prefix(prefix));
    Some(Request {
        is_storage,
        is_head: lines.first()?.starts_with("HEAD"),
        path: lines[0].split(' ').nth(1)?.to_owned(),
        authorization: after("authorization: ").map(str::to_owned),
        offset: after("range: bytes=").map_or(0, |range| range.trim_matches('-').parse().unwrap()),
        time: Instant::now(),
    })
}

fn head(status: u16, length: usize, headers: &str) -> Vec<u8> {
    format!("HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n")
        .into_bytes()
}

impl State {
    /// What is sent, and whether the connection then stays open.
    fn answer(&mut self, request: &Request) -> (Vec<u8>, bool) {
        self.requests.push(request.clone());
        let at = self.mishaps.iter().position(|(path, _)| request.path.contains(path));
        let is_bytes = request.path.starts_with("/bytes/") && !request.is_head;
        let stalls = is_bytes && matches!(self.faults.front(), Some(Fault::StallAfter(_)));
        match at.map(|at| self.mishaps.remove(at).1) {
            Some(Mishap::Status(status, headers)) => (head(status, 0, &headers), false),
            Some(Mishap::HangUp) => (Vec::new(), false),
            Some(Mishap::Silence) => (Vec::new(), true),
            None => (self.response(request), stalls),
        }
    }

    fn tree(&self, page: usize) -> Vec<u8> {
        let entry = |(name, bytes): &(String, Vec<u8>)| match is_large(name) {
            true => {
                json!({"type": "file", "path": name, "oid": COMMIT, "lfs": {"oid": etag(name, bytes)}})
            }
            false => json!({"type": "file", "path": name, "oid": etag(name, bytes)}),
        };
        let entries = Vec::from_iter(self.files.iter().skip(page * PAGE).take(PAGE).map(entry));
        let next =
            format!("/api/models/{ID}/tree/{}?recursive=true&page={}", self.commit, page + 1);
        let link = format!("link: </first>; rel=\"first\", <{next}>; rel=\"next\"\r\n");
        let body = json!(entries).to_string().into_bytes();
        let has_more = (page + 1) * PAGE < self.files.len();
        [head(200, body.len(), if has_more { &link } else { "" }), body].concat()
    }

    fn response(&mut self, request: &Request) -> Vec<u8> {
        let commit = self.commit;
        if request.path.starts_with(&format!("/api/models/{ID}/revision/")) {
            let siblings: Vec<_> =
                self.files.iter().take(PAGE).map(|f| json!({"rfilename": f.0})).collect();
            let body = json!({"sha": commit, "siblings": siblings}).to_string().into_bytes();
            let body = self.false_listing.take().unwrap_or(body);
            return [head(200, body.len(), ""), body].concat();
        }
        if let Some(rest) =
            request.path.strip_prefix(&format!("/api/models/{ID}/tree/{commit}?recursive=true"))
        {
            return self.tree(rest.strip_prefix("&page=").map_or(0, |page| page.parse().unwrap()));
        }
        for (name, bytes) in self.files.clone() {
            let etag = self.false_etag.map_or_else(|| etag(&name, &bytes), str::to_owned);
            if request.path == format!("/{ID}/resolve/{commit}/{name}") {
                return self.redirect(&name, &etag, bytes.len());
            } else if request.path == format!("/bytes/{name}") && request.is_head {
                return head(200, bytes.len(), &format!("etag: W/\"{etag}\"\r\n"));
            } else if request.path == format!("/bytes/{name}") {
                return self.send(bytes, request.offset);
            }
        }
        head(404, 0, "")
    }

    fn redirect(&self, name: &str, etag: &str, size: usize) -> Vec<u8> {
        if !is_large(name) {
            return head(307, 0, &format!("location: /bytes/{name}\r\n"));
        }
        let size = self.false_size.unwrap_or(size as u64);
        let location = format!("location: {}/bytes/{name}\r\n", self.storage_url);
        head(302, 0, &format!("{location}x-linked-etag: \"{etag}\"\r\nx-linked-size: {size}\r\n"))
    }

    fn send(&mut self, mut bytes: Vec<u8>, mut offset: usize) -> Vec<u8> {
        let (size, mut end) = (bytes.len(), bytes.len());
        match self.faults.pop_front() {
            Some(Fault::DropAfter(count) | Fault::StallAfter(count)) => end = offset + count,
            Some(Fault::IgnoreRange) => offset = 0,
            Some(Fault::FlipByte) => bytes[size - 1] ^= 1,
            None => {}
        }
        let range = format!("content-range: bytes {offset}-{}/{size}\r\n", size - 1);
        let head = if offset == 0 { head(200, size, "") } else { head(206, size - offset, &range) };
        [&head, &bytes[offset..end]].concat()
    }
}
