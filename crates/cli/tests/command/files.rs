//! What a run prints and writes.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use inkwash_synthetic::Checkpoint;
use serde_json::{Value, json};

use crate::{Desk, read_png, succeed, texts};

const COUNT: usize = 10_000;

/// Starts more pictures than a test waits for, and gives their paths as they are printed.
fn endless(desk: &Desk, flags: &str) -> (Child, impl Iterator<Item = String> + use<>) {
    let mut command = desk.generate(&format!("--count {COUNT} --batch 1 {flags}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let paths = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, paths.map(Result::unwrap))
}

#[test]
fn several_pictures_and_a_grid_carry_their_settings() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    let flags = "fox -n snow -W 24 -H 16 --steps 2 --seed 7 --sampler dpm++2m --schedule karras";
    let [paths, _] = succeed(desk.generate(&format!("{flags} --count 2 --grid -o a.b.png")));
    assert_eq!(paths, "a.b-1.png\na.b-2.png\na.b-grid.png\n");
    assert_eq!(desk.files(), paths.lines().collect::<Vec<_>>());
    assert_eq!(read_png(&desk.path("a.b-grid.png")).0, (48, 16));
    let (_, settings) = read_png(&desk.path("a.b-2.png"));
    let (start, end) = settings.split_once(", Model: ").unwrap();
    let expected = "fox\nNegative prompt: snow\nSteps: 2, Sampler: DPM++ 2M, Schedule type: Karras, \
        CFG scale: 7.5, Seed: 8, Size: 24x16";
    assert_eq!(start, expected);
    assert!(end.starts_with("model, Model fingerprint: "), "{settings}");
    assert!(end.contains(", Prediction: epsilon, Precision: f32, RNG: CPU, Version: inkwash "));
}

#[test]
fn a_random_seed_is_reported_and_repeats_on_any_thread_count_under_a_fresh_name() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let [report, _] = succeed(desk.generate("--steps 2 --threads 1 --json"));
    let seed = &serde_json::from_str::<Value>(&report).unwrap()["seed"];
    succeed(desk.generate(&format!("--steps 2 --threads 3 --seed {seed}")));
    assert_eq!(desk.files(), ["inkwash-0001.png", "inkwash-0002.png"]);
    let bytes = |name| std::fs::read(desk.path(name)).unwrap();
    assert_eq!(bytes("inkwash-0001.png"), bytes("inkwash-0002.png"));
}

#[test]
fn the_report_and_the_profile_cover_each_stage() {
    let desk = Desk::with(Checkpoint::tiny_lcm());
    let [report, notes] =
        succeed(desk.generate("fox -n snow -W 16 -H 16 --json --profile -o a.png"));
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["images"], json!(["a.png"]));
    let seconds = &report["seconds"];
    let steps = seconds["steps"].as_array().unwrap();
    let parts = ["load", "prompt", "decode"].iter().map(|key| &seconds[key]).chain(steps);
    let parts: Vec<f64> = parts.map(|part| part.as_f64().unwrap()).collect();
    assert!(steps.len() == 4 && parts.iter().all(|&part| part > 0.0));
    assert!(parts.iter().sum::<f64>() <= seconds["total"].as_f64().unwrap());
    for text in ["negative prompt has no effect", "prompt by op", "steps by layer", "decode by op"]
    {
        assert!(notes.contains(text), "{notes}");
    }
}

#[test]
fn a_fresh_name_that_another_run_takes_meanwhile_gives_way_to_the_next() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let (mut child, mut paths) = endless(&desk, "--steps 1");
    assert_eq!(paths.next().unwrap(), "inkwash-0001-1.png");
    let theirs = |number| desk.path(&format!("inkwash-0001-{number}.png"));
    let taken = (2..COUNT).find(|&number| File::create_new(theirs(number)).is_ok()).unwrap();
    let next = paths.nth(taken - 2);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(next, Some(format!("inkwash-0002-{taken}.png")));
    assert_eq!(theirs(taken).metadata().unwrap().len(), 0);
}

#[test]
fn runs_at_the_same_time_get_different_names() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    crate::editing::draw(&desk, "../a.png", [300, 300], 0);
    let commands =
        (0..3).flat_map(|_| [desk.generate("--steps 1"), desk.command("lineart ../a.png")]);
    let start = |mut command: Command| command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let children: Vec<Child> = commands.map(start).map(Result::unwrap).collect();
    let printed = children.into_iter().map(|child| texts(child.wait_with_output().unwrap()));
    let mut names: Vec<_> = printed.map(|[path, _]| path.trim().to_owned()).collect();
    names.sort();
    assert_eq!(names, desk.files());
}

#[test]
fn a_reader_that_has_left_is_no_failure() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let generate = ["--steps 1 -o a.png", "--steps 1 --json"].map(|flags| desk.generate(flags));
    let others = ["inspect a.png", "lineart a.png", "devices", "completions bash", "man", "--help"];
    for mut command in generate.into_iter().chain(others.map(|line| desk.command(line))) {
        let (_, writer) = std::io::pipe().unwrap();
        command.stderr(writer.try_clone().unwrap()).stdout(writer);
        assert_eq!(command.status().unwrap().code(), Some(0), "{command:?}");
    }
}
