//! The blocks that a UNet's or a ControlNet's tensors show, as its config describes them. Distilled
//! networks lack some, and have depths that differ by layer.

use serde_json::{Value, json};

use crate::Tensors;

/// The depth of each layer's transformer in one block. `None` is a layer that has none.
struct Depths(Vec<Option<usize>>);

impl Depths {
    fn of(tensors: &Tensors, block: &str) -> Self {
        let count = |kind| tensors.count_numbered(&format!("{block}.{kind}."));
        let depth = |layer| {
            let start = format!("{block}.attentions.{layer}.");
            let depth = tensors.count_numbered(&format!("{start}transformer_blocks."));
            tensors.has_prefix(&start).then_some(depth)
        };
        Self((0..count("resnets").max(count("attentions"))).map(depth).collect())
    }

    fn first(&self) -> Option<usize> {
        self.0.iter().find_map(|depth| *depth)
    }

    fn class(&self, way: &str) -> String {
        format!("{}{way}Block2D", if self.first().is_some() { "CrossAttn" } else { "" })
    }

    /// One number where that will do, and `unread` for a block without attention.
    fn entry(&self, unread: Option<usize>) -> Value {
        match self.first() {
            None => unread.unwrap_or(1).into(),
            Some(depth @ 1..) if self.0.iter().all(|own| *own == Some(depth)) => depth.into(),
            Some(_) => json!(self.0),
        }
    }
}

/// Adds the keys for the way down and the middle, and with `has_way_up` for that too.
pub(super) fn describe(config: &mut Value, tensors: &Tensors, has_way_up: bool) {
    let levels = tensors.count_numbered("down_blocks.");
    let of_levels = |way: &str| {
        Vec::from_iter((0..levels).map(|i| Depths::of(tensors, &format!("{way}_blocks.{i}"))))
    };
    let (down, up, middle) = (of_levels("down"), of_levels("up"), Depths::of(tensors, "mid_block"));
    // diffusers gives the middle block the last level's depth.
    let entry = |(i, own): (usize, &Depths)| own.entry(middle.first().filter(|_| i + 1 == levels));
    let entries = Vec::from_iter(down.iter().enumerate().map(entry));
    config["down_block_types"] = down.iter().map(|block| block.class("Down")).collect();
    config["layers_per_block"] = tensors.count_numbered("down_blocks.0.resnets.").into();
    match middle.0[..] {
        [] => config["mid_block_type"] = Value::Null,
        [None] => config["mid_block_type"] = "UNetMidBlock2D".into(),
        [Some(depth), ..] if entries.last().is_some_and(|last| *last != depth) => {
            config["_mid_block_depth"] = depth.into();
        }
        _ => {}
    }
    if has_way_up {
        config["up_block_types"] = up.iter().map(|block| block.class("Up")).collect();
        let mirrors = |(own, entry): (&Depths, &Value)| {
            entry.is_number() && (own.first().is_none() || own.entry(None) == *entry)
        };
        if !up.iter().zip(entries.iter().rev()).all(mirrors) {
            let entries = up.iter().map(|block| block.entry(None));
            config["reverse_transformer_layers_per_block"] = entries.collect();
        }
    }
    config["transformer_layers_per_block"] = entries.into();
}
