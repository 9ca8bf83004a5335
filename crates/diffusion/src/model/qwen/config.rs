//! The configs of the language models, in the forms that transformers 4 and 5 write.

use super::vision::VisionConfig;
use crate::Result;
use crate::model::config::Config;

/// The largest Qwen3 has 94 layers, and each has 151,936 tokens.
const MOST_LAYERS: usize = 128;
const LARGEST_VOCABULARY: usize = 1 << 20;

/// What a `model_type` decides, with transformers' defaults for what the weights cannot show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Generation {
    pub name: &'static str,
    pub(super) qk_norm: bool,
    pub(super) qkv_bias: bool,
    /// `None` divides the width among the heads.
    head_size: Option<usize>,
    rope_theta: f32,
    epsilon: f32,
}

const QWEN3: Generation = Generation {
    name: "Qwen3",
    qk_norm: true,
    qkv_bias: false,
    head_size: Some(128),
    rope_theta: 1e4,
    epsilon: 1e-6,
};
const QWEN3_VL: Generation = Generation { name: "Qwen3-VL", rope_theta: 5e5, ..QWEN3 };
const LLAMA: Generation = Generation { name: "Llama", qk_norm: false, head_size: None, ..QWEN3 };
const QWEN2_5_VL: Generation =
    Generation { name: "Qwen2.5-VL", qkv_bias: true, rope_theta: 1e6, epsilon: 1e-5, ..LLAMA };

#[derive(Clone, Debug)]
pub(crate) struct QwenConfig {
    pub generation: Generation,
    /// The table that these values are from, for messages.
    pub file: Config,
    pub width: usize,
    pub vocabulary: usize,
    pub layers: usize,
    pub(super) inner_width: usize,
    pub(super) heads: usize,
    pub(super) key_heads: usize,
    pub(super) head_size: usize,
    pub(super) rope_theta: f32,
    /// How many of a head's pairs turn with a picture's rows, and how many with its columns.
    pub(super) rope_sections: [usize; 2],
    pub(super) epsilon: f32,
    /// Only where it is asked for.
    pub(super) vision: Option<VisionConfig>,
}

impl QwenConfig {
    pub(crate) fn new(whole: &Config) -> Result<Self> {
        let generations = [
            ("qwen3", QWEN3),
            ("qwen3_vl", QWEN3_VL),
            ("qwen2_5_vl", QWEN2_5_VL),
            ("llama", LLAMA),
        ];
        let generation = whole.one_of("model_type", &generations)?;
        whole.require_off(&["quantization_config"])?;
        let is_nested = whole.raw("text_config").is_some();
        let config = if is_nested { whole.section("text_config")? } else { whole.clone() };
        config.require("hidden_act", "silu")?;
        config.require_off(&["attention_bias", "mlp_bias", "use_sliding_window"])?;

        // transformers 5 renamed this table, and moved the base into it.
        let is_older = config.raw("rope_scaling").is_some();
        let rope = config.section(if is_older { "rope_scaling" } else { "rope_parameters" })?;
        for key in ["rope_type", "type"] {
            rope.one_of(key, &[("default", ()), ("mrope", ())])?;
        }
        let rope_theta = config.positive("rope_theta", generation.rope_theta)?;
        let [_, rows, columns] = rope.get("mrope_section", [24, 20, 20])?;

        let width = config.size("hidden_size", 4096)?;
        let heads = config.size("num_attention_heads", 32)?;
        let key_heads = config.optional_size("num_key_value_heads")?.unwrap_or(heads);
        if !heads.is_multiple_of(key_heads) {
            return Err(config.invalid("num_key_value_heads", "a divisor of num_attention_heads"));
        }
        let head_size = config.optional_size("head_dim")?.or(generation.head_size);
        let head_size = head_size.unwrap_or(width / heads);
        if head_size == 0 || !head_size.is_multiple_of(2) {
            return Err(config.invalid("head_dim", "an even number"));
        }
        Ok(Self {
            generation,
            width,
            vocabulary: config.count("vocab_size", 151_936, LARGEST_VOCABULARY)?,
            layers: config.count("num_hidden_layers", 32, MOST_LAYERS)?,
            inner_width: config.size("intermediate_size", 22_016)?,
            heads,
            key_heads,
            head_size,
            rope_theta: rope.positive("rope_theta", rope_theta)?,
            rope_sections: [rows, columns],
            epsilon: config.positive("rms_norm_eps", generation.epsilon)?,
            vision: None,
            file: config,
        })
    }

    /// With its vision tower, if it is a Qwen3-VL that has one.
    pub(crate) fn with_vision(whole: &Config) -> Result<Self> {
        let mut config = Self::new(whole)?;
        if config.generation == QWEN3_VL && whole.raw("vision_config").is_some() {
            config.vision =
                Some(VisionConfig::new(&whole.section("vision_config")?, config.width)?);
        }
        Ok(config)
    }
}
