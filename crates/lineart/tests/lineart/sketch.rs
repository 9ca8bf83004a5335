//! The sketch mode on simulated photos whose strokes are known.

use inkwash_lineart::{Pictures, Sketch};

use crate::noise;

const WIDTH: usize = 400;
const HEIGHT: usize = 300;

/// How far a point is outside the drawing: two rings, some hatching, and a filled square.
fn outside(x: f32, y: f32) -> f32 {
    let ring =
        |across: f32, down: f32, radius: f32| ((x - across).hypot(y - down) - radius).abs() - 1.5;
    let square = |across: f32, down: f32| (x - across).abs().max((y - down).abs()) - 25.0;
    let hatching = (((x + y / 3.0) % 10.0 - 5.0).abs() - 1.0).max(square(100.0, 210.0));
    ring(170.0, 130.0, 70.0).min(ring(250.0, 150.0, 45.0)).min(hatching).min(square(320.0, 80.0))
}

#[derive(Clone, Copy)]
struct Scene {
    /// The share of red, green and blue that a stroke leaves.
    pencil: [f32; 3],
    /// The brightness of a desk with wood grain.
    desk: Option<f32>,
    /// Grain, a tint and a shadow.
    is_photo: bool,
}

const PHOTO: Scene = Scene { pencil: [0.65; 3], desk: None, is_photo: true };

fn positions() -> impl Iterator<Item = (f32, f32)> + Clone {
    (0..WIDTH * HEIGHT).map(|at| ((at % WIDTH) as f32, (at / WIDTH) as f32))
}

fn strokes(scene: Scene, seed: u32) -> Vec<f32> {
    let mut grain = noise(seed).map(|byte| f32::from(byte) / 127.5 - 1.0);
    let mut rgb = Vec::new();
    for (x, y) in positions() {
        let is_filled = (x - 320.0).abs().max((y - 80.0).abs()) < 26.0 && scene.pencil != [1.0; 3];
        let ink = (0.5 - outside(x, y)).clamp(0.0, 1.0);
        let left = if is_filled { [0.1; 3] } else { scene.pencil };
        let mut colour = left.map(|left| 1.0 - ink * (1.0 - left));
        let is_on_sheet =
            (x - 200.0 + 0.05 * y).abs() < 170.0 && (y - 140.0 - 0.05 * x).abs() < 120.0;
        if let Some(desk) = scene.desk.filter(|_| !is_on_sheet) {
            colour = [desk * (1.0 + 0.12 * (y + 3.0 * (x / 30.0).sin()).sin()); 3];
        }
        if scene.is_photo {
            let shadow = 1.0 - 0.35 / (1.0 + ((280.0 - x - y / 2.0) / 6.0).exp());
            let light = shadow * (0.9 - y / 2000.0) * (1.0 + 0.04 * grain.next().unwrap());
            colour = [0, 1, 2].map(|i| colour[i] * light * [1.0, 0.95, 0.85][i]);
        }
        rgb.extend(colour.map(|level| (level * 255.0) as u8));
    }
    let picture = Pictures::single(WIDTH, HEIGHT, &rgb).unwrap();
    Sketch::new().strokes(&picture).unwrap().values().to_vec()
}

#[test]
fn strokes_and_fills_are_found_and_paper_shadow_and_desk_are_not() {
    let scenes = [
        ("pencil", PHOTO),
        ("yellow pencil", Scene { pencil: [1.0, 0.92, 0.45], ..PHOTO }),
        ("dark desk", Scene { desk: Some(0.35), ..PHOTO }),
        ("pale desk", Scene { desk: Some(0.9), ..PHOTO }),
        ("digital", Scene { pencil: [0.0; 3], is_photo: false, ..PHOTO }),
    ];
    for (seed, (name, scene)) in (1..).zip(scenes) {
        let pixels = positions().map(|(x, y)| outside(x, y)).zip(strokes(scene, seed));
        let share = |of: &dyn Fn(f32, f32) -> bool, that: &dyn Fn(f32, f32) -> bool| {
            let all = Vec::from_iter(pixels.clone().filter(|&(away, level)| of(away, level)));
            all.iter().filter(|&&(away, level)| that(away, level)).count() as f32 / all.len() as f32
        };
        let precision = share(&|_, level| level >= 0.25, &|away, _| away < 1.5);
        let recall = share(&|away, _| away < 0.0, &|_, level| level >= 0.25);
        assert!(precision > 0.98 && recall > 0.98, "{name}: {precision} and {recall}");
    }
}

#[test]
fn a_blank_page_has_no_strokes() {
    for desk in [None, Some(0.35), Some(0.9)] {
        let map = strokes(Scene { pencil: [1.0; 3], desk, ..PHOTO }, 9);
        assert_eq!(map.iter().filter(|&&level| level > 0.0).count(), 0, "{desk:?}");
    }
}

#[test]
fn any_batch_gives_levels_from_0_to_1() {
    for shape @ [count, height, width] in
        [[1, 1, 1], [2, 1, 900], [1, 900, 1], [3, 2, 3], [2, 40, 30]]
    {
        let length = count * height * width;
        for samples in [vec![0; length], vec![255; length], noise(1).take(length).collect()] {
            let maps = Sketch::new().strokes(&Pictures::batch(shape, &samples).unwrap()).unwrap();
            assert_eq!(maps.shape(), shape);
            assert!(maps.values().iter().all(|level| (0.0..=1.0).contains(level)), "{shape:?}");
        }
    }
}
