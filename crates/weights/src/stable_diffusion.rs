//! The families of Stable Diffusion, and which of them an adapter seems to be for.

use crate::Tensors;
use crate::lora_keys::{self, Network, Role, Side, Slot};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Sd1,
    Sd2,
    Sdxl,
}

impl Family {
    /// The family whose cross-attention has this width.
    pub(crate) fn of_width(width: usize) -> Option<Self> {
        [Self::Sd1, Self::Sd2, Self::Sdxl].into_iter().find(|family| family.width() == width)
    }

    pub(crate) fn width(self) -> usize {
        match self {
            Self::Sd1 => 768,
            Self::Sd2 => 1024,
            Self::Sdxl => 2048,
        }
    }

    /// The width of the first or the second text encoder.
    pub(crate) fn text_width(self, index: usize) -> usize {
        if self == Self::Sdxl { [768, 1280][index] } else { self.width() }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Sd1 => "SD 1.x",
            Self::Sd2 => "SD 2.x",
            Self::Sdxl => "SDXL",
        }
    }
}

/// The family whose text encoders have these widths.
pub(crate) fn embedding_family(widths: &[usize]) -> Option<&'static str> {
    let family = match widths {
        [width] => Family::of_width(*width).filter(|&family| family != Family::Sdxl),
        [_, _] => Some(Family::Sdxl),
        _ => None,
    };
    family.map(Family::name)
}

/// A guess: from the cross-attention width where a layer shows it, and else from the names.
pub(crate) fn lora_family(tensors: &Tensors) -> Option<&'static str> {
    let keys =
        Vec::from_iter(tensors.names().filter_map(|name| Some((name, lora_keys::parse(name)?))));
    let by_input_width = |block: &str, ending: &str| {
        keys.iter().find_map(|(name, parsed)| {
            let path = &parsed.key.path;
            let reads_input = matches!(
                parsed.role,
                Role::Factor(Slot::Sum | Slot::Hadamard(_), Side::Down | Side::Full)
            );
            let fits = reads_input && path.contains(block) && path.ends_with(ending);
            Family::of_width(tensors.axis(name, 1).filter(|_| fits)?).map(Family::name)
        })
    };
    let layers = || keys.iter().map(|(_, parsed)| &parsed.key);
    let has = |words: &[&str]| layers().any(|key| words.iter().any(|word| key.path.contains(word)));
    let has_second_encoder = layers().any(|key| key.network == Some(Network::TextEncoder2));
    let is_deep = has(&["transformer_blocks_1_attn2", "add_embedding", "label_emb"]);
    let has_four_levels = has(&["down_blocks_0_attentions", "up_blocks_3", "input_blocks_1_1"]);
    by_input_width("", "attn2_to_k")
        .or(by_input_width("", "attn2_to_v"))
        .or((has_second_encoder || is_deep).then_some(Family::Sdxl.name()))
        // Language models have a `q_proj` too, but only CLIP's is under `encoder.layers`.
        .or(by_input_width("encoder_layers_", "self_attn_q_proj"))
        .or(has_four_levels.then_some("SD 1.x or 2.x"))
}
