//! Whole pictures on a Vulkan driver.

use std::ops::ControlFlow;
use std::sync::Arc;

use inkwash_diffusion::weights::Model;
use inkwash_diffusion::{
    DenoiserModel, Device, Engine, EngineBuilder, Error, Event, Pipeline, Precision, Request,
    Sampler,
};
use inkwash_synthetic::{Checkpoint, FlowModel, Weight};
use inkwash_vulkan::compute::{Instance, Statistics};
use inkwash_vulkan::{Options, Vulkan};

use crate::Folder;
use crate::step_cache::ALWAYS;
use crate::transformers::{largest_difference, one};

#[test]
#[ignore = "needs a Vulkan driver"]
fn upscalers_give_spandrels_pictures() {
    for (options, least) in
        [(Options::default().full_precision(), 60.0), (Options::default(), 48.0)]
    {
        let gpu = Vulkan::new(&Instance::validated().unwrap(), 0, options).unwrap();
        let engine = Engine::builder().backend(Arc::new(gpu)).build().unwrap();
        assert!(crate::upscaler::least_psnr(&engine) >= least);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_replayed_step_allocates_nothing_and_moves_only_its_inputs_and_output() {
    let gpu = Vulkan::new(&Instance::validated().unwrap(), 0, Options::default()).unwrap();
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let mut pipeline = folder.builder().backend(Arc::new(gpu.clone())).build().unwrap();
    let request = Request::new("a fox").width(32).height(32).steps(4).sampler(Sampler::Euler);
    let mut seen: Vec<Statistics> = Vec::new();
    let watch = |event| {
        seen.extend(matches!(event, Event::Step { done: 1.., .. }).then(|| gpu.statistics()));
        ControlFlow::Continue(())
    };
    pipeline.generate_with(&request, watch).unwrap();

    // In go the latents and the timestep's embedding, and out come two predictions in f16.
    let (latents, timestep) = (4 * 4 * 4 * 4, 4 * 32);
    assert_eq!(seen.len(), 4);
    for (before, after) in seen.iter().zip(&seen[1..]) {
        assert_eq!((after.allocations, after.kernels), (before.allocations, before.kernels));
        assert_eq!(after.bytes_written - before.bytes_written, latents + timestep);
        assert_eq!(after.bytes_read - before.bytes_read, latents);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_step_cache_stays_on_the_device_and_gives_the_cpus_picture() {
    let options = Options::default().full_precision();
    let gpu = Vulkan::new(&Instance::validated().unwrap(), 0, options).unwrap();
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let mut pipeline = folder.builder().backend(Arc::new(gpu.clone())).build().unwrap();
    let request = Request::new("a fox").width(32).height(32).steps(5).sampler(Sampler::Euler);
    let request = request.seed(1).step_cache(ALWAYS);
    let (mut read, mut made) = (Vec::new(), Vec::new());
    let watch = |event| {
        match event {
            Event::Step { .. } => read.push(gpu.statistics().bytes_read),
            Event::Picture { picture, .. } => made.push(picture),
            _ => {}
        }
        ControlFlow::Continue(())
    };
    pipeline.generate_with(&request, watch).unwrap();

    // Out come two predictions, and for a cached step four means for each latent.
    let (predictions, means) = (2 * 4 * 4 * 4 * 4, 4 * 4 * 4 * 4);
    let read = Vec::from_iter(read.windows(2).map(|pair| pair[1] - pair[0] - predictions));
    assert_eq!(read, [0, means, means, 0, means]);
    assert!(largest_difference(&made[0], &one(&mut folder.pipeline(), &request)) <= 1);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_model_that_is_larger_than_the_limit_gives_the_same_picture_within_it() {
    let (model, folder) = (FlowModel::named("qwen-image").unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path();
    model.write(path).and_then(|()| model.write_extras(path)).unwrap();
    let request = Request::new("a fox").width(32).height(32).steps(2).seed(1);
    let request = request.lora(path.join("ink.safetensors"), 1.0);
    // The picture, whether a note said that the transformer is streamed, and the device's peak.
    let generate = |limits: EngineBuilder| {
        let gpu = Vulkan::new(&Instance::validated().unwrap(), 0, Options::default()).unwrap();
        let engine = limits.backend(Arc::new(gpu.clone())).build()?;
        let mut pipeline = Pipeline::builder(path).engine(&engine).one_shot(true).build()?;
        let (mut made, mut is_streamed) = (None, false);
        pipeline.generate_with(&request, |event| {
            match event {
                Event::Picture { picture, .. } => made = Some(picture),
                Event::Note { text, .. } => {
                    is_streamed |= text.contains("transformer's") && text.contains("streamed");
                }
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        Ok((made, is_streamed, gpu.statistics().peak_bytes_held))
    };
    let least = |limits| match generate(limits) {
        Err(Error::OverBudget { needed, .. }) => needed,
        _ => panic!("one byte was not refused"),
    };

    let (wanted, is_streamed, resident) = generate(Engine::builder()).unwrap();
    assert!(wanted.is_some() && !is_streamed);
    let on_device = least(Engine::builder().max_device_memory(1));
    let (in_all, half) = (least(Engine::builder().max_memory(1)), on_device.midpoint(resident));
    for (limits, most) in [
        (Engine::builder().max_device_memory(half), half),
        (Engine::builder().max_memory(in_all), on_device),
    ] {
        let (found, is_streamed, peak) = generate(limits).unwrap();
        println!("{peak} of {most} bytes, and {resident} with no limit");
        assert!(is_streamed && found == wanted);
        assert!(peak <= most && most < resident);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_denoiser_by_itself_streams_what_does_not_fit() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let predict = |limit| {
        let gpu = Vulkan::new(&Instance::validated().unwrap(), 0, Options::default()).unwrap();
        let engine =
            Engine::builder().max_device_memory(limit).backend(Arc::new(gpu.clone())).build()?;
        let mut denoiser = DenoiserModel::new(&Model::from_path(folder.0.path())?, &engine)?;
        let mut is_streamed = false;
        let rows = denoiser.predict(crate::models::inputs([3, 2, 2], 3), |event| {
            is_streamed |= matches!(event, Event::Note { text, .. } if text.contains("streamed"));
            ControlFlow::Continue(())
        })?;
        Ok((rows, is_streamed, gpu.statistics().peak_bytes_held))
    };
    let Err(Error::OverBudget { needed, .. }) = predict(1) else { panic!("one byte was enough") };
    let (wanted, is_streamed, resident) = predict(u64::MAX).unwrap();
    assert!(!is_streamed);
    let (found, is_streamed, peak) = predict(needed.midpoint(resident)).unwrap();
    assert!(is_streamed && found == wanted && peak < resident);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_model_that_overflows_f16_is_run_again_in_a_wider_type() {
    let folder = tempfile::tempdir().unwrap();
    let overflow = |weight: &mut Weight| {
        if weight.name.starts_with("conv_in") {
            weight.half_width *= 1e5;
        }
    };
    Checkpoint::tiny_sd1().write_edited(folder.path(), overflow).unwrap();
    let request = Request::new("a fox").width(16).height(16).steps(1).seed(1);
    let on = |device| Pipeline::builder(folder.path()).device(device);

    let half = on(Device::Vulkan(0)).precision(Precision::F16).build().unwrap().generate(&request);
    assert!(matches!(half, Err(Error::NotFinite { .. })));
    let [found, wanted] =
        [Device::Vulkan(0), Device::Cpu].map(|it| one(&mut on(it).build().unwrap(), &request));
    assert!(largest_difference(&found, &wanted) <= 2);
}
