//! Comparisons on a labelled sheet.

use inkwash_diffusion::InputPicture;
use inkwash_synthetic::Checkpoint;

use crate::bad_input::refused;
use crate::{Desk, read_png, succeed, texts};

/// The levels of a rectangle, given as left, top, width and height.
fn part(picture: &InputPicture, [left, top, width, height]: [usize; 4]) -> Vec<f32> {
    let rgb = picture.to_rgb();
    let rows = rgb.chunks(3 * picture.width()).skip(top).take(height);
    rows.flat_map(|row| row[3 * left..][..3 * width].to_vec()).collect()
}

#[test]
fn each_cell_is_its_longhand_command_under_labels_of_its_own() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    let axes = "--vary cfg=2,3,4 --vary prompt=\"fox,snow\",hare";
    let [paths, _] = succeed(desk.generate(&format!("--size 32 --steps 1 {axes} -o a.png")));
    assert_eq!(paths.lines().count(), 7);
    let (_, settings) = read_png(&desk.path("a-1.png"));
    assert!(settings.starts_with("fox,snow\n") && settings.contains("CFG scale: 2,"), "{settings}");
    succeed(desk.generate("hare --from a-1.png --guidance 3 -o b.png"));
    assert_eq!(desk.bytes("b.png"), desk.bytes("a-5.png"));

    // A letter is 10 by 20, and a label has 5 more on each side.
    let (left, top, column) = ("prompt=fox,snow".len() * 10 + 10, 30, "guidance=2".len() * 10 + 10);
    let [sheet, alone] =
        ["a-grid.png", "b.png"].map(|name| InputPicture::open(desk.path(name)).unwrap());
    assert_eq!([sheet.width(), sheet.height()], [left + 3 * column, top + 2 * 32]);
    assert_eq!(part(&sheet, [left + column + (column - 32) / 2, top + 32, 32, 32]), alone.to_rgb());
    let above = [0, 1, 2].map(|x| part(&sheet, [left + x * column, 0, column, top]));
    let beside = [0, 1].map(|y| part(&sheet, [0, top + y * 32, left, 32]));
    for labels in [&above[..], &beside] {
        assert!(labels.windows(2).all(|pair| pair[0] != pair[1]));
        assert!(labels.iter().all(|label| label.contains(&0.0)));
    }
}

#[test]
fn a_wrong_value_is_refused_at_once_and_a_failing_one_leaves_the_rest() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    for (flags, mentions) in [
        ("--vary steps", ["--vary", "steps=4,8,16"]),
        ("--vary stepz=1", ["\"stepz\"", "such as step"]),
        ("--vary count=1,2", ["--vary", "\"count\""]),
        ("--vary steps=1,0", ["steps=0", "give 1 to"]),
        ("--vary steps=1 --vary steps=2", ["--vary", "both axes"]),
        ("--vary steps=1 --vary seed=2 --vary width=8", ["--vary", "at most two"]),
    ] {
        refused(&desk, flags, 2, &mentions);
    }
    let flags = "--steps 1 --seed 5 --count 2 --vary model=absent,../model -o {model}-{seed}.jpg";
    let output = desk.generate(flags).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(texts(output)[1].contains("1 of 2 variations failed"));
    assert_eq!(desk.files(), ["absent-5-grid.jpg", "model-5.jpg", "model-6.jpg"]);
}
