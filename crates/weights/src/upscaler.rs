//! Recognises upscalers, and reads their sizes from their tensors.

use std::collections::BTreeSet;
use std::fmt;

use crate::contents::Contents;
use crate::{Kind, Tensors, excerpt};

/// The tables in which trainers keep a network, best first: the averaged weights are the published ones.
const WRAPPERS: [&str; 7] =
    ["params_ema.", "params-ema.", "params.", "model_state_dict.", "model.", "net.", ""];
/// What parallel training puts before every name.
const MODULES: [&str; 3] = ["module.", "netG.", ""];

/// The layers that are not numbered as in Real-ESRGAN, as BSRGAN and as Real-ESRGAN name them.
const RENAMED: [(&str, &str); 5] = [
    ("RRDB_trunk.", "body."),
    (".RDB", ".rdb"),
    ("trunk_conv.", "conv_body."),
    ("upconv", "conv_up"),
    ("HRconv.", "conv_hr."),
];

/// A word in the tensor names of each upscaler that is not run. Later ones' words occur in earlier ones.
const OTHER_UPSCALERS: [(&str, &str); 16] = [
    ("RDB1.conv1x1.", "ESRGAN+"),
    ("f_HR_conv1.", "SPSR"),
    ("layers.0.residual_group.td", "ATD"),
    ("residual_group.blocks.0.conv_block.cab.", "HAT"),
    ("residual_group.blocks.0.attn.logit_scale", "Swin2SR"),
    ("residual_group.blocks.0.", "SwinIR"),
    ("layers.0.blocks.0.ffn.sg.", "DAT"),
    ("before_RG.", "RGT"),
    ("layers.0.swin1.", "DRCT"),
    ("stripe_attn.attn_transform1.", "GRL"),
    ("block_1.c1_r.", "SPAN"),
    ("residual_layer.0.residual_layer.0.", "OmniSR"),
    ("feats.1.lk.", "PLKSR"),
    ("feats.0.safm.", "SAFMN"),
    ("unet1.conv1_down.", "Real-CUGAN"),
    ("body.0.body.0.body.3.conv_du.", "RCAN"),
];

/// The largest factor of any published file.
const MOST_SCALE: usize = 16;

/// The network of an upscaler for RGB pictures. All of its convolutions are 3×3.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum UpscalerNetwork {
    /// ESRGAN's residual-in-residual dense blocks.
    #[non_exhaustive]
    Rrdb {
        /// The channels between blocks.
        width: usize,
        /// The channels that each layer of a dense block adds.
        growth: usize,
        /// How many there are.
        blocks: usize,
        /// The side of the squares of pixels that are first folded into channels: 1, 2 or 4.
        unshuffle: usize,
        /// How often the size is doubled at the end.
        doublings: usize,
    },
    /// Real-ESRGAN's compact net: convolutions with PReLU, and a pixel shuffle.
    #[non_exhaustive]
    Compact {
        /// The channels between layers.
        width: usize,
        /// How many convolutions there are.
        layers: usize,
        /// The pixel shuffle's factor.
        scale: usize,
    },
}

impl UpscalerNetwork {
    /// How many times longer it makes each side.
    pub fn scale(self) -> usize {
        match self {
            Self::Rrdb { unshuffle, doublings, .. } => (1 << doublings) / unshuffle,
            Self::Compact { scale, .. } => scale,
        }
    }

    /// The name of each tensor that it has a place for.
    fn names(self) -> BTreeSet<String> {
        let (convolutions, slopes): (Vec<String>, Vec<String>) = match self {
            Self::Rrdb { blocks, doublings, .. } => {
                let dense = (0..15 * blocks)
                    .map(|i| format!("body.{}.rdb{}.conv{}", i / 15, i / 5 % 3 + 1, i % 5 + 1));
                let ends = ["conv_first", "conv_body", "conv_hr", "conv_last"].map(String::from);
                let doubling = (1..=doublings).map(|i| format!("conv_up{i}"));
                (dense.chain(ends).chain(doubling).collect(), Vec::new())
            }
            Self::Compact { layers, .. } => (
                (0..layers).map(|i| format!("body.{}", 2 * i)).collect(),
                (1..layers).map(|i| format!("body.{}.weight", 2 * i - 1)).collect(),
            ),
        };
        let pair = |layer: String| [format!("{layer}.weight"), format!("{layer}.bias")];
        convolutions.into_iter().flat_map(pair).chain(slopes).collect()
    }
}

impl fmt::Display for UpscalerNetwork {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = self.scale();
        match self {
            Self::Rrdb { width, blocks, .. } => {
                write!(f, "ESRGAN, {scale}×, {blocks} blocks of {width} channels")
            }
            Self::Compact { width, layers, .. } => {
                write!(f, "Real-ESRGAN Compact, {scale}×, {layers} layers of {width} channels")
            }
        }
    }
}

/// What `file` is, if it is any kind of upscaler.
pub(crate) fn recognise(file: &Tensors) -> Option<Contents> {
    let other = OTHER_UPSCALERS.iter().find(|(word, _)| file.names().any(|n| n.contains(word)));
    let unusable = |noun: String| Contents::new(Kind::Other, None).with_noun(noun);
    if let Some((_, name)) = other {
        return Some(unusable(format!("a network of the {name} architecture")));
    }
    Some(read(file)?.map_or_else(unusable, |_| Contents::new(Kind::Upscaler, None)))
}

/// The network, and its tensors under Real-ESRGAN's names. An error is a noun for a file that only
/// resembles one.
pub(crate) fn read(file: &Tensors) -> Option<Result<(UpscalerNetwork, Tensors), String>> {
    let mut prefixes = WRAPPERS.iter().flat_map(|table| MODULES.map(|m| format!("{table}{m}")));
    prefixes.find_map(|prefix| {
        let has = |name: &str| file.has_prefix(&format!("{prefix}{name}"));
        let renamed = |rename: &dyn Fn(&str) -> String| {
            file.view(file.under(&prefix).map(|(name, entry)| (rename(name), entry.clone())))
        };
        let (tensors, network): (_, fn(&Tensors) -> _) = if has("model.1.sub.0.RDB1.") {
            let counts = ["model.", "model.1.sub."];
            let counts = counts.map(|list| file.count_numbered(&format!("{prefix}{list}")));
            (renamed(&|name| from_numbered(name, counts).unwrap_or(name.into())), rrdb)
        } else if has("RRDB_trunk.0.RDB1.") || has("body.0.rdb1.") {
            let rename = |name: String, &(old, new): &(&str, &str)| name.replacen(old, new, 1);
            (renamed(&|name| RENAMED.iter().fold(name.into(), rename)), rrdb)
        } else if has("body.0.weight") && has("body.1.weight") && has("body.2.weight") {
            (renamed(&|name| name.into()), compact)
        } else {
            return None;
        };
        Some(network(&tensors).and_then(|network| whole(network, tensors)))
    })
}

/// Real-ESRGAN's name for a tensor of the first ESRGAN, which is one list with another inside it.
fn from_numbered(name: &str, [outer, inner]: [usize; 2]) -> Option<String> {
    let (layer, role) = name.strip_prefix("model.")?.rsplit_once('.')?;
    let layer = match layer.split('.').collect::<Vec<_>>()[..] {
        ["0"] => "conv_first".into(),
        ["1", "sub", last] if last.parse() == Ok(inner - 1) => "conv_body".into(),
        ["1", "sub", block, dense, conv, "0"] => {
            format!("body.{block}.{}.{conv}", dense.to_lowercase())
        }
        [index] => match index.parse::<usize>().ok()? {
            index if index == outer - 1 => "conv_last".into(),
            index if Some(index) == outer.checked_sub(3) => "conv_hr".into(),
            index if index.is_multiple_of(3) => format!("conv_up{}", index / 3),
            _ => return None,
        },
        _ => return None,
    };
    Some(format!("{layer}.{role}"))
}

fn rrdb(tensors: &Tensors) -> Result<UpscalerNetwork, String> {
    let [width, inputs] = channels(tensors, "conv_first")?;
    let [outputs, _] = channels(tensors, "conv_last")?;
    let [growth, _] = channels(tensors, "body.0.rdb1.conv1")?;
    let is_there = |i: &u32| tensors.has_prefix(&format!("conv_up{i}."));
    let doublings = (1..=MOST_SCALE.ilog2()).take_while(is_there).count();
    let unshuffle = [1, 2, 4].into_iter().find(|side| inputs == 3 * side * side);
    let unshuffle = unshuffle.filter(|&side| outputs == 3 && side <= 1 << doublings);
    let unshuffle = unshuffle.ok_or_else(|| not_rgb(inputs, outputs))?;
    let blocks = tensors.count_numbered("body.");
    Ok(UpscalerNetwork::Rrdb { width, growth, blocks, unshuffle, doublings })
}

fn compact(tensors: &Tensors) -> Result<UpscalerNetwork, String> {
    let layers = tensors.count_numbered("body.").div_ceil(2);
    let [width, inputs] = channels(tensors, "body.0")?;
    let [outputs, _] = channels(tensors, &format!("body.{}", 2 * (layers - 1)))?;
    let scale = (1..=MOST_SCALE).find(|scale| inputs == 3 && outputs == 3 * scale * scale);
    Ok(UpscalerNetwork::Compact { width, layers, scale: scale.ok_or(not_rgb(inputs, outputs))? })
}

/// A convolution's outputs and inputs.
fn channels(tensors: &Tensors, layer: &str) -> Result<[usize; 2], String> {
    match tensors.shape(&format!("{layer}.weight")) {
        Some(&[outputs, inputs, 3, 3]) if outputs.min(inputs) > 0 => Ok([outputs, inputs]),
        _ => Err(format!("a network that lacks the 3×3 convolution `{layer}`")),
    }
}

fn not_rgb(inputs: usize, outputs: usize) -> String {
    format!("a network that is not for RGB (it turns {inputs} channels into {outputs})")
}

/// Refuses a relative with other layers, which would be half applied.
fn whole(network: UpscalerNetwork, tensors: Tensors) -> Result<(UpscalerNetwork, Tensors), String> {
    let names = network.names();
    if let Some(name) = tensors.names().find(|name| !names.contains(*name)) {
        return Err(format!("a network with the unknown tensor `{}`", excerpt(name)));
    }
    match names.iter().find(|name| tensors.shape(name).is_none()) {
        Some(name) => Err(format!("a network that lacks the tensor `{name}`")),
        None => Ok((network, tensors)),
    }
}
