//! Whole pictures on a Vulkan driver.

use std::ops::ControlFlow;
use std::sync::Arc;

use inkwash_diffusion::{Event, Request, Sampler};
use inkwash_synthetic::Checkpoint;
use inkwash_vulkan::compute::{Instance, Statistics};
use inkwash_vulkan::{Options, Vulkan};

use crate::Folder;
use crate::step_cache::ALWAYS;
use crate::transformers::{largest_difference, one};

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

    // In go the latents and the timestep's embedding, and out come two predictions.
    let (latents, timestep) = (4 * 4 * 4 * 4, 4 * 32);
    assert_eq!(seen.len(), 4);
    for (before, after) in seen.iter().zip(&seen[1..]) {
        assert_eq!((after.allocations, after.kernels), (before.allocations, before.kernels));
        assert_eq!(after.bytes_written - before.bytes_written, latents + timestep);
        assert_eq!(after.bytes_read - before.bytes_read, 2 * latents);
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
