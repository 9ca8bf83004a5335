//! The denoiser and the VAE without a pipeline.

use std::ops::ControlFlow::{self, Break, Continue};

use inkwash_diffusion::denoiser::{
    CONTEXT, DenoiserOptions, Inputs, LATENTS, Rows, TIMESTEP, down_residual_name, reference_name,
    residual_name,
};
use inkwash_diffusion::weights::{Lora, Model};
use inkwash_diffusion::{DenoiserModel, Engine, Error, Event, Noise, Request, VaeModel};
use inkwash_synthetic::{Checkpoint, FlowModel, ZImage};

use crate::{Folder, backend};

fn go_on(_: Event) -> ControlFlow<()> {
    Continue(())
}

fn engine() -> Engine {
    Engine::builder().backend(backend()).build().unwrap()
}

fn model(folder: &Folder) -> Model {
    Model::from_path(folder.0.path()).unwrap()
}

fn noise(seed: u64, shape: &[usize]) -> Rows {
    Rows::new(shape, Noise::new(seed).draw(shape.iter().product())).unwrap()
}

pub(crate) fn inputs([rows, height, width]: [usize; 3], tokens: usize) -> Inputs {
    Inputs::new()
        .with(LATENTS, noise(1, &[rows, height, width, 4]))
        .with(CONTEXT, noise(2, &[rows, tokens, 32]))
        .with(
            TIMESTEP,
            Rows::new([rows], (0..rows).map(|i| 900.5 - 99.0 * i as f32).collect()).unwrap(),
        )
}

fn largest_difference(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    // `f32::max` would pass over a NaN.
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

fn flow_folder(name: &str) -> Folder {
    let folder = Folder(tempfile::tempdir().unwrap());
    match FlowModel::named(name) {
        Some(model) => model.write(folder.0.path()).unwrap(),
        None => ZImage::tiny().write(folder.0.path()).unwrap(),
    }
    folder
}

#[test]
fn any_shape_gives_what_an_executable_for_that_shape_gives() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let (pipeline, mut any) =
        (folder.pipeline(), DenoiserModel::new(&model(&folder), &engine()).unwrap());
    for (shape, tokens, is_steered) in
        [([3, 2, 3], 5, false), ([1, 4, 2], 9, true), ([3, 2, 3], 5, false)]
    {
        let mut given = inputs(shape, tokens);
        if is_steered {
            given = given.with(&residual_name(0), noise(3, &[1, shape[1], shape[2], 32]));
        }
        let options = DenoiserOptions::new(shape[2], shape[1]).tokens(tokens).residuals(true);
        let expected = pipeline.denoiser(options).unwrap().predict(given.clone()).unwrap();
        let found = any.predict(given, go_on).unwrap();
        assert_eq!(found.shape(), expected.shape());
        assert!(largest_difference(found.values(), expected.values()) < 1e-4);
    }
}

#[test]
fn loras_cancelling_and_freed_memory_leave_no_trace() {
    let (folder, engine) = (Folder::with_extras(Checkpoint::tiny_sd1()), engine());
    let mut denoiser = DenoiserModel::new(&model(&folder), &engine).unwrap();
    let predict =
        |denoiser: &mut DenoiserModel| denoiser.predict(inputs([1, 2, 2], 3), go_on).unwrap();
    let cancelled = denoiser.predict(inputs([1, 2, 2], 3), |_| Break(()));
    assert!(matches!(cancelled, Err(Error::Cancelled)));
    let plain = predict(&mut denoiser);

    let whole = Lora::open(folder.path("ink.safetensors")).unwrap();
    let (own, text_layers) = whole.without_text_layers();
    assert!(text_layers > 0 && denoiser.set_loras(&[(whole, 1.0)]).is_err());
    assert_eq!(predict(&mut denoiser), plain);
    denoiser.set_loras(&[(own, 0.7)]).unwrap();
    let adapted = predict(&mut denoiser);
    assert!(largest_difference(adapted.values(), plain.values()) > 1e-3);
    let mut pipeline = folder.pipeline();
    let request = Request::new("").width(16).height(16).steps(1);
    pipeline.generate(&request.lora(folder.path("ink.safetensors"), 0.7)).unwrap();
    let mut fixed = pipeline.denoiser(DenoiserOptions::new(2, 2).tokens(3)).unwrap();
    assert_eq!(fixed.predict(inputs([1, 2, 2], 3)).unwrap(), adapted);

    assert!(engine.resident_bytes().unwrap() > 0);
    engine.release_memory().unwrap();
    assert_eq!(engine.resident_bytes().unwrap(), 0);
    assert_eq!(predict(&mut denoiser), adapted);
    denoiser.set_loras(&[]).unwrap();
    assert_eq!(predict(&mut denoiser), plain);
}

/// One step of Euler's method from pure noise lands on the predicted picture.
#[test]
fn a_transformer_without_its_other_parts_makes_the_pipelines_picture() {
    for (name, guidance, side, channels) in [("z-image", 0.0, 4, 16), ("klein", 1.0, 2, 128)] {
        let folder = flow_folder(name);
        let mut pipeline = folder.pipeline();
        let request = Request::new("a fox").width(32).height(32).steps(1).guidance(guidance);
        let expected = pipeline.generate(&request.seed(1)).unwrap();
        let context = pipeline.encode_text(&["a fox"]).unwrap().context;

        let file = folder.path("transformer/diffusion_pytorch_model.safetensors");
        // A file has no config, so only the published sizes of heads can be read from one.
        let lone = if name == "z-image" { Model::from_path(file).unwrap() } else { model(&folder) };
        let mut denoiser = DenoiserModel::new(&lone, &engine()).unwrap();
        assert_eq!(denoiser.input_width(LATENTS), Some(channels));
        assert_eq!(denoiser.prediction().unwrap(), None);
        let start = Noise::new(1).draw_channels_last([side, side, channels]);
        let inputs = Inputs::new()
            .with(LATENTS, Rows::new([1, side, side, channels], start.clone()).unwrap())
            .with(TIMESTEP, Rows::new([3], vec![500.0, 20.0, 1000.0]).unwrap())
            .with(CONTEXT, context);
        let velocities = denoiser.predict(inputs, go_on).unwrap();
        let clean = start.iter().zip(&velocities.values()[2 * start.len()..]).map(|(x, v)| x - v);
        let found =
            pipeline.decode(&Rows::new([1, side, side, channels], clean.collect()).unwrap());
        let mut pairs = found.as_ref().unwrap()[0].rgb().iter().zip(expected[0].rgb());
        assert!(pairs.all(|(a, b)| a.abs_diff(*b) <= 1), "{name}");
    }
}

#[test]
fn each_row_gets_its_own_references() {
    let folder = flow_folder("klein");
    let mut denoiser = DenoiserModel::new(&model(&folder), &engine()).unwrap();
    let context = noise(2, &[1, 3, denoiser.input_width(CONTEXT).unwrap()]);
    let mut predict = |second: Rows| {
        let inputs = Inputs::new()
            .with(LATENTS, noise(1, &[1, 2, 2, 128]))
            .with(TIMESTEP, Rows::new([1], vec![700.0]).unwrap())
            .with(CONTEXT, context.clone())
            .with(&reference_name(0), noise(3, &[1, 1, 2, 128]));
        denoiser.predict(inputs.with(&reference_name(1), second), go_on)
    };
    let both = noise(4, &[2, 3, 1, 128]);
    let alone = Vec::from_iter(both.values().chunks(3 * 128).flat_map(|row| {
        predict(Rows::new([1, 3, 1, 128], row.into()).unwrap()).unwrap().values().to_vec()
    }));
    assert!(largest_difference(predict(both).unwrap().values(), &alone) < 1e-4);
    assert!(largest_difference(&alone[..512], &alone[512..]) > 1e-3);
    for shape in [&[1, 2, 2, 4][..], &[1, 0, 2, 128], &[0, 2, 2, 128], &[128]] {
        assert!(matches!(predict(noise(4, shape)), Err(Error::Input { .. })), "{shape:?}");
    }
}

#[test]
fn what_the_denoiser_cannot_take_is_refused_by_name() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let mut denoiser = DenoiserModel::new(&model(&folder), &engine()).unwrap();
    for (name, shape) in [
        (LATENTS, &[2, 2, 4][..]),
        (LATENTS, &[1, 2, 2, 3]),
        (CONTEXT, &[1, 0, 32]),
        (CONTEXT, &[1, 3, 31]),
        (&reference_name(0), &[1, 2, 2, 4]),
        (&residual_name(13), &[1, 2, 2, 32]),
    ] {
        let error = denoiser.predict(inputs([1, 2, 2], 3).with(name, noise(1, shape)), go_on);
        assert!(matches!(&error, Err(Error::Input { name: own, .. }) if own == name), "{error:?}");
    }
    let cramped = Engine::builder().backend(backend()).max_memory(1).build().unwrap();
    let mut cramped = DenoiserModel::new(&model(&folder), &cramped).unwrap();
    assert!(matches!(cramped.predict(inputs([1, 2, 2], 3), go_on), Err(Error::OverBudget { .. })));
    let other = DenoiserModel::new(&model(&flow_folder("krea")), &engine()).unwrap_err();
    assert!(other.to_string().contains("only in a pipeline"), "{other}");
}

#[test]
fn the_vae_takes_unscaled_latents_and_keeps_to_a_limit_in_strips() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let within = |bytes| {
        let engine = Engine::builder().backend(backend()).max_memory(bytes).build().unwrap();
        VaeModel::new(&model(&folder), &engine).unwrap()
    };
    let (vae, latents) = (within(u64::MAX), noise(1, &[1, 32, 4, 4]));
    let pictures = vae.decode(&latents, go_on).unwrap();
    let scaled = Rows::new(latents.shape(), latents.values().iter().map(|x| x * 0.18215).collect());
    let expected = folder.pipeline().decode(&scaled.unwrap()).unwrap();
    let levels = pictures.values().iter().map(|x| ((x + 1.0) * 127.5).round() as u8);
    assert!(
        levels.zip(expected.iter().flat_map(|one| one.rgb())).all(|(a, b)| a.abs_diff(*b) <= 1)
    );

    let encoded = vae.encode(&pictures, go_on).unwrap();
    assert_eq!(encoded.shape(), latents.shape());
    for is_decode in [true, false] {
        let run = |vae: &VaeModel| {
            let mut launches = 0;
            let count = |event| {
                launches += usize::from(matches!(event, Event::Busy { .. }));
                Continue(())
            };
            let rows =
                if is_decode { vae.decode(&latents, count) } else { vae.encode(&pictures, count) };
            rows.map(|rows| (rows, launches))
        };
        let Err(Error::OverBudget { needed, .. }) = run(&within(1)) else {
            panic!("one byte was enough")
        };
        let (whole, strips) = (run(&vae).unwrap(), run(&within(needed)).unwrap());
        assert!(largest_difference(whole.0.values(), strips.0.values()) < 1e-3);
        assert!(strips.1 > whole.1, "no strips; is_decode is {is_decode}");
    }

    assert!(matches!(vae.encode(&noise(1, &[1, 12, 8, 3]), go_on), Err(Error::Input { .. })));
    assert!(matches!(vae.decode(&latents, |_| Break(())), Err(Error::Cancelled)));
}

#[test]
fn a_down_residual_is_seen_by_the_layers_after_it() {
    let folder = Folder::of(Checkpoint::tiny_sd1());
    let mut denoiser = DenoiserModel::new(&model(&folder), &engine()).unwrap();
    let mut predict = |name: String, residual: Rows| {
        denoiser
            .predict(inputs([2, 2, 2], 3).with(&name, residual), go_on)
            .unwrap()
            .values()
            .to_vec()
    };
    let zeros = Rows::new([1, 1, 1, 96], vec![0.0; 96]).unwrap();
    let plain = predict(residual_name(8), zeros.clone());
    assert!(largest_difference(&predict(down_residual_name(8), zeros), &plain) < 1e-4);
    let [down, skip] = [down_residual_name(8), residual_name(8)]
        .map(|name| predict(name, noise(3, &[1, 1, 1, 96])));
    assert!(largest_difference(&down, &skip) > 1e-3 && largest_difference(&down, &plain) > 1e-3);
}

#[test]
fn a_file_with_only_a_unet_is_a_denoiser_and_other_parts_are_not() {
    let mut checkpoint = Checkpoint::tiny_sd1();
    checkpoint.unet["cross_attention_dim"] = 768.into();
    let folder = Folder::of(checkpoint);
    let open = |part: &str| {
        let file = folder.path(part).join("diffusion_pytorch_model.safetensors");
        DenoiserModel::new(&Model::from_path(file).unwrap(), &engine())
    };
    let given = inputs([1, 2, 2], 3).with(CONTEXT, noise(2, &[1, 3, 768]));
    assert_eq!(open("unet").unwrap().predict(given, go_on).unwrap().shape(), [1, 2, 2, 4]);
    assert!(open("vae").unwrap_err().to_string().contains("is a VAE"));
}
