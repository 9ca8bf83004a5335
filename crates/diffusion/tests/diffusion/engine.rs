//! An engine that outlives its pipelines.

use std::ops::ControlFlow;
use std::sync::Arc;

use inkwash_diffusion::denoiser::DenoiserOptions;
use inkwash_diffusion::weights::Tensors;
use inkwash_diffusion::{Control, Engine, Error, Event, Pipeline, Request};
use inkwash_synthetic::Checkpoint;
use serde_json::json;

use crate::Folder;
use crate::editing::scene;
use crate::watched::Watched;

fn quick() -> Request {
    Request::new("a fox").width(16).height(16).steps(1).seed(1)
}

fn on(engine: &Engine, folder: &Folder) -> Pipeline {
    Pipeline::builder(folder.path("")).engine(engine).build().unwrap()
}

fn watched_engine() -> (Engine, Arc<Watched>) {
    let device = Watched::counting();
    (Engine::builder().backend(device.clone()).build().unwrap(), device)
}

#[test]
fn weights_outlive_their_pipeline_until_the_memory_is_released() {
    let (folder, (engine, device)) = (Folder::of(Checkpoint::tiny_sd1()), watched_engine());
    let first = on(&engine, &folder).generate(&quick()).unwrap();
    assert!(!device.take_packed().is_empty() && engine.resident_bytes().unwrap() > 0);
    device.take_log();

    let mut pipeline = on(&engine, &folder);
    assert_eq!(pipeline.generate(&quick()).unwrap(), first);
    assert_eq!((device.take_packed(), device.take_log()), (vec![], vec![]));

    engine.release_memory().unwrap();
    assert_eq!((engine.resident_bytes().unwrap(), device.take_log()), (0, vec!["drop".into(); 3]));
    assert_eq!(pipeline.generate(&quick()).unwrap(), first);
}

#[test]
fn pipelines_that_share_weights_keep_their_own_loras() {
    let (folder, (engine, _)) = (Folder::with_extras(Checkpoint::tiny_sd1()), watched_engine());
    let requests = [quick(), quick().lora(folder.path("ink.safetensors"), 1.0)];
    let expected = requests.each_ref().map(|request| folder.pipeline().generate(request).unwrap());
    let mut pipelines = [on(&engine, &folder), on(&engine, &folder)];
    for i in [0, 1, 0, 1] {
        assert_eq!(pipelines[i].generate(&requests[i]).unwrap(), expected[i]);
    }
}

#[test]
fn another_model_evicts_an_idle_one_only_where_both_do_not_fit() {
    let folders = [Checkpoint::tiny_sd1(), Checkpoint::tiny_sd1()].map(Folder::of);
    let resident = |engine: Engine| {
        folders.each_ref().map(|folder| {
            on(&engine, folder).generate(&quick()).unwrap();
            engine.resident_bytes().unwrap()
        })
    };
    let [one, both] = resident(watched_engine().0);
    assert_eq!(both, 2 * one);

    let within = |bytes| Engine::builder().backend(Watched::counting()).max_device_memory(bytes);
    let refused = on(&within(1).build().unwrap(), &folders[0]).generate(&quick());
    let Err(Error::OverBudget { needed, setting: "max-device-memory", .. }) = refused else {
        panic!("{refused:?}")
    };
    let limit = needed + one / 2;
    let [first, second] = resident(within(limit).build().unwrap());
    assert!(first == one && (one..both).contains(&second) && second < limit, "{first} {second}");
}

#[test]
fn a_denoiser_evicts_another_model_to_fit() {
    let folders = [Checkpoint::tiny_ddpm(), Checkpoint::tiny_ddpm()].map(Folder::of);
    let within = |bytes| Engine::builder().backend(crate::backend()).max_memory(bytes).build();
    let denoiser =
        |engine: &Engine, folder| on(engine, folder).denoiser(DenoiserOptions::new(8, 8));
    let refused = denoiser(&within(1).unwrap(), &folders[0]);
    let Err(Error::OverBudget { needed, .. }) = refused else { panic!("{refused:?}") };
    let engine = within(needed).unwrap();
    let [first, second] = folders.each_ref().map(|folder| {
        denoiser(&engine, folder).unwrap();
        engine.resident_bytes().unwrap()
    });
    assert!(first > 0 && second == first, "{first} {second}");
}

#[test]
fn a_replaced_model_or_controlnet_is_noticed() {
    let (folder, (engine, device)) = (Folder::of(Checkpoint::tiny_sd1()), watched_engine());
    let replace = |name: &str, write: &dyn Fn(&std::path::Path)| {
        let (draft, file) = (tempfile::tempdir_in(folder.path("")).unwrap(), name);
        write(draft.path());
        std::fs::rename(draft.path().join(file), folder.path(file)).unwrap();
    };
    Checkpoint::tiny_sd1().write_controlnet(&folder.path("net"), |_| {}).unwrap();
    let request = quick().control(Control::new(folder.path("net"), scene()));
    let mut pipeline = on(&engine, &folder);
    let before = pipeline.generate(&request).unwrap();
    device.take_packed();
    assert_eq!(pipeline.generate(&request).unwrap(), before);
    assert_eq!(device.take_packed(), [""; 0]);

    replace("net/diffusion_pytorch_model.safetensors", &|draft| {
        Checkpoint::tiny_sd1().write_controlnet(&draft.join("net"), |w| w.centre += 0.02).unwrap()
    });
    let after = pipeline.generate(&request).unwrap();
    assert_ne!(after[0].rgb(), before[0].rgb());
    assert_eq!(after, folder.pipeline().generate(&request).unwrap());
    let packed = device.take_packed();
    assert!(!packed.is_empty() && packed.iter().all(|name| name.starts_with("controlnet.1.")));

    replace("vae/diffusion_pytorch_model.safetensors", &|draft| {
        Checkpoint::tiny_sd1().write_edited(draft, |w| w.centre += 0.02).unwrap()
    });
    let newest = on(&engine, &folder).generate(&request).unwrap();
    assert_ne!(newest[0].rgb(), after[0].rgb());
    assert_eq!(newest, folder.pipeline().generate(&request).unwrap());
}

#[test]
fn a_prompt_that_comes_again_is_not_encoded_again_unless_its_loras_differ() {
    let folder = Folder::with_extras(Checkpoint::tiny_sd1());
    let mut pipeline = folder.builder().profile(true).build().unwrap();
    let mut encodes = |request: Request| {
        pipeline.generate(&request).unwrap();
        pipeline.report().profile.iter().any(|timing| timing.layer.starts_with("text_model"))
    };
    let requests = [
        quick(),
        quick().seed(2),
        quick().prompt("an owl"),
        quick(),
        quick().clip_skip(2),
        quick().lora(folder.path("ink.safetensors"), 1.0),
    ];
    assert_eq!(requests.map(&mut encodes), [true, false, true, false, true, true]);
}

#[test]
fn loading_reports_its_progress_and_can_be_cancelled() {
    let (folder, (engine, _)) = (Folder::of(Checkpoint::tiny_sd1()), watched_engine());
    let mut pipeline = on(&engine, &folder);
    let cancelled = pipeline.generate_with(&quick(), |event| match event {
        Event::Loading { .. } => ControlFlow::Break(()),
        Event::Busy { .. } => panic!("it went on"),
        _ => ControlFlow::Continue(()),
    });
    assert!(matches!(cancelled, Err(Error::Cancelled)), "{cancelled:?}");

    engine.release_memory().unwrap();
    let (mut loads, mut pictures) = (Vec::new(), Vec::new());
    let watch = |event| {
        match event {
            Event::Loading { done, total, .. } => loads.push((done, total)),
            Event::Picture { picture, .. } => pictures.push(picture),
            _ => {}
        }
        ControlFlow::Continue(())
    };
    pipeline.generate_with(&quick(), watch).unwrap();
    assert_eq!(pictures, folder.pipeline().generate(&quick()).unwrap());
    // The text encoder, the keys and values, the step and the decoder.
    assert_eq!(loads.iter().filter(|(done, total)| done == total).count(), 4);
    assert!(loads.len() > 100 && loads.iter().all(|(done, total)| done <= total));
}

#[test]
fn a_callback_that_uses_the_engine_is_told_that_it_is_busy() {
    let (folder, (engine, _)) = (Folder::of(Checkpoint::tiny_ddpm()), watched_engine());
    let (request, mut told) = (Request::default().steps(1), Vec::new());
    let watch = |event| {
        if matches!(event, Event::Started { .. } | Event::Loading { done: 1, .. }) {
            told.push(engine.release_memory().err());
            told.push(on(&engine, &folder).generate(&request).err());
        }
        ControlFlow::Continue(())
    };
    on(&engine, &folder).generate_with(&request, watch).unwrap();
    assert!(
        told.len() == 4 && told.iter().all(|error| matches!(error, Some(Error::Busy))),
        "{told:?}"
    );
    engine.release_memory().unwrap();
}

#[test]
fn a_device_or_a_limit_beside_an_engine_is_refused() {
    let builder = Pipeline::builder("unread").engine(&watched_engine().0).max_memory(1 << 30);
    assert!(matches!(builder.build(), Err(Error::Setting { name: "engine", .. })));
}

#[test]
fn weights_that_the_device_widens_get_a_note() {
    let notes = |folder: &Folder| {
        let mut notes = Vec::new();
        let planned = folder.pipeline().generate_with(&Request::default(), |event| match event {
            Event::Note { text, .. } => {
                notes.push(text);
                ControlFlow::Continue(())
            }
            _ => ControlFlow::Break(()),
        });
        assert!(matches!(planned, Err(Error::Cancelled)), "{planned:?}");
        notes
    };
    let folder = Folder::of(Checkpoint::tiny_ddpm());
    assert_eq!(notes(&folder), [""; 0]);

    // The same tensors in 8 bits, all zero.
    let path = folder.path("unet/diffusion_pytorch_model.safetensors");
    let (tensors, mut header, mut end) = (Tensors::open(&path).unwrap(), json!({}), 0);
    for (name, shape) in tensors.names().map(|name| (name, tensors.shape(name).unwrap())) {
        let start = end;
        end += shape.iter().product::<usize>();
        header[name] = json!({"dtype": "F8_E4M3", "shape": shape, "data_offsets": [start, end]});
    }
    drop(tensors);
    let header = header.to_string();
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &vec![0; end]].concat();
    std::fs::write(path, file).unwrap();
    assert!(notes(&folder)[0].contains("widens the unet's weights from F8E4M3 to F16"));
}
