//! The names of tensors, and the other spellings under which published files keep them.

/// Attention layers as diffusers names them now, and as it did before version 0.17.
const RENAMED_LAYERS: [(&str, &str); 4] = [
    (".to_q.", ".query."),
    (".to_k.", ".key."),
    (".to_v.", ".value."),
    (".to_out.0.", ".proj_attn."),
];

/// What starts the names of a text encoder's layers, in all but the newest files.
const TEXT_MODEL: &str = "text_model.";

/// What starts the names of a language model's layers, if it was saved with its head.
const LANGUAGE_MODEL: &str = "model.";

/// `name`, then each other spelling of it.
pub(crate) fn spellings(name: &str) -> impl Iterator<Item = String> {
    let renamed = RENAMED_LAYERS
        .iter()
        .filter(|(new, _)| name.contains(new))
        .map(|(new, old)| name.replacen(new, old, 1));
    let unprefixed = name.strip_prefix(TEXT_MODEL).or(name.strip_prefix(LANGUAGE_MODEL));
    let unprefixed = unprefixed.map(str::to_owned);
    [name.to_owned()].into_iter().chain(renamed).chain(unprefixed)
}

/// The name by which a graph asks for the tensor that is stored as `name`.
pub(crate) fn current(name: &str) -> String {
    let is_text =
        ["embeddings.", "encoder.layers.", "final_layer_norm."].map(|s| name.starts_with(s));
    match RENAMED_LAYERS.iter().find(|(_, old)| name.contains(old)) {
        Some((new, old)) => name.replacen(old, new, 1),
        None if is_text.contains(&true) => format!("{TEXT_MODEL}{name}"),
        None => name.to_owned(),
    }
}

/// Whether a tensor beside a weight, with this after the layer's name, scales that weight.
pub(crate) fn is_weight_scale(role: &str) -> bool {
    // The others scale activations, which are never quantised here.
    role.contains("scale") && !role.contains("input") && !role.contains("output")
}
