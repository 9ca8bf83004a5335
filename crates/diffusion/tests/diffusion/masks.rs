//! Masks with transparency, as editors save them.

use inkwash_diffusion::{InputPicture, Request};
use inkwash_synthetic::Checkpoint;

use crate::Folder;
use crate::editing::noted;

const SIDE: usize = 32;
const BLACK: [u8; 4] = [0, 0, 0, 255];
const WHITE: [u8; 4] = [255; 4];

type Pixel = fn(usize, usize) -> [u8; 4];

fn picture(pixel: impl Fn(usize, usize) -> [u8; 4]) -> InputPicture {
    let rgba = (0..SIDE * SIDE).flat_map(|i| pixel(i % SIDE, i / SIDE));
    InputPicture::from_rgba(SIDE, SIDE, rgba.collect()).unwrap()
}

fn in_mask(x: usize, y: usize) -> bool {
    (4..20).contains(&x) && (8..24).contains(&y)
}

/// What it hides must not matter.
fn clear(x: usize, y: usize) -> [u8; 4] {
    [x as u8 * 8, y as u8 * 8, 255, 0]
}

fn photo(x: usize, y: usize) -> [u8; 4] {
    [x as u8 * 8, y as u8 * 8, 90, 255]
}

/// The init image. Its paper lies under the mask.
fn sketch(x: usize, _: usize) -> [u8; 4] {
    if x == 26 { BLACK } else { WHITE }
}

#[test]
fn each_kind_repaints_what_the_plain_mask_does_and_says_how_it_was_read() {
    let folder = Folder::of(Checkpoint::tiny_ddpm());
    let mut pipeline = folder.pipeline();
    let mut paint = |mask: InputPicture, inverts: bool| {
        let request =
            Request::default().init_image(picture(sketch)).mask(mask).mask_invert(inverts);
        let (notes, made) = noted(&mut pipeline, &request.steps(1).strength(1.0).seed(1));
        (made.rgb().to_vec(), notes.concat())
    };
    let plain = picture(|x, y| if in_mask(x, y) { WHITE } else { BLACK });
    let (expected, notes) = paint(plain, false);
    assert!(!notes.contains("is the mask"), "{notes}");

    let cases: [(Pixel, Pixel, &str); 12] = [
        (|_, _| WHITE, clear, "strokes"),
        (|_, _| BLACK, clear, "strokes"),
        (|x, _| if x < 12 { [255, 0, 0, 255] } else { [0, 0, 255, 255] }, clear, "strokes"),
        (|_, _| [255, 0, 0, 90], clear, "strokes"),
        (clear, photo, "holes"),
        (clear, sketch, "holes"),
        (clear, |_, _| BLACK, "holes"),
        (clear, |_, _| WHITE, "holes"),
        (|_, _| WHITE, |x, y| if (x, y) == (0, 0) { WHITE.map(|_| 0) } else { BLACK }, "a few"),
        (
            |x, y| if (x, y) == (9, 9) { [0; 4] } else { WHITE },
            |x, y| if (x, y) == (28, 9) { clear(x, y) } else { BLACK },
            "a few",
        ),
        (
            |_, _| WHITE,
            |x, y| if x == 22 && y > 3 { BLACK } else { clear(x, y) },
            "on a clear layer",
        ),
        (|x, y| if x < 12 { WHITE } else { clear(x, y) }, |_, _| BLACK, "over white"),
    ];
    for (index, (inside, outside, reading)) in cases.into_iter().enumerate() {
        let (rgb, notes) =
            paint(picture(|x, y| if in_mask(x, y) { inside(x, y) } else { outside(x, y) }), false);
        assert!(rgb == expected && notes.contains(reading), "case {index}: {notes}");
    }
    // A photo whose background was erased is no brush stroke.
    let cutout = picture(|x, y| if in_mask(x, y) { photo(x, y) } else { clear(x, y) });
    assert!(paint(cutout, true).0 == expected);
}
