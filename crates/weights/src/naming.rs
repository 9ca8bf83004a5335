//! A table of the names that a transformer's makers and trainers use where diffusers has others.
//! It renames a file's tensors, and gives the names by which adapters know each layer.

use std::ops::Range;

use crate::Tensors;

pub(crate) struct Naming {
    /// The layers outside the numbered blocks.
    pub(crate) layers: &'static [Layer],
    pub(crate) stacks: &'static [Stack],
}

/// Numbered blocks of one form.
pub(crate) struct Stack {
    /// What comes before a block's number: in the makers' files, and in diffusers'.
    pub(crate) names: [&'static str; 2],
    pub(crate) layers: &'static [Layer],
}

/// Another name, and then what diffusers has for it.
pub(crate) enum Layer {
    Renamed(&'static str, &'static str),
    /// Layers of equal height, stacked by rows.
    Fused(&'static str, &'static [&'static str]),
    /// Square layers and then one of any height, stacked by rows.
    Parallel(&'static str, &'static [&'static str]),
    /// A modulation with the shift first, where diffusers has the scale first.
    Swapped(&'static str, &'static str),
    /// Some of a layer's rows, counted in squares. Only adapters have such a layer.
    Squares(&'static str, &'static str, Range<usize>),
}

/// Rows of one of a network's layers.
#[derive(Debug, Clone)]
pub(crate) struct Piece {
    pub(crate) layer: String,
    /// They may reach past the layer's end.
    pub(crate) rows: Range<usize>,
}

impl Piece {
    pub(crate) fn whole(layer: impl Into<String>) -> Self {
        Self { layer: layer.into(), rows: 0..usize::MAX }
    }
}

impl Layer {
    fn name(&self) -> &'static str {
        match self {
            Self::Renamed(name, _)
            | Self::Fused(name, _)
            | Self::Parallel(name, _)
            | Self::Swapped(name, _)
            | Self::Squares(name, ..) => name,
        }
    }

    /// What it is made of in `network`'s `block`, if that has such a layer.
    fn pieces(&self, network: &Tensors, block: &str) -> Option<Vec<Piece>> {
        let axis = |layer: &str, axis| network.axis(&format!("{block}{layer}.weight"), axis);
        let piece = |layer: &str, rows| Piece { layer: format!("{block}{layer}"), rows };
        let whole = |layer: &&str| axis(layer, 0).map(|rows| piece(layer, 0..rows));
        match self {
            Self::Renamed(_, layer) => Some(vec![whole(layer)?]),
            Self::Fused(_, layers) | Self::Parallel(_, layers) => {
                layers.iter().map(whole).collect()
            }
            Self::Swapped(_, layer) => {
                let rows = axis(layer, 0)?;
                Some(vec![piece(layer, rows / 2..rows), piece(layer, 0..rows / 2)])
            }
            Self::Squares(_, layer, squares) => {
                let side = axis(layer, 1)?;
                let [start, end] = [squares.start, squares.end].map(|n| n.saturating_mul(side));
                Some(vec![piece(layer, start..end)])
            }
        }
    }
}

impl Naming {
    /// The other names for the layers of a `network` that has diffusers' names.
    pub(crate) fn aliases(&self, network: &Tensors) -> Vec<(String, Vec<Piece>)> {
        let mut aliases = Vec::new();
        let mut add = |layers: &[Layer], other_block: &str, block: &str| {
            aliases.extend(layers.iter().filter_map(|layer| {
                Some((format!("{other_block}{}", layer.name()), layer.pieces(network, block)?))
            }));
        };
        add(self.layers, "", "");
        let mut unchanged = Vec::new();
        for Stack { names, layers } in self.stacks {
            for number in 0..network.count_numbered(names[1]) {
                let [original, block] = names.map(|name| format!("{name}{number}."));
                add(layers, &original, &block);
                add(layers, &block, &block);
                unchanged.extend(network.under(&block).filter_map(|(name, _)| {
                    let layer = name.strip_suffix(".weight")?;
                    let piece = Piece::whole(format!("{block}{layer}"));
                    Some((format!("{original}{layer}"), vec![piece]))
                }));
            }
        }
        aliases.extend(unchanged);
        aliases
    }
}
