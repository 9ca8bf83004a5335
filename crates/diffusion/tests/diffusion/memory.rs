//! Jobs under a limit on memory give the pictures that they give without one.

use std::ops::ControlFlow;

use inkwash_diffusion::{Error, Event, Picture, Request};
use inkwash_synthetic::Checkpoint;

use crate::Folder;
use crate::editing::drawn;
use crate::watched::Watched;

/// The least that `request` says it needs, when it is refused.
pub(crate) fn least_memory(folder: &Folder, request: &Request) -> u64 {
    let needed_within =
        |limit| match folder.builder().max_memory(limit).build().unwrap().generate(request) {
            Err(Error::OverBudget { needed, .. }) => needed,
            other => panic!("{other:?}"),
        };
    let needed = needed_within(1);
    needed_within(needed / 2);
    needed
}

fn largest_difference(a: &[Picture], b: &[Picture]) -> Option<u8> {
    let levels =
        |pictures: &[Picture]| pictures.iter().map(Picture::rgb).collect::<Vec<_>>().concat();
    levels(a).into_iter().zip(levels(b)).map(|(a, b)| a.abs_diff(b)).max()
}

#[test]
fn the_least_memory_drops_networks_in_turn_and_runs_the_vae_in_strips() {
    let mut checkpoint = Checkpoint::tiny_sd1();
    checkpoint.vae["layers_per_block"] = 1.into();
    let folder = Folder::of(checkpoint);
    let picture = drawn(64, 640, |x, y| [x, y / 3, x * y % 251].map(|level| level as u8));
    let request = Request::new("a fox").init_image(picture).steps(2).guidance(1.0).seed(1).count(2);
    let (device, limit) = (Watched::counting(), least_memory(&folder, &request));
    let mut pipeline = folder.builder().backend(device.clone()).max_memory(limit).build().unwrap();
    let frugal = pipeline.generate(&request).unwrap();

    let log = device.take_log();
    let count = |start: &str| log.iter().filter(|entry| entry.starts_with(start)).count();
    assert_eq!((count("pixels"), count("latents"), count("drop")), (0, 2, 6), "{log:?}");
    assert!(count("strip") > 20, "{log:?}");
    let whole = folder.pipeline().generate(&request).unwrap();
    assert!(largest_difference(&frugal, &whole).unwrap() <= 1);
}

#[test]
fn every_limit_above_the_least_is_accepted() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let request = Request::new("a fox").init_image(drawn(8, 8, |_, _| [0; 3]));
    let request = request.width(1024).height(1024).guidance(1.0);
    let least = least_memory(&folder, &request);
    for limit in (0..16).map(|step| least + step * step * (2 << 20)) {
        let mut pipeline = folder.builder().max_memory(limit).build().unwrap();
        let planned = pipeline.generate_with(&request, |_| ControlFlow::Break(()));
        assert!(matches!(planned, Err(Error::Cancelled)), "{planned:?}");
    }
}

#[test]
fn a_lora_with_no_room_to_stay_merged_gives_the_same_picture() {
    let folder = Folder::with_extras(Checkpoint::tiny_sdxl());
    let request = Request::new("a fox").width(16).height(16).steps(2).seed(1).guidance(1.0);
    let request = request.lora(folder.path("ink.safetensors"), 1.0);
    let (device, limit) = (Watched::counting(), least_memory(&folder, &request));
    let mut pipeline = folder.builder().backend(device.clone()).max_memory(limit).build().unwrap();
    let (mut packed, mut pictures) = (Vec::new(), Vec::new());
    let watch = |event| {
        match event {
            Event::Step { .. } => packed.extend(device.take_packed()),
            Event::Picture { picture, .. } => pictures.push(picture),
            _ => {}
        }
        ControlFlow::Continue(())
    };
    pipeline.generate_with(&request, watch).unwrap();
    let is_packed = |ending| packed.iter().any(|name: &String| name.ends_with(ending));
    assert!(is_packed("conv_in.weight") && !is_packed("ff.net.2.weight"));
    assert_eq!(pictures, folder.pipeline().generate(&request).unwrap());
    assert_eq!(pictures, pipeline.generate(&request).unwrap(), "it fits a second time too");
}
