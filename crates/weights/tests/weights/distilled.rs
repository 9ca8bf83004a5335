//! Single files whose UNets lack blocks.

use inkwash_weights::Model;
use serde_json::{Value, json};

use crate::files::{filled, float_file, opened};

/// The UNet's config, for these blocks in the original naming. A number after a colon is the depth of
/// the block's transformer, and `op` is a downsampler.
fn config(blocks: &str) -> Value {
    let mut tensors = vec![
        filled("cond_stage_model.transformer.embeddings.token_embedding.weight", &[1, 1], 0.0),
        filled("model.diffusion_model.input_blocks.0.0.weight", &[1, 4], 0.0),
    ];
    for block in blocks.split_whitespace() {
        let (block, what) = block.split_once(':').unwrap_or((block, "0"));
        let block = block.replace("in", "input_blocks.").replace("up", "output_blocks.");
        let start = format!("model.diffusion_model.{}", block.replace("mid", "middle_block"));
        let first = if what == "op" { "op" } else { "in_layers.2" };
        tensors.push(filled(&format!("{start}.0.{first}.weight"), &[32], 0.0));
        tensors.extend((0..what.parse().unwrap_or(0)).map(|i| {
            filled(&format!("{start}.1.transformer_blocks.{i}.attn2.to_k.weight"), &[1, 768], 0.0)
        }));
    }
    let model = opened(&float_file(&tensors), Model::from_path).unwrap();
    model.config("unet", "config.json").unwrap().parse().unwrap()
}

#[test]
fn tiny_sd_has_one_layer_a_level_and_no_middle_in_either_numbering() {
    let through = config("in1:1 in2:op in3:1 up0:1 up1:1 up2:1 up3:1");
    assert_eq!(through, config("in1:1 in3:op in4:1 up0:1 up1:1 up3:1 up4:1"));
    assert_eq!(through.get("mid_block_type"), Some(&Value::Null));
    assert_eq!(through["layers_per_block"], 1);
    assert_eq!(through["transformer_layers_per_block"], json!([1, 1]));
    assert_eq!(through.get("reverse_transformer_layers_per_block"), None);
}

#[test]
fn ssd_1b_has_depths_by_layer_and_one_block_in_the_middle() {
    let ssd = config("in1 in2 in3:op in4:4 in5:4 mid up0:4 up1:4 up2:10 up3 up4 up5");
    assert_eq!(ssd["mid_block_type"], "UNetMidBlock2D");
    assert_eq!(ssd["transformer_layers_per_block"], json!([1, 4]));
    assert_eq!(ssd["reverse_transformer_layers_per_block"], json!([[4, 4, 10], 1]));
    assert_eq!(ssd["up_block_types"], json!(["CrossAttnUpBlock2D", "UpBlock2D"]));

    let uneven = config("in1 in2 in3:op in4 in5:2 mid:3 up0:2 up1:2 up2:2 up3 up4 up5");
    assert_eq!(uneven["transformer_layers_per_block"], json!([1, [null, 2]]));
    assert_eq!((uneven.get("mid_block_type"), &uneven["_mid_block_depth"]), (None, &json!(3)));
}
