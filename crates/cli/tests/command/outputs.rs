//! Formats, names, pipes, previews and dry runs.

use std::fs::File;

use inkwash_diffusion::{InputPicture, PictureHeader};
use inkwash_synthetic::Checkpoint;
use serde_json::{Value, json};

use crate::bad_input::refused;
use crate::editing::draw;
use crate::{Desk, read_png, succeed};

const SMALL: &str = "--size 16 --steps 1 --seed 7";

#[test]
fn a_jpeg_and_a_webp_are_made_again_from_their_settings() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    succeed(desk.generate(&format!("狐 {SMALL} -o new/fox.jpg")));
    succeed(desk.generate("--from new/fox.jpg -o fox.webp"));
    succeed(desk.generate("--from fox.webp -o fox.JPEG"));
    assert_eq!(desk.bytes("fox.JPEG"), desk.bytes("new/fox.jpg"));
    let [path, _] = succeed(desk.generate("--from fox.webp -o out/ --format jpg --quality 10"));
    assert_eq!(path.replace('\\', "/"), "out/inkwash-0001.jpg\n");
    assert!(desk.bytes(path.trim()).len() < desk.bytes("fox.JPEG").len());
    refused(&desk, "-o a.png --format jpg", 2, &["--output", "--format"]);
}

#[test]
fn fields_name_the_files_and_the_report_has_every_seed() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    let flags = format!("../$(fox)\\{{seed}} {SMALL} --count 2 --json");
    let [report, _] = succeed(
        desk.generate(&format!("{flags} -o {{date}}/{{model}}_{{prompt}}_{{seed}}_{{index}}.png")),
    );
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["seeds"], json!([7, 8]));
    let [date] = &desk.files()[..] else { panic!("{:?}", desk.files()) };
    assert_eq!(Vec::from_iter(date.split('-').map(str::len)), [4, 2, 2]);
    assert_eq!(desk.files_in(date), ["model_fox-seed_7_1.png", "model_fox-seed_8_2.png"]);
    refused(&desk, "-o {seed}.png --skip-existing", 2, &["--skip-existing", "give --seed"]);

    let [path, warning] = succeed(desk.generate(&format!("fox {SMALL} -o {{sed}}.png")));
    assert!(
        path.trim() == "{sed}.png" && warning.contains("{sed} is no field; choose from {seed}")
    );
}

#[test]
fn prompts_and_pictures_go_through_pipes() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    succeed(desk.generate(&format!("fox {SMALL} -o fox.png")));
    desk.write("prompt", "\u{feff}fox\r\n");
    let piped = |flags: &str, input| {
        let mut command = desk.generate(&format!("{flags} {SMALL} -o - --quiet"));
        let output = command.stdin(File::open(desk.path(input)).unwrap()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        output.stdout
    };
    assert_eq!(piped("-", "prompt"), desk.bytes("fox.png"));
    let pixels = |file: Vec<u8>| InputPicture::from_bytes(&file).unwrap().to_rgb();
    let edit = "fox --strength 1 --init-image";
    assert_eq!(
        pixels(piped(&format!("{edit} -"), "fox.png")),
        pixels(piped(&format!("{edit} fox.png"), "prompt"))
    );
    refused(&desk, "-o - --count 2", 2, &["--output", "one picture"]);
    refused(&desk, "-", 2, &["the prompt", "empty"]);
}

#[test]
fn only_the_missing_pictures_of_a_count_or_a_folder_are_made() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let flags = "--steps 2 --seed 7 --batch 1 --count 3 --grid -o a.png --skip-existing";
    succeed(desk.generate(flags));
    let before = ["a-2.png", "a-grid.png"].map(|name| desk.bytes(name));
    std::fs::remove_file(desk.path("a-2.png")).unwrap();
    assert_eq!(succeed(desk.generate(flags))[0], "a-2.png\na-grid.png\n");
    assert_eq!(["a-2.png", "a-grid.png"].map(|name| desk.bytes(name)), before);
    assert_eq!(succeed(desk.generate(flags)), ["", "3 finished pictures are left alone\n"]);

    ["scans/a.png", "scans/{seed}.png"].iter().for_each(|name| draw(&desk, name, [16, 16], 9));
    desk.write("out/a.webp", "mine");
    succeed(desk.generate("--steps 2 --init-image scans -o out --format webp --skip-existing"));
    assert_eq!(desk.files_in("out"), ["a.webp", "{seed}.webp"]);
    assert_eq!(desk.bytes("out/a.webp"), b"mine");
}

#[test]
fn a_resumed_set_of_variations_keeps_its_seeds() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    let flags = "--steps 1 --seed 7 --variation-seed 3 --variation-strength 0.5 --count 2 --batch 1 \
        -o {seed}.png --skip-existing";
    succeed(desk.generate(flags));
    let before = desk.bytes("7-2.png");
    std::fs::remove_file(desk.path("7-2.png")).unwrap();
    succeed(desk.generate(flags));
    assert_eq!(desk.bytes("7-2.png"), before);
}

#[test]
fn a_dry_run_makes_nothing_and_a_real_one_leaves_its_preview_and_its_map() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    Checkpoint::tiny_sd1().write_controlnet(&desk.path("../net"), |_| {}).unwrap();
    draw(&desk, "../a.png", [16, 16], 40);
    let flags = format!(
        "fox {SMALL} --controlnet ../net --control-image ../a.png --control-preprocess invert \
         --save-control --preview look.jpg -o out/fox.png"
    );
    let [plan, _] = succeed(desk.generate(&format!("{flags} --dry-run")));
    assert!(desk.files().is_empty() && plan.contains("MiB of memory"), "{plan}");
    succeed(desk.generate(&flags));
    assert!(plan.starts_with(&read_png(&desk.path("out/fox.png")).1), "{plan}");
    assert_eq!(PictureHeader::open(desk.path("look.jpg")).unwrap().unwrap().size(), [2, 2]);
    let map = InputPicture::open(desk.path("out/fox-control.png")).unwrap();
    assert_eq!(map.to_rgb(), [215.0 / 255.0; 16 * 16 * 3]);
}
