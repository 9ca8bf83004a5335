//! Files that go with a checkpoint: LoRAs, textual inversions and TAESD.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use crate::checkpoint::Checkpoint;
use crate::folder::write_json;
use crate::layout;
use crate::safetensors::{self, Encoding};
use crate::weight::Weight;

impl Checkpoint {
    /// Writes `controlnet/`, `taesd/`, the LoRAs `ink.safetensors` and `wash.safetensors`, and the
    /// embedding `inkblot.safetensors` into `folder`.
    pub fn write_extras(&self, folder: &Path) -> io::Result<()> {
        self.write_controlnet(&folder.join("controlnet"), |_| {})?;
        write_taesd(&folder.join("taesd"))?;
        self.write_lora(&folder.join("ink.safetensors"), 2)?;
        self.write_lora(&folder.join("wash.safetensors"), 4)?;
        self.write_embedding(&folder.join("inkblot.safetensors"), 3)
    }

    /// Writes a LoRA in kohya's naming, for the attention and feed-forward layers of every network.
    pub fn write_lora(&self, file: &Path, rank: usize) -> io::Result<()> {
        let encoders = self.text_encoders().map(layout::clip);
        let prefixes = if self.text_encoder_2.is_null() { &["te"][..] } else { &["te1", "te2"] };
        let networks = prefixes.iter().zip(encoders).chain([(&"unet", layout::unet(&self.unet))]);
        let mut lora = Vec::new();
        for (prefix, weights) in networks {
            for Weight { name, shape, .. } in weights {
                let is_adapted = name.contains("transformer_blocks") || name.contains(".layers.");
                let (true, &[outputs, inputs]) = (is_adapted, &shape[..]) else { continue };
                let layer =
                    format!("lora_{prefix}_{}", name.replace(".weight", "").replace('.', "_"));
                let names = ["lora_down", "lora_up"].map(|half| format!("{layer}.{half}.weight"));
                lora.extend(factors(names, [outputs, inputs], rank, 1.0));
                lora.push(Weight::new(format!("{layer}.alpha"), &[], rank as f32 / 2.0, 0.0));
            }
        }
        safetensors::write(file, &lora, Encoding::F16)
    }

    /// Writes a textual inversion of so many vectors.
    fn write_embedding(&self, file: &Path, vectors: usize) -> io::Result<()> {
        let names =
            if self.text_encoder_2.is_null() { &["emb_params"][..] } else { &["clip_l", "clip_g"] };
        let table = |(name, config): (&&str, &Value)| {
            Weight::new(
                name.to_string(),
                &[vectors, layout::number(&config["hidden_size"])],
                0.0,
                1.0,
            )
        };
        let tables: Vec<_> = names.iter().zip(self.text_encoders()).map(table).collect();
        safetensors::write(file, &tables, Encoding::F32)
    }
}

/// Writes `ink.safetensors` and `wash.safetensors` in PEFT's naming, for the matrices of a
/// transformer's numbered blocks.
pub(crate) fn write_transformer_loras(folder: &Path, weights: &[Weight]) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for (file, rank) in [("ink.safetensors", 2), ("wash.safetensors", 4)] {
        let mut lora = Vec::new();
        for Weight { name, shape, .. } in weights {
            let is_in_block = name.contains("blocks.") || name.starts_with("layers.");
            let layer = name.strip_suffix(".weight").filter(|_| is_in_block);
            let (Some(layer), &[outputs, inputs]) = (layer, &shape[..]) else { continue };
            let names = ["A", "B"].map(|half| format!("transformer.{layer}.lora_{half}.weight"));
            lora.extend(factors(names, [outputs, inputs], rank, 0.5));
        }
        safetensors::write(&folder.join(file), &lora, Encoding::F16)?;
    }
    Ok(())
}

/// The two matrices of a LoRA's layer.
fn factors(
    [down, up]: [String; 2],
    [outputs, inputs]: [usize; 2],
    rank: usize,
    gain: f32,
) -> [Weight; 2] {
    [
        Weight::new(down, &[rank, inputs], 0.0, (3.0 / inputs as f32).sqrt()),
        Weight::new(up, &[outputs, rank], 0.0, gain / (rank as f32).sqrt()),
    ]
}

/// Writes a narrow TAESD into `folder`.
fn write_taesd(folder: &Path) -> io::Result<()> {
    const WIDTH: usize = 8;
    let widths = [WIDTH; 4];
    let config = json!({
        "_class_name": "AutoencoderTiny",
        "encoder_block_out_channels": widths, "decoder_block_out_channels": widths,
    });
    write_json(folder, "config.json", &config)?;
    let file = folder.join("diffusion_pytorch_model.safetensors");
    safetensors::write(&file, &layout::taesd(WIDTH), Encoding::F32)
}
