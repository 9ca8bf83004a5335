//! A table of the names that a transformer's makers and trainers use where diffusers has others.
//! It renames a file's tensors, and gives the names by which adapters know each layer.

use std::ops::Range;

use crate::Tensors;
use crate::entry::Entry;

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
    /// A tensor that is no layer's weight, and that diffusers keeps in so many rows.
    Table(&'static str, &'static str, usize),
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
            | Self::Squares(name, ..)
            | Self::Table(name, ..) => name,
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
            Self::Table(..) => None,
        }
    }

    /// Diffusers' tensors for the one that `file` calls `name` in `block`, if that is this layer's.
    fn tensors(
        &self,
        file: &Tensors,
        block: &str,
        name: &str,
        entry: &Entry,
    ) -> Option<Vec<(String, Entry)>> {
        let weight = || file.shape(&format!("{block}{}.weight", self.name()));
        let role = match (self, name.strip_prefix(self.name())?) {
            (Self::Table(_, table, rows), "") => {
                return Some(vec![(table.to_string(), entry.in_rows(*rows)?)]);
            }
            (_, role @ (".weight" | ".bias")) => role,
            // The makers' name for a norm's weight.
            (_, ".scale") if weight().is_none() => ".weight",
            _ => return None,
        };
        let named = |layer: &str, entry: Option<Entry>| Some((format!("{layer}{role}"), entry?));
        match self {
            Self::Renamed(_, layer) => Some(vec![named(layer, Some(entry.clone()))?]),
            Self::Swapped(_, layer) => Some(vec![named(layer, Some(entry.with_halves_swapped()))?]),
            Self::Fused(_, layers) => {
                let part =
                    |(index, layer): (_, &&str)| named(layer, entry.part(index, layers.len()));
                layers.iter().enumerate().map(part).collect()
            }
            Self::Parallel(_, layers) => {
                let &[rows, side] = weight()? else { return None };
                let edge =
                    |index| if index < layers.len() { side.saturating_mul(index) } else { rows };
                let part = |(index, layer): (_, &&str)| {
                    named(layer, entry.rows(edge(index)..edge(index + 1)))
                };
                layers.iter().enumerate().map(part).collect()
            }
            Self::Squares(..) | Self::Table(..) => None,
        }
    }
}

impl Naming {
    /// A view of a file's tensors under diffusers' names. One that has no other name keeps its own.
    pub(crate) fn to_diffusers(&self, file: &Tensors) -> Tensors {
        file.view(file.under("").flat_map(|(name, entry)| {
            let (layers, [block, new_block]) = self.block_of(name);
            let name = &name[block.len()..];
            let found = layers.iter().find_map(|layer| layer.tensors(file, &block, name, entry));
            let found = found.unwrap_or_else(|| vec![(name.to_owned(), entry.clone())]);
            found.into_iter().map(move |(name, entry)| (format!("{new_block}{name}"), entry))
        }))
    }

    /// The layers of the block that a tensor is in, and the block's name there and in diffusers.
    fn block_of(&self, name: &str) -> (&'static [Layer], [String; 2]) {
        let in_stack = |stack: &Stack| {
            let start = stack.names.into_iter().find(|start| name.starts_with(start))?;
            let (number, _) = name[start.len()..].split_once('.')?;
            Some((stack.layers, [start, stack.names[1]].map(|start| format!("{start}{number}."))))
        };
        self.stacks.iter().find_map(in_stack).unwrap_or((self.layers, Default::default()))
    }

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
