//! Previews, control maps and dry runs.

use std::ops::ControlFlow;

use inkwash_diffusion::{Control, Error, Event, Pipeline, Preprocess, Request, Sampler};
use inkwash_synthetic::Checkpoint;

use crate::Folder;
use crate::editing::{drawn, scene};
use crate::watched::Watched;

pub(crate) fn events(pipeline: &mut Pipeline, request: &Request) -> Vec<Event> {
    let mut events = Vec::new();
    let watch = |event| {
        events.push(event);
        ControlFlow::Continue(())
    };
    pipeline.generate_with(request, watch).unwrap();
    events
}

fn previews(pipeline: &mut Pipeline, request: &Request) -> Vec<(usize, Vec<u8>)> {
    let previews = events(pipeline, request).into_iter().filter_map(|event| match event {
        Event::Preview { index, picture, .. } => Some((index, picture.rgb().to_vec())),
        _ => None,
    });
    previews.collect()
}

#[test]
fn previews_come_after_each_step_if_asked_for_and_change_nothing() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let request = Request::new("a fox").init_image(scene()).steps(4).seed(1).count(2).batch(4);
    let request = request.sampler(Sampler::Euler);
    let (mut plain, mut shown) =
        (folder.pipeline(), folder.builder().previews(true).build().unwrap());
    assert!(previews(&mut plain, &request).is_empty());
    let found = previews(&mut shown, &request);
    assert_eq!(Vec::from_iter(found.iter().map(|(index, _)| *index)), [0, 1, 0, 1, 0, 1]);
    assert_ne!(found[0].1, found[2].1);
    assert_eq!(shown.generate(&request).unwrap(), plain.generate(&request).unwrap());
}

#[test]
fn the_last_preview_of_a_model_that_denoises_pixels_is_its_picture() {
    let mut pipeline =
        Folder::of(Checkpoint::tiny_ddpm()).builder().previews(true).build().unwrap();
    for sampler in [Sampler::Euler, Sampler::DpmPlusPlus2M] {
        let request = Request::default().width(16).height(8).steps(3).seed(1).sampler(sampler);
        let (_, last) = previews(&mut pipeline, &request).pop().unwrap();
        let picture = pipeline.generate(&request).unwrap().remove(0);
        assert!(last.iter().zip(picture.rgb()).all(|(a, b)| a.abs_diff(*b) <= 1), "{sampler}");
    }
}

#[test]
fn the_control_map_is_sent_as_the_controlnet_sees_it() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    Checkpoint::tiny_sd1().write_controlnet(&folder.path("net"), |_| {}).unwrap();
    let control = Control::new(folder.path("net"), drawn(16, 8, |_, _| [10, 20, 255]));
    let request = Request::new("a fox").steps(1).control(control.preprocess(Preprocess::Invert));
    let maps =
        events(&mut folder.pipeline(), &request).into_iter().filter_map(|event| match event {
            Event::ControlMap { index, picture, .. } => Some((index, picture.rgb().to_vec())),
            _ => None,
        });
    assert_eq!(Vec::from_iter(maps), [(0, [245, 235, 0].repeat(16 * 8))]);
}

#[test]
fn a_dry_run_compiles_nothing_and_tells_what_the_real_one_does() {
    let (folder, device) = (Folder::of(Checkpoint::tiny_sd1()), Watched::new(None));
    let mut pipeline = folder.builder().backend(device.clone()).build().unwrap();
    let request = Request::new("a fox").width(32).height(16).steps(2).seed(1).count(2);
    let dry = pipeline.dry_run(&request).unwrap();
    assert!(device.take_log().is_empty());
    assert_eq!([dry.width, dry.height], [32, 16]);
    let (mut devices, mut totals, mut settings) = (Vec::new(), Vec::new(), Vec::new());
    for event in events(&mut pipeline, &request) {
        match event {
            Event::Started { device, .. } => devices.push(device),
            Event::Step { total, .. } => totals.push(total),
            Event::Picture { index: 0, picture, .. } => {
                settings.push(picture.settings().to_owned())
            }
            _ => {}
        }
    }
    totals.dedup();
    assert_eq!(settings, [dry.settings.to_string()]);
    assert_eq!((devices, totals), (vec![dry.device], vec![dry.steps]));
    let within = |bytes| folder.builder().max_memory(bytes).build().unwrap().dry_run(&request);
    let planned = within(u64::MAX).unwrap().host_memory;
    assert_eq!(within(planned).unwrap().host_memory, planned);
    assert!(matches!(within(planned / 2), Err(Error::OverBudget { .. })));
}
