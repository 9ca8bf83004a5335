//! The names of tensors, and the other spellings under which published files keep them.

/// Attention layers as diffusers names them now, and as it did before version 0.17.
const RENAMED_LAYERS: [(&str, &str); 4] = [
    (".to_q.", ".query."),
    (".to_k.", ".key."),
    (".to_v.", ".value."),
    (".to_out.0.", ".proj_attn."),
];

/// How names start in graphs, and then in files. transformers has moved these networks between
/// versions, and between its classes with and without a head.
const MOVED: [(&str, &str); 7] = [
    ("text_model.", ""),
    ("model.", ""),
    ("model.", "model.language_model."),
    ("model.", "language_model."),
    ("model.", "language_model.model."),
    ("visual.", "model.visual."),
    ("shared.", "encoder.embed_tokens."),
];

/// `name`, then each other spelling of it.
pub(crate) fn spellings(name: &str) -> impl Iterator<Item = String> {
    let renamed = RENAMED_LAYERS
        .iter()
        .filter(|(new, _)| name.contains(new))
        .map(|(new, old)| name.replacen(new, old, 1));
    let moved =
        MOVED.iter().filter_map(|(new, old)| Some(format!("{old}{}", name.strip_prefix(new)?)));
    [name.to_owned()].into_iter().chain(renamed).chain(moved)
}

/// The name by which a graph asks for the tensor that is stored as `name`. A language model's names
/// cannot always be told from another network's.
pub(crate) fn current(name: &str, is_language_model: bool) -> String {
    if let Some((new, old)) = RENAMED_LAYERS.iter().find(|(_, old)| name.contains(old)) {
        return name.replacen(old, new, 1);
    }
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let fits = |&&(new, old): &&(&str, &str)| match (new, old) {
        ("text_model.", _) => starts(&["embeddings.", "encoder.layers.", "final_layer_norm."]),
        (_, "") => is_language_model && starts(&["embed_tokens.", "layers.", "norm."]),
        _ => name.starts_with(old),
    };
    let moved = MOVED.iter().rev().find(fits);
    moved.map_or(name.to_owned(), |(new, old)| format!("{new}{}", &name[old.len()..]))
}

/// Whether a tensor beside a weight, with this after the layer's name, scales that weight.
pub(crate) fn is_weight_scale(role: &str) -> bool {
    // The others scale activations, which are never quantised here.
    role.contains("scale") && !role.contains("input") && !role.contains("output")
}
