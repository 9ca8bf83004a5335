//! A picture's prompts and its `Key: value` pairs.

use std::fmt::Display;

use super::list;

/// Holds the nodes of a ComfyUI graph that no other key stands for.
pub(crate) const OTHER_NODES: &str = "Other nodes";
/// Holds JSON in which no settings were found.
pub(crate) const UNREAD_JSON: &str = "Unread JSON";
/// Holds our own quick hash of the model, since `Model hash` is for the SHA-256 that sites look up.
pub(crate) const MODEL_FINGERPRINT: &str = "Model fingerprint";

/// The prompts and the `Key: value` pairs that a picture carries. `Display` writes them as text.
///
/// ```
/// let text = "a fox\nNegative prompt: blurry\nSteps: 20, Seed: 1, Size: 512x768";
/// let settings = inkwash_diffusion::Settings::parse(text);
/// assert_eq!((settings.prompt(), settings.get("Seed")), ("a fox", Some("1")));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub(super) prompt: String,
    pub(super) negative_prompt: Option<String>,
    pub(super) pairs: Vec<(String, String)>,
}

/// What made a picture. The same key may mean something else to each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Program {
    Inkwash,
    /// AUTOMATIC1111's, and any program that does not say what it is.
    WebUi,
    /// The web UI's fork.
    Forge,
    /// Also Fooocus and SwarmUI, which are built on it.
    ComfyUi,
}

impl Settings {
    pub(crate) fn new(prompt: &str, negative_prompt: Option<&str>) -> Self {
        let negative_prompt = negative_prompt.map(str::to_owned);
        Self { prompt: prompt.into(), negative_prompt, pairs: Vec::new() }
    }

    /// With no prompts.
    pub(crate) fn of_pairs(pairs: &[(String, String)]) -> Self {
        Self { pairs: pairs.to_vec(), ..Self::new("", None) }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Display) -> Self {
        self.pairs.push((key.into(), value.to_string()));
        self
    }

    pub(crate) fn with_optional(self, key: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |settings, value| settings.with(key, value))
    }

    /// The prompt, with its syntax. In our pictures it ends with a tag for each LoRA.
    pub fn prompt(&self) -> &str {
        &self.prompt
    }

    /// The negative prompt. To SDXL an empty one is not the same as none.
    pub fn negative_prompt(&self) -> Option<&str> {
        self.negative_prompt.as_deref()
    }

    /// The value of a key such as `Steps`, without quotes. Of two, the later one counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.pairs.iter().rfind(|pair| pair.0 == key).map(|pair| pair.1.as_str())
    }

    /// Every key with its value, in the order of the text.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub(crate) fn program(&self) -> Program {
        let version = self.get("Version").unwrap_or_default();
        let is_forges = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        if version.starts_with("inkwash ") {
            Program::Inkwash
        } else if ["ComfyUI", "Fooocus", "SwarmUI"].iter().any(|name| version.contains(name)) {
            Program::ComfyUi
        } else if version.strip_prefix('f').is_some_and(is_forges)
            || ["classic", "neo"].iter().any(|name| version.starts_with(name))
        {
            Program::Forge
        } else {
            Program::WebUi
        }
    }

    /// Whether inkwash made the picture.
    pub(crate) fn is_ours(&self) -> bool {
        self.program() == Program::Inkwash
    }

    /// Whether it is ours and in the first format, which has our own hash under `Model hash`, and no
    /// tags for the LoRAs.
    pub(crate) fn is_early(&self) -> bool {
        self.is_ours() && self.get(MODEL_FINGERPRINT).is_none()
    }

    /// Our own hash of the model.
    pub(crate) fn model_fingerprint(&self) -> Option<&str> {
        let key = if self.is_early() { "Model hash" } else { MODEL_FINGERPRINT };
        self.get(key).filter(|_| self.is_ours())
    }

    /// The major and minor version of the web UI, if it says.
    pub(crate) fn web_ui_version(&self) -> Option<[u32; 2]> {
        let version = self.get("Version")?.trim_start_matches('v');
        let mut numbers = version.split(['.', '-']).map(|number| number.parse().ok());
        Some([numbers.next()??, numbers.next()??])
    }

    /// Whether these say how a picture was sampled, as a prompt with a few colons does not.
    pub(super) fn is_whole(&self) -> bool {
        let others = ["Sampler", "CFG scale", "Seed", "Size"];
        self.get("Steps").is_some_and(|steps| steps.parse::<usize>().is_ok())
            && others.iter().filter(|key| self.get(key).is_some()).count() >= 2
    }

    /// Ends the prompt with a tag for each of the `Lora weights`, which only tags give to the web UI.
    pub(crate) fn with_lora_tags(mut self) -> Self {
        let tags = self.lora_tags();
        self.prompt += if self.prompt.is_empty() { tags.trim_start() } else { &tags };
        self
    }

    /// Undoes [`with_lora_tags`](Self::with_lora_tags). `None` if somebody has edited those tags.
    pub(crate) fn prompt_as_given(&self) -> Option<&str> {
        let has_tags = self.is_ours() && !self.is_early();
        let tags = if has_tags { self.lora_tags() } else { String::new() };
        let alone = (self.prompt == tags.trim_start()).then_some("");
        alone.or(self.prompt.strip_suffix(&tags))
    }

    fn lora_tags(&self) -> String {
        let loras = self.get("Lora weights").and_then(list::parse::<String>).unwrap_or_default();
        let loras = loras.iter().filter(|(name, _)| fits_a_tag(name));
        loras.map(|(name, scale)| format!(" <lora:{name}:{scale}>")).collect()
    }
}

pub(crate) fn fits_a_tag(name: &str) -> bool {
    !name.contains(|c: char| "<:>".contains(c) || c.is_control())
}
