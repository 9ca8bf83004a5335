//! Models that come as separate files, with no config.

use std::fs;
use std::path::{Path, PathBuf};

use inkwash_diffusion::weights::Model;
use inkwash_diffusion::{Picture, PipelineBuilder, Recipe, Request, Result, Settings};
use inkwash_synthetic::{FlowModel, ZImage};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::passes::flow;
use crate::{Folder, backend};

const WEIGHTS: &str = "diffusion_pytorch_model.safetensors";

/// A Z-Image in `whole`, and its parts among the files of `models`.
fn z_image() -> Folder {
    let (folder, mut model) = (Folder(tempfile::tempdir().unwrap()), ZImage::tiny());
    model.vae["block_out_channels"] = json!([32, 32, 32, 32]);
    model.vae["norm_num_groups"] = 32.into();
    model.write(&folder.path("whole")).unwrap();
    fs::create_dir_all(folder.path("models/more")).unwrap();
    for (part, name) in [
        (format!("transformer/{WEIGHTS}"), "z.safetensors"),
        (format!("vae/{WEIGHTS}"), "more/ae.safetensors"),
        ("text_encoder/model.safetensors".into(), "more/qwen.safetensors"),
    ] {
        fs::copy(folder.path("whole").join(part), folder.path("models").join(name)).unwrap();
    }
    folder
}

fn request() -> Request {
    Request::new("a fox").seed(1).steps(1).guidance(0.0).width(32).height(32)
}

fn picture(request: &Request, model_dirs: &[PathBuf]) -> Result<Picture> {
    let builder = PipelineBuilder::for_request(request)?.backend(backend());
    let mut pipeline = model_dirs.iter().fold(builder, PipelineBuilder::model_dir).build()?;
    Ok(pipeline.generate(request)?.remove(0))
}

#[test]
fn separate_files_give_the_folders_picture_and_are_found_again() {
    let folder = z_image();
    let wanted = picture(&request().model(folder.path("whole")), &[]).unwrap();
    let model_dirs = [folder.path("models")];
    let by_name = request().model("z").tokenizer(folder.path("whole/tokenizer"));
    let found = picture(&by_name, &model_dirs).unwrap();
    assert_eq!(found.rgb(), wanted.rgb());

    let settings = &Settings::parse(found.settings());
    assert!(settings.get("Text encoders").unwrap().starts_with("qwen: "));
    assert_eq!([settings.get("VAE"), settings.get("Tokenizer")], [Some("ae"), Some("tokenizer")]);
    let digest = Sha256::digest(fs::read(folder.path("models/z.safetensors")).unwrap());
    let prefix = String::from_iter(digest[..5].iter().map(|byte| format!("{byte:02x}")));
    assert_eq!(settings.get("Model hash"), Some(&*prefix));
    let again = Recipe::new(settings).model_dir(folder.path("")).fill_in(Request::default());
    assert_eq!(picture(&again.unwrap(), &[]).unwrap().settings(), found.settings());

    // An encoder takes the place of a folder's own, which need not be there.
    fs::remove_dir_all(folder.path("whole/text_encoder")).unwrap();
    let mixed = request().model(folder.path("whole")).text_encoder("qwen");
    assert_eq!(picture(&mixed, &model_dirs).unwrap().rgb(), wanted.rgb());
}

#[test]
fn a_part_that_is_missing_or_wrong_is_named_with_its_setting() {
    let folder = z_image();
    FlowModel::named("klein").unwrap().write(&folder.path("klein")).unwrap();
    let (lone, qwen) =
        (folder.path("models/z.safetensors"), folder.path("models/more/qwen.safetensors"));
    let lone = || request().model(&lone);
    let cases: [(Request, &[&str]); 5] = [
        (lone(), &["qwen_3_4b.safetensors", "`text-encoder`", "ae.safetensors", "`vae`"]),
        (lone().text_encoder(folder.path("klein/text_encoder")), &["of width 24", "of width 96"]),
        (lone().text_encoder(&qwen).text_encoder(&qwen), &["second of its kind"]),
        (
            lone().vae(folder.path("klein/vae").join(WEIGHTS)),
            &["vae: ", "FLUX.2's VAE", "ae.safetensors"],
        ),
        (request().model(&qwen), &["a Qwen3 text encoder", "setting `text-encoder`"]),
    ];
    for (request, phrases) in cases {
        let message = picture(&request, &[]).map(drop).unwrap_err().to_string();
        assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
    }
}

#[test]
fn a_lone_file_with_blocks_that_have_no_place_is_refused() {
    let folder = z_image();
    let path = folder.path("models/z.safetensors");
    let file = fs::read(&path).unwrap();
    let (header, data) =
        file[8..].split_at(u64::from_le_bytes(*file.first_chunk().unwrap()) as usize);
    let mut header: Value = serde_json::from_slice(header).unwrap();
    header["adapter_blocks.0.proj.weight"] = header["cap_pad_token"].clone();
    let header = header.to_string();
    fs::write(&path, [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat())
        .unwrap();
    let request = request().model(path).tokenizer(folder.path("whole/tokenizer"));
    let message = picture(&request, &[folder.path("models")]).map(drop).unwrap_err().to_string();
    assert!(
        message.contains("no place for 1 of these layers, such as `adapter_blocks"),
        "{message}"
    );
}

#[test]
fn the_sizes_that_tensors_show_are_those_of_every_familys_configs() {
    // The synthetic models depart from the published ones in what no shape shows.
    let is_shown = |key: &str| {
        !["head", "rope", "groups", "_config", "architectures"]
            .iter()
            .any(|word| key.contains(word))
    };
    let config = |path: &Path| -> Value {
        Model::from_path(path).unwrap().config("", "config.json").unwrap().parse().unwrap()
    };
    for name in ["flux", "klein", "flux3", "qwen-image", "qwen-image-21", "krea"] {
        let folder = flow(name);
        for part in ["transformer", "vae"] {
            let lone = Model::from_path(folder.path(part).join(WEIGHTS)).unwrap();
            let shown: Value = lone.config(part, "config.json").unwrap().parse().unwrap();
            let stated = config(&folder.path(part));
            let keys = stated.as_object().unwrap().keys();
            let keys = Vec::from_iter(keys.filter(|key| is_shown(key) && !shown[key].is_null()));
            assert!(keys.len() > 3, "{name}'s {part}");
            keys.into_iter().for_each(|key| assert_eq!(shown[key], stated[key], "{name}: {key}"));
        }
    }
}
