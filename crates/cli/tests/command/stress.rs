//! Large inputs under limits, many threads, runs side by side, and signals.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use inkwash_synthetic::Checkpoint;
use serde_json::Value;

use crate::bad_input::refused;
use crate::editing::draw;
use crate::unix::{limited, send, wait_for};
use crate::{Desk, succeed, texts};

/// The headers of pictures of 8000×6000. They must be refused before their pixels are missed.
fn write_large_headers(desk: &Desk) {
    let frame =
        [0xff, 0xc2, 0, 17, 8, 0x17, 0x70, 0x1f, 0x40, 3, 1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0];
    let scan = [0xff, 0xda, 0, 12, 3, 1, 0, 2, 0, 3, 0, 0, 0, 0, 0xff, 0xd9];
    desk.write("large.jpg", [&[0xff, 0xd8][..], &frame, &scan].concat());
    let sides = (7999u32 | 5999 << 14).to_le_bytes();
    desk.write(
        "large.webp",
        [&b"RIFF\x16\0\0\0WEBPVP8L\x0a\0\0\0\x2f"[..], &sides, &[0; 5]].concat(),
    );
}

#[test]
fn a_picture_that_passes_a_limit_while_it_is_read_is_refused_from_its_header() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    write_large_headers(&desk);
    for name in ["large.jpg", "large.webp"] {
        // The pixels alone would fit.
        let flags = format!("--threads 1 --init-image {name}");
        refused(
            &desk,
            &format!("{flags} --max-memory 300M"),
            1,
            &["--max-memory is 300M", "scale down", name],
        );
        let [_, said] = texts(limited("-v 400000", &desk.generate(&flags)).output().unwrap());
        assert!(said.contains(name) && said.contains("MiB of memory"), "{said}");
    }
}

#[test]
fn every_picture_counts_in_the_plan() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    draw(&desk, "small.png", [20, 20], 255);
    draw(&desk, "large.png", [2000, 2000], 255);
    let planned = |init: &str, mask: &str| {
        let flags =
            format!("-W 16 -H 16 --dry-run --json --init-image {init}.png --mask {mask}.png");
        let plan: Value = serde_json::from_str(&succeed(desk.generate(&flags))[0]).unwrap();
        plan["host_memory"].as_u64().unwrap() / 1_000_000
    };
    let least = planned("small", "small");
    assert!(planned("large", "small") >= least + 3 && planned("small", "large") >= least + 3);
}

#[test]
fn threads_beyond_twice_the_cores_are_not_started_and_a_refusal_names_them() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let most = 1024.min(2 * std::thread::available_parallelism().unwrap().get());
    succeed(desk.generate("--steps 1 --seed 1 --threads 1 -o one.png"));
    let [_, said] = succeed(desk.generate("--steps 1 --seed 1 --threads 1024 -o many.png"));
    assert!(
        said.contains(&format!(" {most} threads")) && said.contains("--threads is 1024"),
        "{said}"
    );
    assert!(desk.bytes("one.png") == desk.bytes("many.png"));
    refused(&desk, "--threads 64 --max-memory 100M", 1, &["batch or --threads"]);
}

fn start(mut command: Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn runs_side_by_side_take_different_numbers() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let flags = ["--count 1", "--count 2", "--count 3 --format jpg"];
    let runs = flags.map(|flags| start(desk.generate(&format!("--steps 2 --grid {flags}"))));
    let mut numbers = runs.map(|run| {
        let [paths, _] = texts(run.wait_with_output().unwrap());
        assert!(
            paths.contains("-grid") && paths.lines().all(|path| path[..12] == paths[..12]),
            "{paths}"
        );
        paths[..12].to_owned()
    });
    numbers.sort();
    assert_eq!(numbers, ["inkwash-0001", "inkwash-0002", "inkwash-0003"]);
    assert_eq!(desk.files().len(), 9);
}

const ENDLESS: &str = "--count 100000 --batch 1 --json -o a.png";

#[test]
fn ctrl_c_at_a_terminal_leaves_the_report_and_ends_a_shells_loop() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let program = env!("CARGO_BIN_EXE_inkwash");
    desk.write(
        "loop.sh",
        format!(
            "for _ in 1; do '{program}' generate -m ../model {ENDLESS} >report; touch went-on; done"
        ),
    );
    let mut terminal = desk.program("script");
    // The tests may have been started in the background, where SIGINT is ignored.
    terminal.args(["-qec", "exec env --default-signal=INT bash loop.sh", "/dev/null"]);
    let mut terminal = start(terminal);
    wait_for(&desk, "a-1.png", &mut terminal);
    let mut keys = terminal.stdin.take().unwrap();
    keys.write_all(b"\x03").unwrap();
    let output = terminal.wait_with_output().unwrap();
    assert!(!desk.path("went-on").exists() && output.status.code() == Some(130), "{output:?}");
    let report: Value = serde_json::from_slice(&desk.bytes("report")).unwrap();
    assert_eq!(report["images"][0], "a-1.png");
}

#[test]
fn a_hangup_leaves_the_report_unless_nohup_has_it_ignored() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    for (disposition, goes_on) in [("--default-signal=HUP", false), ("--ignore-signal=HUP", true)] {
        let mut command = desk.program("env");
        command
            .args([disposition, env!("CARGO_BIN_EXE_inkwash")])
            .args(desk.generate(ENDLESS).get_args());
        let mut child = start(command);
        wait_for(&desk, "a-1.png", &mut child);
        send("HUP", &child);
        if goes_on {
            wait_for(&desk, &format!("a-{}.png", desk.files().len() + 3), &mut child);
            send("TERM", &child);
        }
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["images"].as_array().unwrap().len(), desk.files().len());
        desk.files().iter().for_each(|name| fs::remove_file(desk.path(name)).unwrap());
    }
}

#[test]
fn a_silent_hub_is_mentioned_and_can_be_interrupted() {
    use std::io::{BufRead, BufReader};

    let (desk, hub) = (Desk::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut command = desk.command("generate -m owner/model");
    command.env("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap()));
    command.env("HF_HUB_OFFLINE", "0").env("no_proxy", "*");
    let mut child = start(command);
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("does not answer")));
    send("TERM", &child);
    assert!(lines.any(|line| line.contains("interrupted")));
    assert_eq!(child.wait().unwrap().code(), Some(1));
}
