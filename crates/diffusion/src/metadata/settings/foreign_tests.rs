//! Settings as other programs write them, and as people copy them.

use serde_json::{Value, json};

use super::*;

const CLEAN: &str = "a fox, (snow:1.2)\nNegative prompt: dull\n\
    Steps: 20, Sampler: DPM++ 2M, CFG scale: 7, Seed: 1, Size: 512x768";

#[test]
fn copied_text_gives_the_clean_settings() {
    for text in [
        format!("\u{feff}{}\r\n\r\n", CLEAN.replace('\n', "\r\n")),
        format!("\"{CLEAN}\""),
        format!("```\n{CLEAN}\n```"),
        CLEAN.replace('\n', " "),
        CLEAN.replace('\n', ""),
        CLEAN.replace('\n', "\n\n  "),
        CLEAN.replace("CFG scale", "CFG\u{a0}scale"),
        CLEAN.replace("DPM++ ", "DPM++\n").replace(" Seed", "\nSeed"),
        CLEAN.replace(", S", "\nS").replace(", C", "\nC"),
    ] {
        assert_eq!(Settings::of_copied(&text).to_string(), CLEAN, "{text:?}");
    }
    let quoting = format!("\"Hi\", says {CLEAN}, Lora hashes: \"a: 1\"");
    assert_eq!(Settings::of_copied(&quoting).to_string(), quoting);
    for prompt in ["Style: ink, Mood: calm, Light: low", "A poster. Steps: 1 mix, 2 bake", "{a|b}"]
    {
        assert!(!Settings::of_copied(prompt).is_whole(), "{prompt}");
    }
}

#[test]
fn json_is_read_and_is_never_a_prompt() {
    let fooocus = json!({
        "prompt": "a fox", "full_prompt": ["ink of a fox", "sharp"], "full_negative_prompt": ["dull"],
        "steps": 30, "sampler": "dpmpp_2m", "scheduler": "karras", "guidance_scale": 4.0, "seed": "5",
        "resolution": "(64, 96)", "base_model": "m", "loras": [["ink", 0.5, "0a"]], "sharpness": 2,
        "lora_combined_1": "ink : 0.5", "refiner_model": "None", "styles": "[]", "version": "Fooocus v2",
    });
    let swarm = json!({"sui_image_params": {
        "prompt": "a fox", "steps": 3, "cfgscale": 7.5, "width": 64, "height": 96, "model": "xl/m",
        "loras": ["ink"], "loraweights": ["0.5"], "swarm_version": "0.9",
    }});
    for (json, expected) in [
        (
            fooocus,
            "ink of a fox, sharp\nNegative prompt: dull\nSteps: 30, Sampler: dpmpp_2m, Schedule type: \
             karras, CFG scale: 4, Seed: 5, Model: m, Size: 64x96, Lora weights: \"ink: 0.5\", \
             sharpness: 2, Version: Fooocus v2",
        ),
        (
            swarm,
            "a fox\nSteps: 3, CFG scale: 7.5, Model: xl/m, Size: 64x96, Lora weights: \"ink: 0.5\", \
             Version: SwarmUI 0.9",
        ),
    ] {
        assert_eq!(Settings::parse(&format!("{json:#}")).to_string(), expected);
    }
    for text in [r#"{"a": "b, c: d, e: f, g: h"}"#, r#"{"prompt": "cut sh"#, r#"[{"a": 1}]"#] {
        let settings = Settings::of_copied(text);
        assert_eq!((settings.prompt(), settings.get(UNREAD_JSON)), ("", Some(text)));
    }
}

/// Each node is its id, its class and its inputs.
fn graph(nodes: Value) -> Value {
    let node = |node: &Value| {
        (node[0].as_str().unwrap().to_owned(), json!({"class_type": node[1], "inputs": node[2]}))
    };
    nodes.as_array().unwrap().iter().map(node).collect()
}

fn plain_graph() -> Value {
    graph(json!([
        ["1", "CLIPTextEncode", {"text": "unused", "clip": ["m", 1]}],
        ["m", "CheckpointLoaderSimple", {"ckpt_name": "sd\\m.safetensors"}],
        ["l", "LoraLoader", {
            "lora_name": "ink.pt", "strength_model": 1.0, "strength_clip": 0.5,
            "model": ["m", 0], "clip": ["m", 1],
        }],
        ["c", "CLIPSetLastLayer", {"stop_at_clip_layer": -2, "clip": ["l", 1]}],
        ["n", "CLIPTextEncode", {"text": "dull", "clip": ["c", 0]}],
        ["t", "PrimitiveString", {"value": "a fox"}],
        ["p", "CLIPTextEncode", {"text": ["t", 0], "clip": ["c", 0]}],
        ["e", "EmptyLatentImage", {"width": 64, "height": 96, "batch_size": 1}],
        ["k", "KSampler", {
            "seed": u64::MAX, "steps": 3, "cfg": 5.0, "sampler_name": "euler", "scheduler": "simple",
            "denoise": 1.0, "model": ["l", 0], "positive": ["p", 0], "negative": ["n", 0],
            "latent_image": ["e", 0],
        }],
        ["v", "VAELoader", {"vae_name": "ft.pt"}],
        ["d", "VAEDecode", {"samples": ["k", 0], "vae": ["v", 0]}],
        ["s", "SaveImage", {"images": ["d", 0]}],
    ]))
}

#[test]
fn a_graph_is_read_by_its_links() {
    let expected = "a fox\nNegative prompt: dull\nSteps: 3, Sampler: euler, Schedule type: simple, \
        CFG scale: 5, Seed: 18446744073709551615, Size: 64x96, Model: sd\\m.safetensors, VAE: ft.pt, \
        Clip skip: 2, Lora weights: \"ink.pt: 0.5:1\", Emphasis: ComfyUI, Version: ComfyUI";
    let with_nan =
        plain_graph().to_string().replacen("\"inputs\"", "\"is_changed\":[NaN],\"inputs\"", 1);
    assert_eq!(Settings::parse(&with_nan).to_string(), expected);

    let split = graph(json!([
        ["u", "UNETLoader", {"unet_name": "flux.sft"}],
        ["c", "DualCLIPLoader", {"clip_name1": "t5.sft", "clip_name2": "l.sft"}],
        ["p", "CLIPTextEncode", {"text": "a fox", "clip": ["c", 0]}],
        ["f", "FluxGuidance", {"guidance": 3.5, "conditioning": ["p", 0]}],
        ["g", "BasicGuider", {"model": ["u", 0], "conditioning": ["f", 0]}],
        ["r", "RandomNoise", {"noise_seed": 7}],
        ["a", "KSamplerSelect", {"sampler_name": "euler"}],
        ["b", "BasicScheduler", {"scheduler": "beta", "steps": 4, "denoise": 1, "model": ["u", 0]}],
        ["e", "EmptySD3LatentImage", {"width": 64, "height": 96, "batch_size": 2}],
        ["k", "SamplerCustomAdvanced", {
            "noise": ["r", 0], "guider": ["g", 0], "sampler": ["a", 0], "sigmas": ["b", 0],
            "latent_image": ["e", 0],
        }],
    ]));
    let expected = "a fox\nSteps: 4, Sampler: euler, Schedule type: beta, CFG scale: 1, Distilled CFG \
        Scale: 3.5, Seed: 7, Size: 64x96, Model: flux.sft, Text encoders: \"t5.sft: , l.sft: \", \
        batch_size: 2, Emphasis: ComfyUI, Version: ComfyUI";
    assert_eq!(Settings::parse(&split.to_string()).to_string(), expected);
}

#[test]
fn a_graphs_other_nodes_are_named_and_its_circles_end() {
    let mut all = plain_graph();
    let more = graph(json!([
        ["free", "FreeU", {"model": ["free", 0]}],
        ["up", "LatentUpscale", {"samples": ["k", 0]}],
        ["k2", "KSampler", {"steps": 9, "latent_image": ["up", 0], "model": ["free", 0]}],
        ["net", "ControlNetApplyAdvanced", {"positive": ["p", 0], "negative": ["n", 0]}],
    ]));
    all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    all["d"]["inputs"]["samples"][0] = "k2".into();
    all["k"]["inputs"]["positive"] = json!(["net", 0]);
    all["k"]["inputs"]["negative"] = json!(["net", 1]);
    all["m"]["inputs"]["model"] = json!(["l", 0]);
    let settings = Settings::parse(&all.to_string());
    let found = (settings.prompt(), settings.negative_prompt(), settings.get("Steps"));
    assert_eq!(found, ("a fox", Some("dull"), Some("3")));
    let others = "ControlNetApplyAdvanced, FreeU, KSampler, LatentUpscale";
    assert_eq!(settings.get(OTHER_NODES), Some(others));
}

/// A JPEG whose EXIF has this one field, in Intel's byte order.
fn jpeg_with(tag: ::exif::Tag, value: ::exif::Value) -> Vec<u8> {
    let field = ::exif::Field { tag, ifd_num: ::exif::In::PRIMARY, value };
    let (mut writer, mut data) = (::exif::experimental::Writer::new(), Cursor::new(Vec::new()));
    writer.push_field(&field);
    writer.write(&mut data, true).unwrap();
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 90);
    encoder.add_exif_metadata(data.get_ref()).unwrap();
    encoder.encode(&[0], 1, 1, jpeg_encoder::ColorType::Luma).unwrap();
    file
}

#[test]
fn exif_is_read_as_each_program_writes_it() {
    use ::exif::Value::{Ascii, Undefined};
    use ::exif::{Context, Tag};
    let text = format!("雪 {CLEAN}");
    let coded = |code: &[u8], text: Vec<u8>| Undefined([code, &text].concat(), 0);
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for (tag, value) in [
        (Tag::UserComment, coded(b"UNICODE\0", utf16(u16::to_be_bytes))),
        (Tag::UserComment, coded(b"UNICODE\0", utf16(u16::to_le_bytes))),
        (Tag::UserComment, coded(b"ASCII\0\0\0", text.clone().into())),
        (Tag::UserComment, coded(&[0; 8], text.clone().into())),
        (Tag(Context::Tiff, 0x9286), Ascii(vec![text.clone().into()])),
    ] {
        let settings = Settings::from_png_bytes(&jpeg_with(tag, value)).unwrap();
        assert_eq!(settings.unwrap().to_string(), text);
    }
    let graph = Ascii(vec![format!("prompt:{}", plain_graph()).into()]);
    let settings = Settings::from_png_bytes(&jpeg_with(Tag::Model, graph)).unwrap();
    assert_eq!(settings.unwrap().prompt(), "a fox");
    let holiday = jpeg_with(Tag::UserComment, coded(b"ASCII\0\0\0", "at the sea".into()));
    assert_eq!(Settings::from_png_bytes(&holiday).unwrap(), None);
}
