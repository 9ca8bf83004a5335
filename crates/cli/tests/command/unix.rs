//! Signals, limits from `ulimit`, links, and names that only Unix allows.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use inkwash_synthetic::Checkpoint;
use serde_json::{Value, json};

use crate::editing::draw;
use crate::{Desk, read_png, succeed, texts};

/// `command` after the shell's `ulimit LIMIT`.
pub(crate) fn limited(limit: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("ulimit {limit} && exec \"$@\"")).arg("sh");
    shell.arg(command.get_program()).args(command.get_args());
    shell.envs(command.get_envs().map(|(name, value)| (name, value.unwrap_or_default())));
    shell.current_dir(command.get_current_dir().unwrap());
    shell
}

pub(crate) fn wait_for(desk: &Desk, name: &str, child: &mut Child) {
    while !desk.path(name).exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended before {name} was written");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub(crate) fn send(signal: &str, child: &Child) {
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
}

#[test]
fn ctrl_c_keeps_finished_pictures_and_reports_them() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let mut command = desk.generate("--count 10000 --batch 1 --seed 3 --json -o a.png");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_for(&desk, "a-1.png", &mut child);
    send("INT", &child);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let [report, said] = texts(output);
    let report: Value = serde_json::from_str(&report).unwrap();
    let names = Vec::from_iter((1..=desk.files().len()).map(|number| format!("a-{number}.png")));
    assert_eq!((&report["images"], &report["seed"]), (&json!(names), &json!(3)));
    assert!(said.contains("interrupted"), "{said}");
    assert!(names.iter().all(|name| read_png(&desk.path(name)).0 == (16, 16)));
}

#[test]
fn a_write_that_fails_half_way_loses_nothing_and_leaves_nothing() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    draw(&desk, "../in.png", [100, 100], 0);
    for (command, name) in [
        (desk.generate("--steps 1 -W 64 -H 64 -o a.png"), "a.png"),
        (desk.command("lineart ../in.png -o a.npy"), "a.npy"),
    ] {
        fs::write(desk.path(name), "mine").unwrap();
        let output = limited("-f 1", &command).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        let [_, said] = texts(output);
        assert!(said.contains(name) && said.contains("raise the limit"), "{said}");
        assert_eq!(fs::read(desk.path(name)).unwrap(), b"mine");
    }
    assert_eq!(desk.files(), ["a.npy", "a.png"]);
}

#[cfg(target_os = "linux")]
#[test]
fn what_does_not_fit_under_a_cap_on_memory_is_refused() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let file = fs::File::create(desk.path("../large.png")).unwrap();
    let mut encoder = png::Encoder::new(file, 4096, 4096);
    encoder.set_depth(png::BitDepth::One);
    encoder.write_header().unwrap().write_image_data(&vec![0; 4096 * 512]).unwrap();
    for command in [
        desk.generate("-W 16384 -H 16384 --threads 1"),
        desk.command("lineart ../large.png --threads 1"),
    ] {
        let output = limited("-v 400000", &command).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert!(texts(output)[1].contains("of memory and"));
    }
}

#[test]
fn no_name_or_prompt_puts_a_control_code_on_the_terminal() {
    const CODES: &str = "\x1b]0;x\x07\u{9b}2J\u{7f}\u{202e}\r";
    let desk = Desk::with(Checkpoint::tiny_sd1());
    draw(&desk, &format!("in/{CODES}.png"), [17, 16], 0);
    fs::write(desk.path(&format!("in/{CODES}.txt")), "no picture").unwrap();
    let run = |mut command: Command, last: &str| {
        let printed = texts(command.arg(last).output().unwrap());
        let is_code = |c: char| c != '\n' && (c.is_control() || c == '\u{202e}');
        assert!(
            !printed.concat().contains(is_code) && printed.concat().contains("2J"),
            "{printed:?}"
        );
        printed
    };
    let [report, _] = run(desk.generate("--steps 2 --init-image in -o out --json"), CODES);
    let output = format!("out/{CODES}.png");
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["images"], json!([output]));
    run(desk.command("inspect"), &output);
    run(desk.command("lineart -o maps"), "in");
    run(desk.generate(""), &format!("<lora:{CODES}>"));
    run(desk.generate("--steps"), CODES);
}

#[cfg(target_os = "linux")]
#[test]
fn paths_may_have_spaces_accents_and_any_bytes() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let desk = Desk::new();
    let name = |ending: &str| {
        OsStr::from_bytes(&[b"d\xc3\xa9j\xe0 vu", ending.as_bytes()].concat()).to_owned()
    };
    let path = |ending| desk.path("").join(name(ending));
    Checkpoint::tiny_sd1().write(&path("")).unwrap();
    Checkpoint::tiny_sd1().write_lora(&path(".safetensors"), 1).unwrap();
    draw(&desk, "a.png", [16, 16], 0);
    fs::rename(desk.path("a.png"), path(".png")).unwrap();
    let mut command = desk.command("generate fox --steps 2");
    for (flag, ending) in
        [("-m", ""), ("--lora", ".safetensors:0.5"), ("--init-image", ".png"), ("-o", " 2.png")]
    {
        command.arg(flag).arg(name(ending));
    }
    let output = command.output().unwrap();
    assert_eq!(output.stdout, name(" 2.png\n").as_bytes(), "{output:?}");
    let mut inspect = desk.command("inspect");
    inspect.arg(name(" 2.png"));
    assert!(succeed(inspect)[0].contains(" vu: 0.5"));
}

#[test]
fn an_input_that_is_a_link_into_the_outputs_is_not_overwritten() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    draw(&desk, "all/a.png", [16, 16], 0);
    fs::create_dir(desk.path("chosen")).unwrap();
    std::os::unix::fs::symlink("../all/a.png", desk.path("chosen/a.png")).unwrap();
    crate::bad_input::refused(&desk, "--init-image chosen -o all", 2, &["folder of the inputs"]);
}
