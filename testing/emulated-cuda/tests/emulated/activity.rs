//! The launches and the waits that a step reports are those that the driver sees.

use std::sync::Arc;

use inkwash_cuda::{Cuda, outline};
use inkwash_diffusion::{Pipeline, Request};
use inkwash_ops::{Activity, Backend, CompileOptions, Tensor};
use inkwash_synthetic::Checkpoint;

use crate::driver::{alone, calls, with_variable};

/// What the driver has seen during `run`, but for the launches that are copies to or from the host.
fn seen(run: impl FnOnce()) -> Activity {
    let [launches, waits] = calls([c"launches", c"waits"], run);
    Activity::new(launches as u64, waits as u64)
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn a_guided_step_waits_once() {
    let (_alone, folder) = (alone(), tempfile::tempdir().unwrap());
    Checkpoint::tiny_sd1().write(folder.path()).unwrap();
    let builder = Pipeline::builder(folder.path());
    let mut pipeline = builder.backend(Arc::new(Cuda::new(0).unwrap())).build().unwrap();
    let request = |steps| Request::new("a fox").width(64).height(64).steps(steps).seed(1);
    let mut run = |steps| {
        let seen = seen(|| drop(pipeline.generate(&request(steps)).unwrap()));
        (seen, pipeline.report().step_activity.clone())
    };
    run(2);
    let ((shorter, fewer), (longer, steps)) = (run(2), run(3));
    let mut step = longer - shorter;
    // The latents, the timestep and the prediction.
    step.launches += 3;
    assert_eq!(steps, vec![step; fewer.len() + 1]);
    assert!(steps[0].launches < 400 && steps[0].waits == 1, "{steps:?}");
}

#[test]
#[ignore = "needs the emulated CUDA device"]
fn an_outline_has_a_runs_launches_and_without_pinned_memory_each_copy_waits() {
    let (_alone, (graph, _)) = (alone(), crate::block_graph(4));
    let launches = outline(&graph, CompileOptions::default()).unwrap().len() as u64;
    let ty = graph.inputs()[0].ty();
    let x = Tensor::from_f64(ty, &vec![1.0; ty.elements()]).unwrap();
    let step = |waits| {
        let cuda = Cuda::new(0).unwrap();
        let (mut executable, mut result) = (crate::block(&cuda, 4), None);
        let seen = seen(|| {
            let outputs = executable.queue(&[&cuda.upload(&x).unwrap()], &mut ()).unwrap();
            result = Some(cuda.download(&outputs[0]).unwrap());
        });
        assert_eq!(seen, Activity::new(launches, waits));
        assert_eq!(
            executable.activity().map(|all| all.read()),
            Some(Activity::new(launches + 2, waits))
        );
        result
    };
    assert_eq!(step(1), with_variable("EMULATED_NO_PINNED_MEMORY", "1", || step(2)));
}
