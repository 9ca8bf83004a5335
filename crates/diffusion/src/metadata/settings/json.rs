//! Settings as JSON, which Fooocus, SwarmUI and their kin write.

use serde_json::{Map, Value};

use super::fields::{Settings, UNREAD_JSON};
use super::nodes::text_of;
use super::{graph, list};

/// Each of the web UI's keys, and what JSON calls it, in lower case and without underscores.
const KEYS: [(&str, &[&str]); 13] = [
    ("Steps", &["steps", "numinferencesteps"]),
    ("Sampler", &["sampler", "samplername"]),
    ("Schedule type", &["scheduler"]),
    ("CFG scale", &["guidancescale", "cfgscale", "cfg"]),
    ("Distilled CFG Scale", &["fluxguidancescale"]),
    ("Seed", &["seed"]),
    ("Model hash", &["basemodelhash"]),
    ("Model", &["basemodel", "basemodelname", "model"]),
    ("VAE", &["vae"]),
    ("Clip skip", &["clipskip", "clipstopatlayer"]),
    ("Shift", &["sigmashift"]),
    ("Denoising strength", &["initimagecreativity"]),
    ("User", &["createdby"]),
];
/// These shape no picture, or are contained in others.
const INFORMATIVE: [&str; 10] = [
    "aspectratio",
    "automaticvae",
    "date",
    "generationtime",
    "images",
    "metadatascheme",
    "performance",
    "promptexpansion",
    "refinerswitch",
    "styles",
];

/// `None` unless the whole text is a JSON object.
pub(super) fn read(text: &str) -> Option<Settings> {
    let text = Some(text.trim()).filter(|text| text.starts_with('{'))?;
    // Python writes NaN, which JSON lacks. ComfyUI marks with it the nodes that always run.
    let without_nan =
        |_| serde_json::from_str(&text.replace("[NaN]", "[0]").replace(": NaN", ": 0"));
    let whole: Map<String, Value> = serde_json::from_str(text).or_else(without_nan).ok()?;
    let inner = ["sui_image_params", "prompt"].iter().find_map(|key| whole.get(*key)?.as_object());
    let object = inner.unwrap_or(&whole);
    let is_graph = object.values().any(|node| node.get("class_type").is_some());
    let settings = if is_graph { graph::read(object) } else { Entries::new(object).settings() };
    Some(settings.unwrap_or_else(|| unread(text)))
}

/// For text that is no JSON object, if it starts as JSON does.
pub(super) fn damaged(text: &str) -> Option<Settings> {
    let inside = text.trim_start().trim_start_matches('[').trim_start().strip_prefix('{')?;
    inside.trim_start().starts_with('"').then(|| unread(text))
}

fn unread(text: &str) -> Settings {
    Settings::new("", None).with(UNREAD_JSON, text.trim())
}

/// Those that have not been taken yet, each with its plain name and its own.
struct Entries<'a>(Vec<(String, &'a str, &'a Value)>);

impl<'a> Entries<'a> {
    fn new(object: &'a Map<String, Value>) -> Self {
        let plain = |key: &str| key.to_lowercase().replace(['_', ' '], "");
        Self(object.iter().map(|(key, value)| (plain(key), key.as_str(), value)).collect())
    }

    /// The value of the first of these names. The others are taken too.
    fn take(&mut self, names: &[&str]) -> Option<&'a Value> {
        let value = |name: &&str| self.0.iter().find(|entry| entry.0 == *name).map(|entry| entry.2);
        let found = names.iter().find_map(value);
        self.0.retain(|entry| !names.contains(&entry.0.as_str()));
        found
    }

    fn text(&mut self, names: &[&str]) -> Option<String> {
        match self.take(names)? {
            Value::Array(parts) => {
                Some(Vec::from_iter(parts.iter().filter_map(text_of)).join(", "))
            }
            value => text_of(value),
        }
    }

    /// `None` if they have no prompt.
    fn settings(mut self) -> Option<Settings> {
        // Fooocus's full prompts have its styles in them.
        let prompt = self.text(&["fullprompt", "prompt", "positiveprompt"])?;
        let negative = self.text(&["fullnegativeprompt", "negativeprompt", "negative"]);
        let mut settings = Settings::new(&prompt, negative.as_deref());
        for (key, names) in KEYS {
            let value = self.text(names);
            // SwarmUI counts CLIP's layers from the end, as ComfyUI does.
            let unsigned =
                |value: String| if key == "Clip skip" { value.replace('-', "") } else { value };
            settings = settings.with_optional(key, value.map(unsigned));
        }
        let swarm = self.text(&["swarmversion"]).map(|version| format!("SwarmUI {version}"));
        let version = self.text(&["software", "version"]);
        settings = settings.with_optional("Size", self.size());
        settings = settings.with_optional("Lora weights", self.loras());
        self.take(&INFORMATIVE);
        for (name, key, value) in self.0 {
            let value = text_of(value).unwrap_or_else(|| value.to_string());
            if !name.starts_with("loracombined") && !["None", "null", "[]", ""].contains(&&*value) {
                settings = settings.with(key, value);
            }
        }
        Some(settings.with_optional("Version", swarm.or(version)))
    }

    fn size(&mut self) -> Option<String> {
        let pair = self.text(&["resolution"]);
        let sides = self.text(&["width"]).zip(self.text(&["height"]));
        let pair = pair.map(|pair| pair.replace(['(', ')', ' '], "").replace(',', "x"));
        sides.map(|(width, height)| format!("{width}x{height}")).or(pair)
    }

    /// Fooocus lists each with its scale. SwarmUI has the scales in a second list.
    fn loras(&mut self) -> Option<String> {
        let loras = self.0.iter().find(|entry| entry.0 == "loras")?.2.as_array()?;
        let scales = self.take(&["loraweights"]);
        let lora = |(i, lora): (usize, &'a Value)| {
            let scale = lora.get(1).or_else(|| scales?.get(i)).and_then(text_of);
            Some((lora.get(0).unwrap_or(lora).as_str()?, scale.unwrap_or("1".into())))
        };
        let loras = loras.iter().enumerate().map(lora).collect::<Option<Vec<_>>>()?;
        self.take(&["loras"]);
        list::write(loras.into_iter())
    }
}
