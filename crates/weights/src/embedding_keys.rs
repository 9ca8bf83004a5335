//! Finds the vectors in a textual-inversion file.

use crate::Tensors;

/// The tensor for each text encoder with its width, if the file is an embedding.
pub(crate) fn find(tensors: &Tensors) -> Option<Vec<(String, usize)>> {
    let named = |test: &dyn Fn(&str) -> bool| Vec::from_iter(tensors.names().filter(|n| test(n)));
    let pair = [named(&|name| name.ends_with("clip_l")), named(&|name| name.ends_with("clip_g"))];
    let marked = named(&|name| name == "emb_params" || name.starts_with("string_to_param."));
    let names = match (&pair[0][..], &pair[1][..], &marked[..]) {
        ([first], [second], _) => vec![*first, *second],
        (_, _, [one]) => vec![*one],
        _ if tensors.names().len() == 1 => named(&|_| true),
        _ => return None,
    };
    let with_width = |name: &str| match tensors.shape(name)? {
        shape if shape.contains(&0) => None,
        [width] | [_, width] | [1, _, width] => Some((name.to_owned(), *width)),
        _ => None,
    };
    names.into_iter().map(with_width).collect()
}

/// For a tensor of an embedding that lies inside a LoRA, its word and its name in that embedding.
pub(crate) fn split_bundled(name: &str) -> Option<(&str, &str)> {
    let rest = name.strip_prefix("bundle_emb.")?;
    // A word may have dots of its own.
    let dot = rest.find(".string_to_").or(rest.rfind('.'))?;
    Some((&rest[..dot], &rest[dot + 1..]))
}
