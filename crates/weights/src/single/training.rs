//! What a single file was trained to predict, from wherever that is stated.

use std::path::Path;

use inkwash_ops::Parameter;

use crate::stable_diffusion::Family;
use crate::{Config, Tensors, excerpt};

const EPSILON: &str = "epsilon";
const V: &str = "v_prediction";
/// Stability's name for it, and the one that earlier trainers wrote.
const METADATA_KEYS: [&str; 2] = ["modelspec.prediction_type", "modelspec.predict_key"];
/// SD 2.x files have no marker, but this bias has a far larger standard deviation in the models
/// that were trained for v-prediction.
const V_PREDICTION_BIAS: &str = "up_blocks.3.attentions.2.transformer_blocks.0.norm1.bias";
const V_DEVIATION: f64 = 0.09;

#[derive(Debug, Default)]
pub(crate) struct Training {
    /// As a scheduler's config has it.
    pub(super) prediction: String,
    pub(super) zero_terminal_snr: bool,
    /// Where the prediction comes from, unless it is the family's usual one.
    pub(crate) note: Option<String>,
    pub(crate) is_guessed: bool,
}

/// What an LDM config says.
#[derive(Default)]
struct Yaml {
    prediction: Option<String>,
    /// Such a config means epsilon unless it says otherwise.
    describes_unet: bool,
}

impl Training {
    pub(super) fn of(file: &Tensors, unet: &Tensors, family: Family) -> Self {
        let [is_marked, zero_terminal_snr] = ["v_pred", "ztsnr"].map(|m| file.shape(m).is_some());
        let path = ["yaml", "yml"].map(|ending| file.path().with_extension(ending));
        let path = path.into_iter().find(|path| path.is_file());
        let name = path.as_deref().and_then(Path::file_name).unwrap_or_default();
        let by_yaml = format!("{} marks the file", excerpt(&name.to_string_lossy()));
        let (yaml, fault) = match path.as_deref().map(Yaml::read).transpose() {
            Ok(yaml) => (yaml.unwrap_or_default(), None),
            Err(fault) => (Yaml::default(), Some(fault)),
        };
        let in_metadata = METADATA_KEYS.iter().find_map(|key| file.metadata(key));
        let in_metadata = in_metadata.map(str::trim).filter(|text| !text.is_empty());
        // Merging copies stale metadata, so that comes after what someone has added on purpose.
        let stated = (is_marked.then(|| (V.into(), "the file is marked")))
            .or(yaml.prediction.map(|prediction| (prediction, &*by_yaml)))
            .or(in_metadata.map(|text| (prediction_type(text), "its metadata marks the file")))
            .or(yaml.describes_unet.then(|| (EPSILON.into(), &*by_yaml)));

        let snr = if zero_terminal_snr { " with zero terminal SNR" } else { "" };
        let said = |prediction: &str| excerpt(prediction.trim_end_matches("_prediction")) + snr;
        let is_guessed = stated.is_none() && (family == Family::Sd2 || fault.is_some());
        let (prediction, note) = match stated {
            None if is_guessed => {
                let guess = if family == Family::Sd2 && seems_v(unet) { V } else { EPSILON };
                let note = match fault {
                    Some(fault) => format!("{fault}; the model is taken to predict"),
                    None => {
                        "an SD 2.x file does not say what it predicts; its weights suggest".into()
                    }
                };
                (guess.into(), Some(format!("{note} {}", said(guess))))
            }
            stated => {
                let (prediction, by) = stated.unwrap_or((EPSILON.into(), "the file is marked"));
                let note = (prediction != EPSILON || zero_terminal_snr)
                    .then(|| format!("{by} as predicting {}", said(&prediction)));
                (prediction, note)
            }
        };
        Self { prediction, zero_terminal_snr, note, is_guessed }
    }

    pub(super) fn predicts_v(&self) -> bool {
        self.prediction == V
    }
}

impl Yaml {
    /// It looks only for a few keys and the word after each, so a file that was indented by hand reads
    /// too. An error is the cause.
    fn read(path: &Path) -> Result<Self, String> {
        let file = Config::read(path).map_err(|why| why.to_string())?;
        if file.text().trim().is_empty() {
            return Err(format!("{} is empty", path.display()));
        }
        let lines = file.text().split(['\n', '\r']).filter_map(|line| line.split('#').next());
        let text = Vec::from_iter(lines).join(" ").replace(['"', '\''], "").replace(':', " : ");
        let words = text.split(|c: char| c.is_whitespace() || "{},".contains(c));
        let mut yaml = Self::default();
        for entry in Vec::from_iter(words.filter(|word| !word.is_empty())).windows(3) {
            match *entry {
                ["parameterization", ":", name] => yaml.prediction = Some(prediction_type(name)),
                // SDXL's configs name a class instead.
                ["target", ":", class] if class.contains(".VScaling") => {
                    yaml.prediction = Some(V.into());
                }
                ["unet_config" | "network_config", ":", _] => yaml.describes_unet = true,
                _ => {}
            }
        }
        Ok(yaml)
    }
}

/// A name that is not known stays, so that it is refused as a folder's would be.
fn prediction_type(name: &str) -> String {
    match name.to_lowercase().replace('-', "_").as_str() {
        "v" | "vpred" | "v_pred" | V => V.into(),
        "eps" | EPSILON => EPSILON.into(),
        _ => name.into(),
    }
}

fn seems_v(unet: &Tensors) -> bool {
    let is_spread = |bias: Parameter<'_>| deviation(&bias.to_f32()) > V_DEVIATION;
    unet.axis("conv_in.weight", 1) == Some(4) && unet.read(V_PREDICTION_BIAS).is_ok_and(is_spread)
}

fn deviation(values: &[f32]) -> f64 {
    let mean = |term: &dyn Fn(f64) -> f64| {
        values.iter().map(|&value| term(value.into())).sum::<f64>() / values.len() as f64
    };
    let centre = mean(&|value| value);
    mean(&|value| (value - centre).powi(2)).sqrt()
}
