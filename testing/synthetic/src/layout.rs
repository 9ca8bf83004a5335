//! The names and shapes of the weights of UNets, VAEs and CLIP.

use serde_json::Value;

use crate::weight::Weight;

#[derive(Default)]
pub(crate) struct Layout(pub(crate) Vec<Weight>);

impl Layout {
    pub(crate) fn add(&mut self, name: String, shape: &[usize], centre: f32, half_width: f32) {
        self.0.push(Weight::new(name, shape, centre, half_width));
    }

    /// A weight that multiplies its input's deviation by `gain`; its bound has four digits.
    pub(crate) fn matrix(&mut self, at: &str, shape: &[usize], gain: f64) {
        let inputs: usize = shape[1..].iter().product();
        let bound = format!("{:.3e}", gain * (3.0 / inputs as f64).sqrt());
        self.add(format!("{at}.weight"), shape, 0.0, bound.parse().unwrap_or_default());
    }

    fn scaled_layer(&mut self, at: &str, shape: &[usize], gain: f64) {
        self.matrix(at, shape, gain);
        self.add(format!("{at}.bias"), &shape[..1], 0.0, 0.1);
    }

    pub(crate) fn layer(&mut self, at: &str, shape: &[usize]) {
        self.scaled_layer(at, shape, 1.0);
    }

    fn norm(&mut self, at: &str, width: usize) {
        self.add(format!("{at}.weight"), &[width], 1.0, 0.3);
        self.add(format!("{at}.bias"), &[width], 0.0, 0.1);
    }

    fn resnet(&mut self, at: &str, from: usize, to: usize, time: Option<usize>) {
        self.norm(&format!("{at}.norm1"), from);
        self.layer(&format!("{at}.conv1"), &[to, from, 3, 3]);
        self.norm(&format!("{at}.norm2"), to);
        self.layer(&format!("{at}.conv2"), &[to, to, 3, 3]);
        if let Some(time) = time {
            self.layer(&format!("{at}.time_emb_proj"), &[to, time]);
        }
        if from != to {
            self.layer(&format!("{at}.conv_shortcut"), &[to, from, 1, 1]);
        }
    }

    fn self_attention(&mut self, at: &str, width: usize) {
        self.norm(&format!("{at}.group_norm"), width);
        for name in ["to_q", "to_k", "to_v", "to_out.0"] {
            self.layer(&format!("{at}.{name}"), &[width, width]);
        }
    }

    /// A transformer if the UNet reads text, and else plain self-attention.
    fn unet_attention(&mut self, at: &str, config: &Value, level: usize, depth: u64) {
        let width = number(&config["block_out_channels"][level]);
        if config["cross_attention_dim"].is_null() {
            return self.self_attention(at, width);
        }
        let projection = [width, width, 1, 1];
        let rank = if config["use_linear_projection"] == true { 2 } else { 4 };
        self.norm(&format!("{at}.norm"), width);
        self.layer(&format!("{at}.proj_in"), &projection[..rank]);
        self.layer(&format!("{at}.proj_out"), &projection[..rank]);
        for block in 0..depth {
            let at = format!("{at}.transformer_blocks.{block}");
            for (i, source) in [(1, width), (2, number(&config["cross_attention_dim"]))] {
                self.matrix(&format!("{at}.attn{i}.to_q"), &[width, width], 1.0);
                self.matrix(&format!("{at}.attn{i}.to_k"), &[width, source], 1.0);
                self.matrix(&format!("{at}.attn{i}.to_v"), &[width, source], 1.0);
                self.layer(&format!("{at}.attn{i}.to_out.0"), &[width, width]);
            }
            (1..=3).for_each(|i| self.norm(&format!("{at}.norm{i}"), width));
            self.layer(&format!("{at}.ff.net.0.proj"), &[width * 8, width]);
            self.layer(&format!("{at}.ff.net.2"), &[width, width * 4]);
        }
    }

    /// One half of a VAE, between its first and last convolutions. Returns the last width.
    fn vae_half(&mut self, half: &str, way: &str, widths: &[usize], layers: usize) -> usize {
        let mut width = widths[0];
        for (i, &to) in widths.iter().enumerate() {
            let at = format!("{half}.{way}_blocks.{i}");
            for j in 0..layers {
                self.resnet(&format!("{at}.resnets.{j}"), width, to, None);
                width = to;
            }
            if i + 1 < widths.len() {
                self.layer(&format!("{at}.{way}samplers.0.conv"), &[to, to, 3, 3]);
            }
        }
        let middle = if way == "up" { widths[0] } else { width };
        self.self_attention(&format!("{half}.mid_block.attentions.0"), middle);
        for j in 0..2 {
            self.resnet(&format!("{half}.mid_block.resnets.{j}"), middle, middle, None);
        }
        self.norm(&format!("{half}.conv_norm_out"), width);
        width
    }
}

pub(crate) fn number(value: &Value) -> usize {
    value.as_u64().unwrap_or_default() as usize
}

fn widths(config: &Value) -> Vec<usize> {
    numbers(&config["block_out_channels"])
}

fn numbers(list: &Value) -> Vec<usize> {
    list.as_array().into_iter().flatten().map(number).collect()
}

/// Of a layer's transformer, given its block's one depth or list of them.
fn depth(block: &Value, layer: usize) -> u64 {
    block.get(layer).unwrap_or(block).as_u64().unwrap_or(1)
}

fn attends(config: &Value, key: &str, level: usize) -> bool {
    config[key][level].to_string().contains("Attn")
}

/// A UNet down to its middle block, and the width of each skip connection.
fn way_down(config: &Value) -> (Layout, Vec<usize>) {
    let (widths, layers) = (widths(config), number(&config["layers_per_block"]));
    let (mut width, time, last) = (widths[0], widths[0] * 4, widths.len() - 1);
    let mut l = Layout::default();
    l.layer("conv_in", &[width, number(&config["in_channels"]), 3, 3]);
    l.layer("time_embedding.linear_1", &[time, width]);
    l.layer("time_embedding.linear_2", &[time, time]);
    if !config["time_cond_proj_dim"].is_null() {
        l.matrix("time_embedding.cond_proj", &[width, number(&config["time_cond_proj_dim"])], 1.0);
    }
    if config["addition_embed_type"] == "text_time" {
        let added = number(&config["projection_class_embeddings_input_dim"]);
        l.layer("add_embedding.linear_1", &[time, added]);
        l.layer("add_embedding.linear_2", &[time, time]);
    }
    let (mut skips, depths) = (vec![width], &config["transformer_layers_per_block"]);
    for (i, &to) in widths.iter().enumerate() {
        for j in 0..layers {
            l.resnet(&format!("down_blocks.{i}.resnets.{j}"), width, to, Some(time));
            if attends(config, "down_block_types", i) {
                let depth = depth(&depths[i], j);
                l.unet_attention(&format!("down_blocks.{i}.attentions.{j}"), config, i, depth);
            }
            width = to;
            skips.push(to);
        }
        if i < last {
            l.layer(&format!("down_blocks.{i}.downsamplers.0.conv"), &[to, to, 3, 3]);
            skips.push(to);
        }
    }
    let resnets = match config.get("mid_block_type") {
        None => 2,
        Some(Value::Null) => 0,
        Some(_) => 1,
    };
    if resnets == 2 {
        l.unet_attention("mid_block.attentions.0", config, last, depth(&depths[last], 0));
    }
    (0..resnets)
        .for_each(|j| l.resnet(&format!("mid_block.resnets.{j}"), width, width, Some(time)));
    (l, skips)
}

pub(crate) fn controlnet(config: &Value) -> Vec<Weight> {
    let (mut l, skips) = way_down(config);
    let hint = numbers(&config["conditioning_embedding_out_channels"]);
    let at = "controlnet_cond_embedding";
    l.layer(&format!("{at}.conv_in"), &[hint[0], 3, 3, 3]);
    for (i, pair) in hint.windows(2).enumerate() {
        l.layer(&format!("{at}.blocks.{}", 2 * i), &[pair[0], pair[0], 3, 3]);
        l.layer(&format!("{at}.blocks.{}", 2 * i + 1), &[pair[1], pair[0], 3, 3]);
    }
    // Each SiLU weakens the picture's trace, and the gain brings it back to where tests see it.
    l.scaled_layer(&format!("{at}.conv_out"), &[skips[0], hint[hint.len() - 1], 3, 3], 30.0);
    for (i, &width) in skips.iter().enumerate() {
        l.layer(&format!("controlnet_down_blocks.{i}"), &[width, width, 1, 1]);
    }
    let width = skips[skips.len() - 1];
    l.layer("controlnet_mid_block", &[width, width, 1, 1]);
    l.0
}

pub(crate) fn unet(config: &Value) -> Vec<Weight> {
    let (widths, layers) = (widths(config), number(&config["layers_per_block"]));
    let (time, last) = (widths[0] * 4, widths.len() - 1);
    let ((mut l, mut skips), mut width) = (way_down(config), widths[last]);
    for (i, &to) in widths.iter().rev().enumerate() {
        for j in 0..=layers {
            let from = width + skips.pop().unwrap_or_default();
            l.resnet(&format!("up_blocks.{i}.resnets.{j}"), from, to, Some(time));
            if attends(config, "up_block_types", i) {
                let own = config["reverse_transformer_layers_per_block"].get(i);
                let depth =
                    depth(own.unwrap_or(&config["transformer_layers_per_block"][last - i]), j);
                l.unet_attention(&format!("up_blocks.{i}.attentions.{j}"), config, last - i, depth);
            }
            width = to;
        }
        if i < last {
            l.layer(&format!("up_blocks.{i}.upsamplers.0.conv"), &[to, to, 3, 3]);
        }
    }
    l.norm("conv_norm_out", width);
    l.layer("conv_out", &[number(&config["out_channels"]), width, 3, 3]);
    l.0
}

pub(crate) fn vae(config: &Value) -> Vec<Weight> {
    let (mut widths, layers) = (widths(config), number(&config["layers_per_block"]));
    let mut l = Layout::default();
    let latent = config["latent_channels"].as_u64().unwrap_or(4) as usize;
    l.layer("encoder.conv_in", &[widths[0], 3, 3, 3]);
    let width = l.vae_half("encoder", "down", &widths, layers);
    l.layer("encoder.conv_out", &[2 * latent, width, 3, 3]);
    if config["use_quant_conv"] != false {
        l.layer("quant_conv", &[2 * latent, 2 * latent, 1, 1]);
    }
    widths.reverse();
    // The two gains keep pictures inside the range of a pixel, where errors show.
    if config["use_post_quant_conv"] != false {
        l.scaled_layer("post_quant_conv", &[latent, latent, 1, 1], 0.04);
    }
    l.layer("decoder.conv_in", &[widths[0], latent, 3, 3]);
    let width = l.vae_half("decoder", "up", &widths, layers + 1);
    l.scaled_layer("decoder.conv_out", &[3, width, 3, 3], 0.6);
    l.0
}

pub(crate) fn clip(config: &Value) -> Vec<Weight> {
    let (width, inner) = (number(&config["hidden_size"]), number(&config["intermediate_size"]));
    let mut l = Layout::default();
    for (name, rows) in [("token", number(&config["vocab_size"])), ("position", 77)] {
        l.add(format!("text_model.embeddings.{name}_embedding.weight"), &[rows, width], 0.0, 1.0);
    }
    for i in 0..number(&config["num_hidden_layers"]) {
        let at = format!("text_model.encoder.layers.{i}");
        for name in ["q", "k", "v", "out"] {
            l.layer(&format!("{at}.self_attn.{name}_proj"), &[width, width]);
        }
        (1..=2).for_each(|j| l.norm(&format!("{at}.layer_norm{j}"), width));
        l.layer(&format!("{at}.mlp.fc1"), &[inner, width]);
        l.layer(&format!("{at}.mlp.fc2"), &[width, inner]);
    }
    l.norm("text_model.final_layer_norm", width);
    if config["architectures"][0] == "CLIPTextModelWithProjection" {
        l.matrix("text_projection", &[number(&config["projection_dim"]), width], 1.0);
    }
    l.0
}

pub(crate) fn taesd(width: usize) -> Vec<Weight> {
    let (mut l, square) = (Layout::default(), [width, width, 3, 3]);
    for (half, blocks, resizers) in [
        ("encoder", [1, 3, 4, 5, 7, 8, 9, 11, 12, 13], [2, 6, 10]),
        ("decoder", [2, 3, 4, 7, 8, 9, 12, 13, 14, 17], [6, 11, 16]),
    ] {
        for (i, conv) in blocks.into_iter().flat_map(|i| [0, 2, 4].map(|conv| (i, conv))) {
            l.layer(&format!("{half}.layers.{i}.conv.{conv}"), &square);
        }
        resizers.into_iter().for_each(|i| l.matrix(&format!("{half}.layers.{i}"), &square, 1.0));
    }
    l.layer("encoder.layers.0", &[width, 3, 3, 3]);
    l.layer("encoder.layers.14", &[4, width, 3, 3]);
    l.layer("decoder.layers.0", &[width, 4, 3, 3]);
    // Its output runs from 0 to 1.
    l.matrix("decoder.layers.18", &[3, width, 3, 3], 0.3);
    l.add("decoder.layers.18.bias".into(), &[3], 0.5, 0.1);
    l.0
}
