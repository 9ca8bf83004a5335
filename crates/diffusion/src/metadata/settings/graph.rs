//! Gives a ComfyUI graph the web UI's keys, by following its links back from the saved picture.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value};

use super::fields::{OTHER_NODES, Settings};
use super::list;
use super::nodes::Node;

/// The classes whose whole effect the keys can say, where a node is found in its usual place.
const KNOWN: [&str; 35] = [
    "BasicGuider",
    "BasicScheduler",
    "CFGGuider",
    "CLIPLoader",
    "CLIPLoaderGGUF",
    "CLIPSetLastLayer",
    "CLIPTextEncode",
    "CheckpointLoader",
    "CheckpointLoaderSimple",
    "ConditioningZeroOut",
    "DiffusersLoader",
    "DualCLIPLoader",
    "DualCLIPLoaderGGUF",
    "EmptyFlux2LatentImage",
    "EmptyLatentImage",
    "EmptySD3LatentImage",
    "Flux2Scheduler",
    "FluxGuidance",
    "KSampler",
    "KSamplerAdvanced",
    "KSamplerSelect",
    "LoraLoader",
    "LoraLoaderModelOnly",
    "ModelSamplingAuraFlow",
    "ModelSamplingSD3",
    "PreviewImage",
    "RandomNoise",
    "SamplerCustom",
    "SamplerCustomAdvanced",
    "SaveAnimatedWEBP",
    "SaveImage",
    "UNETLoader",
    "UnetLoaderGGUF",
    "VAEDecode",
    "VAELoader",
];
/// Inputs that have no key, with the values at which they change nothing.
const NEUTRAL: [(&str, &[&str]); 4] = [
    ("add_noise", &["enable", "true"]),
    ("batch_size", &["1"]),
    ("return_with_leftover_noise", &["disable"]),
    ("start_at_step", &["0"]),
];
/// The links of so many are followed in search of a sampler.
const MOST_OUTPUTS: usize = 100;
const MODEL_NAMES: [&str; 3] = ["ckpt_name", "unet_name", "model_path"];

/// `None` if no sampler leads to a picture.
pub(super) fn read(graph: &Map<String, Value>) -> Option<Settings> {
    let nodes = Vec::from_iter(graph.keys().filter_map(|id| Node::new(graph, id)));
    let of_class = |part: &'static str| nodes.iter().filter(move |node| node.class.contains(part));
    let saving = Vec::from_iter(of_class("Save").filter(|node| node.source("images").is_some()));
    let shown = ["PreviewImage", "VAEDecode"].into_iter().flat_map(of_class);
    let samplers = nodes.iter().filter(|node| node.source("latent_image").is_some());
    let mut outputs = saving.iter().copied().chain(shown).chain(samplers).take(MOST_OUTPUTS);
    // A graph may also save a picture that was not sampled, such as a ControlNet's map.
    let (first_pass, ancestors) = outputs.find_map(|output| {
        let ancestors = output.with_ancestors();
        Some((FirstPass::among(*output, &ancestors)?, ancestors))
    })?;

    let found = first_pass.nodes().filter(|node| KNOWN.contains(&node.class));
    let honoured = HashSet::<_>::from_iter(found.map(|node| node.id));
    // The file does not say which of several saved pictures it is.
    let rest = ancestors.iter().chain(saving).filter(|node| !honoured.contains(node.id));
    let rest = BTreeSet::from_iter(rest.map(|node| node.class));
    let rest = Vec::from_iter(rest.into_iter().filter(|class| !class.starts_with("Primitive")));
    let settings = first_pass.settings();
    let settings = settings.with_optional(OTHER_NODES, (!rest.is_empty()).then(|| rest.join(", ")));
    Some(settings.with("Emphasis", "ComfyUI").with("Version", "ComfyUI"))
}

/// The nodes of the pass that starts from noise, by what they give. Each list runs against the links.
struct FirstPass<'a> {
    output: Vec<Node<'a>>,
    /// The sampler, the nodes among which a custom one is split, and its latent.
    sampling: Vec<Node<'a>>,
    model: Vec<Node<'a>>,
    positive: Vec<Node<'a>>,
    negative: Vec<Node<'a>>,
    clip: Vec<Node<'a>>,
    vae: Option<Node<'a>>,
}

fn value(nodes: &[Node<'_>], names: &[&str]) -> Option<String> {
    nodes.iter().find_map(|node| names.iter().find_map(|name| node.value(name)))
}

/// The chain of nodes that starts at the first such input among `nodes`.
fn chain<'a>(nodes: &[Node<'a>], names: &[&str]) -> Vec<Node<'a>> {
    let start = nodes.iter().find_map(|node| names.iter().find_map(|name| node.source(name)));
    start.map_or(Vec::new(), |start| start.chain(names))
}

impl<'a> FirstPass<'a> {
    fn among(output: Node<'a>, ancestors: &[Node<'a>]) -> Option<Self> {
        let samplers =
            ancestors.iter().filter_map(|node| Some((*node, node.source("latent_image")?)));
        let (sampler, latent) =
            samplers.max_by_key(|(_, latent)| latent.class.starts_with("Empty"))?;
        let parts = ["noise", "guider", "sampler", "sigmas"].map(|name| sampler.source(name));
        let sampling =
            Vec::from_iter([Some(sampler)].into_iter().chain(parts).flatten().chain([latent]));
        let prompt =
            |own| chain(&sampling, &[own, "conditioning", "conditioning_to", "conditioning_1"]);
        let has_negative = sampling.iter().any(|node| node.source("negative").is_some());
        let negative = if has_negative { prompt("negative") } else { Vec::new() };
        let positive = prompt("positive");
        let decoder = ancestors.iter().find(|node| node.class.starts_with("VAEDecode")).copied();
        Some(Self {
            output: [output].into_iter().chain(decoder).collect(),
            model: chain(&sampling, &["model"]),
            clip: chain(&positive, &["clip"]),
            vae: decoder.and_then(|decoder| decoder.source("vae")),
            sampling,
            positive,
            negative,
        })
    }

    /// All that the keys stand for.
    fn nodes(&self) -> impl Iterator<Item = &Node<'a>> {
        // Another checkpoint's encoders, and a LoRA of the encoders alone, have no key.
        let clip = self.clip.iter().filter(|node| node.class.contains("CLIP"));
        let vae = self.vae.iter().filter(|node| node.class == "VAELoader");
        let positive = self.positive.iter().filter(|node| node.class != "ConditioningZeroOut");
        let lists = [&self.output, &self.sampling, &self.model, &self.negative];
        lists.into_iter().flatten().chain(positive).chain(clip).chain(vae)
    }

    fn settings(&self) -> Settings {
        let text = |nodes: &[Node<'_>]| value(nodes, &["text", "t5xxl", "text_g", "prompt"]);
        let is_zeros = self.negative.iter().any(|node| node.class == "ConditioningZeroOut");
        let negative = text(&self.negative).filter(|_| !is_zeros);
        let sampling = |name| value(&self.sampling, &[name]);
        let size = sampling("width").zip(sampling("height"));
        let clip_skip = value(&self.clip, &["stop_at_clip_layer"]);
        let encoders = self.clip.last().into_iter().flat_map(|loader| {
            ["clip_name", "clip_name1", "clip_name2"].map(|name| loader.value(name))
        });
        let encoders = Vec::from_iter(encoders.flatten());
        let steps = |name| sampling(name)?.parse::<u64>().ok();
        let last_step = steps("end_at_step").filter(|&last| Some(last) < steps("steps"));
        let settings =
            Settings::new(&text(&self.positive).unwrap_or_default(), negative.as_deref())
                .with_optional("Steps", sampling("steps"))
                .with_optional("Sampler", sampling("sampler_name"))
                .with_optional("Schedule type", sampling("scheduler"))
                .with_optional("Shift", value(&self.model, &["shift"]))
                .with("CFG scale", sampling("cfg").unwrap_or("1".into()))
                .with_optional("Distilled CFG Scale", value(&self.positive, &["guidance"]))
                .with_optional("Seed", value(&self.sampling, &["seed", "noise_seed"]))
                .with_optional("Size", size.map(|(width, height)| format!("{width}x{height}")))
                .with_optional("Model", value(&self.model, &MODEL_NAMES))
                .with_optional("VAE", self.vae.and_then(|vae| vae.value("vae_name")))
                .with_optional(
                    "Text encoders",
                    list::write(encoders.iter().map(|name| (&**name, ""))),
                )
                .with_optional("Clip skip", clip_skip.map(|layer| layer.replace('-', "")))
                .with_optional("Lora weights", self.loras())
                .with_optional(
                    "Denoising strength",
                    sampling("denoise").filter(|share| share != "1"),
                )
                .with_optional("end_at_step", last_step);
        NEUTRAL.iter().fold(settings, |settings, (name, neutral)| {
            settings
                .with_optional(name, sampling(name).filter(|value| !neutral.contains(&&**value)))
        })
    }

    /// In the order in which they are applied.
    fn loras(&self) -> Option<String> {
        let on_clip = HashSet::<_>::from_iter(self.clip.iter().map(|node| node.id));
        let lora = |node: &Node<'_>| {
            let denoiser = node.value("strength_model")?;
            let text = node.value("strength_clip").filter(|_| on_clip.contains(node.id));
            let scales = match text.unwrap_or("0".into()) {
                text if text == denoiser => denoiser,
                text => format!("{text}:{denoiser}"),
            };
            // ComfyUI does not open such a file.
            Some((node.value("lora_name")?, scales)).filter(|(_, scales)| scales != "0")
        };
        let loras = Vec::from_iter(self.model.iter().rev().filter_map(lora));
        list::write(loras.iter().map(|(name, scales)| (&**name, scales)))
    }
}
