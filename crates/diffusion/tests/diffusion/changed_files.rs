//! Files that change while they are in use. Only Unix lets that happen to a mapped one.

use std::fs;
use std::ops::ControlFlow;

use inkwash_diffusion::{AdapterSnapshot, Control, Engine, Event, PipelineCache};
use inkwash_synthetic::Checkpoint;

use crate::Folder;
use crate::adapters::small;
use crate::editing::scene;

const UNET: &str = "unet/diffusion_pytorch_model.safetensors";

#[test]
fn a_snapshot_outlasts_its_files_and_a_request_without_one_gets_the_new_ones() {
    let folder = Folder::with_extras(Checkpoint::tiny_sd1());
    let build = || folder.builder().model_dir(folder.path("")).build().unwrap();
    let (mut pipeline, ink) = (build(), folder.path("ink.safetensors"));
    let tagged = small("a fox <lora:ink:0.8>");
    let all =
        tagged.clone().negative_prompt("inkblot").control(Control::new("controlnet", scene()));
    let [first, wanted] = [&tagged, &all].map(|request| pipeline.generate(request).unwrap());

    let kept = all.with_snapshot(&AdapterSnapshot::new());
    kept.open_adapters(&[folder.path("")]).unwrap();
    fs::write(&ink, fs::read(folder.path("wash.safetensors")).unwrap()).unwrap();
    fs::write(folder.path("controlnet/diffusion_pytorch_model.safetensors"), "").unwrap();
    fs::remove_dir_all(folder.path("controlnet")).unwrap();
    fs::remove_file(folder.path("inkblot.safetensors")).unwrap();
    assert!(
        pipeline.generate(&kept).unwrap() == wanted && build().generate(&kept).unwrap() == wanted
    );

    let retrained = pipeline.generate(&tagged).unwrap();
    assert!(
        retrained[0].rgb() != first[0].rgb() && retrained == build().generate(&tagged).unwrap()
    );
}

#[test]
fn a_file_that_is_written_over_during_a_request_gives_an_error_and_no_picture() {
    for (file, keeps_length) in [(UNET, false), (UNET, true), ("ink.safetensors", false)] {
        let folder = Folder::with_extras(Checkpoint::tiny_sd1());
        let (request, path) =
            (small("a fox").lora(folder.path("ink.safetensors"), 1.0), folder.path(file));
        let outcome = folder.pipeline().generate_with(&request, |event| {
            assert!(!matches!(event, Event::Picture { .. }));
            if let Event::Started { .. } = event {
                let length = if keeps_length { path.metadata().unwrap().len() } else { 0 };
                fs::write(&path, vec![0x3c; length as usize]).unwrap();
            }
            ControlFlow::Continue(())
        });
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(&format!("{file} was rewritten")), "{message}");
    }
}

#[test]
fn a_cache_loads_a_changed_model_again_except_within_a_run() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let mut cache = PipelineCache::new(Engine::builder().backend(crate::backend()));
    let request = small("a fox").model(folder.path(""));
    let mut generate = |request| cache.load(request, |builder| builder)?.generate(request);
    let before = generate(&request).unwrap();
    Checkpoint::tiny_sd1().write_edited(&folder.path(""), |weight| weight.centre += 0.02).unwrap();
    let in_run = request.clone().with_snapshot(&AdapterSnapshot::new());
    assert!(generate(&in_run).unwrap_err().to_string().contains("was rewritten"));
    let after = generate(&request).unwrap();
    assert!(after[0].rgb() != before[0].rgb());
    assert!(after[0].rgb() == folder.pipeline().generate(&small("a fox")).unwrap()[0].rgb());
}
