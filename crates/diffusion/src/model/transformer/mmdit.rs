//! The double-stream block of MMDiT (Esser et al., 2024). The text and the picture have their own
//! weights, and meet only in attention.

use inkwash_ops::Value;

use super::blocks::{ATTENTION, AttentionNames, Layers, Modulation};
use crate::model::layers::Net;
use crate::model::rope::Rope;

const TEXT_ATTENTION: AttentionNames = AttentionNames {
    projections: ["attn.add_q_proj", "attn.add_k_proj", "attn.add_v_proj"],
    norms: ["attn.norm_added_q", "attn.norm_added_k"],
    output: "attn.to_add_out",
};

/// Each pair is the text's and then the picture's, which is also their order in `rope`. A stream
/// has one modulation for attention, and one for its feed-forward layer.
pub(super) fn double_stream_block(
    net: &mut Net,
    layers: Layers<'_>,
    streams: [Value; 2],
    modulations: [[Modulation; 2]; 2],
    rope: Rope,
    (mlp_names, mlp): ([&str; 2], impl Fn(&mut Net, Value) -> Value),
) -> [Value; 2] {
    let names = [&TEXT_ATTENTION, &ATTENTION];
    let [text, picture] = [0, 1].map(|i| {
        let h = layers.modulated(net, streams[i], modulations[i][0]);
        layers.qkv(net, names[i], h)
    });
    let qkv = [0, 1, 2].map(|i| net.concat(&[text[i], picture[i]], 1));
    let attended = layers.attend(net, qkv, rope);

    let ([_, text_end, _], [_, end, _]) = (net.dims(streams[0]), net.dims(attended));
    [(0, 0..text_end), (1, text_end..end)].map(|(i, tokens)| {
        let [attention, feed_forward] = modulations[i];
        let h = net.slice(attended, 1, tokens);
        let h = layers.linear(net, names[i].output, h, layers.width());
        let x = net.gated_add(streams[i], attention.gate, h);

        let h = layers.modulated(net, x, feed_forward);
        let h = net.scope(mlp_names[i], |net| mlp(net, h));
        net.gated_add(x, feed_forward.gate, h)
    })
}
