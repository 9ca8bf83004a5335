//! Starts a server, and talks to it.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use inkwash_diffusion::weights::Hub;
use inkwash_diffusion::{Device, Engine, Picture};
use inkwash_server::{Server, ServerBuilder};
use inkwash_synthetic::Checkpoint;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder whose `models` has `dots`, which takes no text and is quick.
pub(crate) fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    Checkpoint::tiny_ddpm().write(&folder.path().join("models/dots")).unwrap();
    folder
}

/// With `sd` too, and its LoRAs `ink` and `wash`, its `controlnet` and so on.
pub(crate) fn folder_with_sd() -> TempDir {
    let (folder, model) = (folder(), Checkpoint::tiny_sd1());
    model.write(&folder.path().join("models/sd")).unwrap();
    model.write_extras(&folder.path().join("models")).unwrap();
    folder
}

pub(crate) fn builder(folder: &Path) -> ServerBuilder {
    Server::builder(folder.join("out"))
        .address((Ipv4Addr::LOCALHOST, 0).into())
        .model_dir(folder.join("models"))
        .engine(Engine::builder().device(Device::Cpu).threads(1.try_into().unwrap()))
        .hub(Hub::new(folder.join("hub")).offline(true))
}

pub(crate) fn quick(seed: u64) -> Value {
    json!({"model": "dots", "steps": 1, "seed": seed})
}

/// It runs for far longer than any test.
pub(crate) fn endless() -> Value {
    json!({"model": "dots", "steps": 1000, "count": 100, "batch": 1})
}

pub(crate) fn png(side: usize, level: u8, settings: &str) -> Vec<u8> {
    let picture = Picture::from_rgb(side, side, vec![level; side * side * 3]).unwrap();
    let mut file = Vec::new();
    picture.with_settings(settings).write_png(&mut file).unwrap();
    file
}

pub(crate) fn data_url(file: &[u8]) -> String {
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(file))
}

pub(crate) struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    #[track_caller]
    pub(crate) fn ok(&self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.json());
        self.json()
    }

    /// The status, and the setting that the error names.
    pub(crate) fn refusal(&self) -> (u16, String) {
        (self.status, self.json()["error"]["setting"].as_str().unwrap_or_default().into())
    }
}

pub(crate) struct Running {
    pub url: String,
    pub output: PathBuf,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Running {
    pub(crate) fn new(folder: &Path) -> Self {
        Self::of(folder, builder(folder))
    }

    pub(crate) fn of(folder: &Path, builder: ServerBuilder) -> Self {
        let (server, stop) = (builder.build().unwrap(), Arc::new(AtomicBool::new(false)));
        let (url, asked) = (server.url(), stop.clone());
        let run = move || server.run_until(|| asked.load(Ordering::Relaxed)).unwrap();
        Self { url, output: folder.join("out"), stop, thread: Some(std::thread::spawn(run)) }
    }

    pub(crate) fn send(&self, route: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        let (method, path) = route.split_once(' ').unwrap();
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build();
        let reply = config.new_agent().run(request.body(body).unwrap()).unwrap();
        let (head, mut body) = reply.into_parts();
        Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.read_to_vec().unwrap(),
        }
    }

    pub(crate) fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[], b"")
    }

    pub(crate) fn post(&self, path: &str, body: &Value) -> Reply {
        self.send(&format!("POST {path}"), &[], body.to_string().as_bytes())
    }

    /// The finished job.
    #[track_caller]
    pub(crate) fn make(&self, request: &Value) -> Value {
        self.post("/api/jobs?wait=true", request).ok()
    }

    /// The file of a finished job's first picture.
    pub(crate) fn file_of(&self, job: &Value) -> Vec<u8> {
        std::fs::read(self.output.join(job["pictures"][0]["name"].as_str().unwrap())).unwrap()
    }

    /// Sends a request, and leaves its reply to be read or not.
    pub(crate) fn open(&self, route: &str, body: &Value) -> TcpStream {
        let host = self.url.trim_start_matches("http://");
        let (mut stream, body) = (TcpStream::connect(host).unwrap(), body.to_string());
        let head = format!("host: {host}\r\nconnection: close\r\ncontent-length: {}", body.len());
        write!(stream, "{route} HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
        stream
    }

    /// Waits until the job at this place in the list is in `state`.
    pub(crate) fn until(&self, index: usize, state: &str) -> Value {
        for _ in 0..6000 {
            let job = self.get("/api/jobs").ok()["jobs"][index].clone();
            if job["state"] == state {
                return job;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        panic!("job {index} never became {state}: {}", self.get("/api/jobs").ok());
    }
}

pub(crate) fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        let ended = self.thread.take().unwrap().join();
        assert!(ended.is_ok() || std::thread::panicking());
    }
}
