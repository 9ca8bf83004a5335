//! Distilled UNets, Turbo folders and the shuffle ControlNet. `tests/data` says how the pictures were made.

use inkwash_diffusion::{Control, ControlKind, Recipe, Request};
use inkwash_synthetic::Checkpoint;
use serde_json::json;

use crate::Folder;
use crate::adapters::small;
use crate::editing::scene;
use crate::named_files::run;
use crate::pictures::assert_match;

#[test]
fn a_unet_may_lack_blocks_and_have_depths_by_layer() {
    for (checkpoint, name) in [
        (Checkpoint::tiny_sd1_distilled(), "no-middle"),
        (Checkpoint::tiny_sdxl_distilled(), "uneven-depths"),
    ] {
        assert_match(
            &Folder::of(checkpoint).pipeline().generate(&small("a fox")).unwrap(),
            &[name],
        );
    }
    let mut short = Checkpoint::tiny_sdxl_distilled();
    short.unet["reverse_transformer_layers_per_block"][0] = json!([2, 1]);
    let refusal = Folder::of(short).builder().build().unwrap_err().to_string();
    assert!(refusal.contains("a depth for each layer"), "{refusal}");
}

#[test]
fn a_turbo_folder_names_its_makers_settings_until_they_are_given() {
    let mut turbo = Checkpoint::tiny_sdxl();
    turbo.scheduler["timestep_spacing"] = "trailing".into();
    let mut pipeline = Folder::of(turbo).pipeline();
    let notes = run(&mut pipeline, &small("a fox").steps(1)).2;
    assert!(notes.contains("1 to 4 steps at a guidance of 0"), "{notes}");
    assert_eq!(run(&mut pipeline, &small("a fox").steps(1).guidance(0.0)).2, "");
    assert_eq!(
        run(&mut Folder::of(Checkpoint::tiny_sdxl()).pipeline(), &small("a").steps(1)).2,
        ""
    );
}

#[test]
fn the_shuffle_controlnet_is_told_by_its_config_or_by_the_request() {
    let folder = Folder::with_extras(Checkpoint::tiny_sd1());
    let mut pipeline = folder.pipeline();
    let with =
        |kind| small("a fox").control(Control::new(folder.path("controlnet"), scene()).kind(kind));
    for rows in [1, 4] {
        let pictures = pipeline.generate(&with(ControlKind::Shuffle).count(2).batch(rows)).unwrap();
        assert_match(&pictures, &["shuffle-1", "shuffle-2"]);
    }
    let settings = run(&mut pipeline, &with(ControlKind::Shuffle)).1;
    let recipe = Recipe::new(&settings).model_dir(folder.path(""));
    let given = Request::default().model(folder.path("")).control_image_file("a.png");
    assert_eq!(recipe.fill_in(given.clone()).unwrap().get("control-kind"), ["shuffle"]);
    assert!(recipe.fill_in(given.controlnet("other")).unwrap().get("control-kind").is_empty());

    let plain = run(&mut pipeline, &with(ControlKind::Auto)).0;
    Checkpoint::write_tiny_shuffle(&folder.path("controlnet")).unwrap();
    assert_match(&pipeline.generate(&with(ControlKind::Auto)).unwrap(), &["shuffle-1"]);
    assert!(run(&mut pipeline, &with(ControlKind::Plain)).0 == plain);
}
