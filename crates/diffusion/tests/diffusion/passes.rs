//! What the tests of whole jobs share: a UNet and a flow transformer, and pictures to compare.

use std::ops::Range;

use inkwash_diffusion::{InputPicture, Picture, Pipeline, Request, Sampler};
use inkwash_synthetic::{Checkpoint, FlowModel};

use crate::Folder;
use crate::editing::drawn;

pub(crate) fn unet() -> Folder {
    Folder::with_extras(Checkpoint::tiny_sd1())
}

pub(crate) fn flow(name: &str) -> Folder {
    let folder = Folder(tempfile::tempdir().unwrap());
    FlowModel::named(name).unwrap().write(folder.0.path()).unwrap();
    folder
}

pub(crate) fn on_both(check: impl Fn(&mut Pipeline)) {
    for (name, folder) in [("a UNet", unet()), ("a transformer", flow("klein-base"))] {
        println!("checking {name}");
        check(&mut folder.pipeline());
    }
}

pub(crate) fn fox() -> Request {
    Request::new("a fox").steps(2).seed(1).guidance(1.0).sampler(Sampler::Euler)
}

pub(crate) fn one(pipeline: &mut Pipeline, request: Request) -> Picture {
    pipeline.generate(&request).unwrap().remove(0)
}

pub(crate) fn photo_at(x: usize, y: usize) -> [u8; 3] {
    [x * 2, y * 3, x * y % 251].map(|level| level as u8)
}

pub(crate) fn photo(width: usize, height: usize) -> InputPicture {
    drawn(width, height, photo_at)
}

/// White in these columns and rows.
pub(crate) fn boxed([width, height]: [usize; 2], [xs, ys]: [Range<usize>; 2]) -> InputPicture {
    drawn(width, height, |x, y| [u8::from(xs.contains(&x) && ys.contains(&y)) * 255; 3])
}

pub(crate) fn input(picture: &Picture) -> InputPicture {
    picture.try_into().unwrap()
}

pub(crate) fn size(picture: &Picture) -> [usize; 2] {
    [picture.width(), picture.height()]
}

/// Each pixel with its column and its row.
pub(crate) fn pixels(picture: &Picture) -> impl Iterator<Item = (usize, usize, [u8; 3])> {
    let pixels = picture.rgb().as_chunks().0.iter().enumerate();
    pixels.map(|(i, &pixel)| (i % picture.width(), i / picture.width(), pixel))
}

pub(crate) fn at(picture: &Picture, x: usize, y: usize) -> [u8; 3] {
    picture.rgb().as_chunks().0[y * picture.width() + x]
}

pub(crate) fn is_within(most: u8, a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.abs_diff(*b) <= most)
}

/// The message with which `request` is refused.
pub(crate) fn refusal(pipeline: &mut Pipeline, request: Request) -> String {
    let error = pipeline.generate(&request).unwrap_err();
    assert_eq!(pipeline.report().seed, None, "{error} came after the work began");
    error.to_string()
}
