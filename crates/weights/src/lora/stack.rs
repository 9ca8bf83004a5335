//! Matches adapters against a model's layers.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use inkwash_ops::Patches;

use super::file::{Layer, Lora};
use super::layer::{Change, as_matrix};
use super::merge::{Merge, Term};
use super::target::{Layers, LoraTarget};
use crate::lora_keys::{Network, flattened, split_prefix};
use crate::naming::Piece;
use crate::{Result, Tensors, excerpt};

/// Stable Diffusion's.
const LATENT_CHANNELS: usize = 4;

/// The adapters on one model. It remembers the last set, so that a parameter whose adapters have
/// not changed keeps its patch and is not merged again.
#[derive(Default)]
pub struct LoraStack {
    /// By network and parameter.
    merges: HashMap<(usize, String), Arc<Merge>>,
}

impl LoraStack {
    /// [`apply`](Self::apply) for Stable Diffusion, whose `networks` are the UNet and then the text
    /// encoders in order.
    pub fn set(&mut self, loras: &[(Lora, f32)], networks: &[&Tensors]) -> Result<Vec<Patches>> {
        let targets = networks.iter().enumerate().map(|(index, tensors)| {
            let prefixes = Network::ALL.get(index).map(|network| network.prefixes());
            LoraTarget::new(tensors, prefixes.unwrap_or_default()).original_names()
        });
        self.apply(loras, &Vec::from_iter(targets))
    }

    /// The patches for each of `targets`, which replace those of the last call.
    ///
    /// Each adapter comes with its scale, and they are applied in order. If any tensor of any of
    /// them has no place in the model, that is an error and nothing changes.
    pub fn apply(
        &mut self,
        loras: &[(Lora, f32)],
        targets: &[LoraTarget<'_>],
    ) -> Result<Vec<Patches>> {
        let each = |(lora, scale): &(Lora, f32)| (lora.clone(), vec![*scale; targets.len()]);
        self.apply_each(&Vec::from_iter(loras.iter().map(each)), targets)
    }

    /// As [`apply`](Self::apply), where each adapter has a scale for each of `targets`.
    pub fn apply_each(
        &mut self,
        loras: &[(Lora, Vec<f32>)],
        targets: &[LoraTarget<'_>],
    ) -> Result<Vec<Patches>> {
        let mut merges = HashMap::<_, Merge>::new();
        let needed = if loras.is_empty() { &[] } else { targets };
        let layers: Vec<Layers> = needed.iter().map(LoraTarget::layers).collect();
        for (lora, scales) in loras {
            if scales.len() != targets.len() {
                let [given, wanted] = [scales.len(), targets.len()];
                return Err(
                    lora.refusal(format!("has {given} scales; give {wanted}, one for each target"))
                );
            }
            if let Some(scale) = scales.iter().find(|scale| !scale.is_finite()) {
                return Err(lora.refusal(format!("cannot have the scale {scale}; give a number")));
            }
            let places = place_all(lora, targets, &layers)?;
            for Place { network, name, shape, rows, first_row, change } in places {
                if scales[network] != 0.0 {
                    let (lora, scale, input_gains) =
                        (lora.clone(), scales[network], OnceLock::new());
                    let merge = merges.entry((network, name));
                    let terms = &mut merge.or_insert(Merge { shape, terms: Vec::new() }).terms;
                    terms.push(Term { lora, change, scale, rows, first_row, input_gains });
                }
            }
        }
        let reuse = |(key, merge): (_, Merge)| {
            let former = self.merges.get(&key).filter(|former| former.equals(&merge));
            (key, former.cloned().unwrap_or_else(|| Arc::new(merge)))
        };
        self.merges = merges.into_iter().map(reuse).collect();
        let mut patches = vec![Patches::default(); targets.len()];
        for ((network, name), merge) in &self.merges {
            patches[*network].insert(name, merge.clone());
        }
        Ok(patches)
    }
}

impl std::fmt::Debug for LoraStack {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "LoraStack({} parameters)", self.merges.len())
    }
}

/// A change, and the parameter that it is for.
struct Place {
    network: usize,
    name: String,
    shape: [usize; 2],
    rows: Range<usize>,
    first_row: usize,
    change: Arc<Change>,
}

fn place_all(lora: &Lora, targets: &[LoraTarget<'_>], layers: &[Layers]) -> Result<Vec<Place>> {
    let unknown = lora.unknown();
    let mut first = unknown.first().map(|name| (name, "is of no method that is known".to_owned()));
    let (mut places, mut unmatched) = (Vec::new(), unknown.len());
    for layer in lora.layers() {
        match place(layer, targets, layers) {
            Ok(found) => places.extend(found),
            Err(why) => {
                unmatched += layer.tensors.len();
                first = first.or(layer.tensors.last().map(|name| (name, why)));
            }
        }
    }
    let Some((example, why)) = first else { return Ok(places) };
    let (example, all) = (excerpt(example), lora.tensors().names().len());
    let family = lora.family().unwrap_or("a family that cannot be told");
    Err(lora.refusal(format!(
        "has {unmatched} of {all} tensors that match no layer of the model: for example, \
         `{example}` {why}. It seems to be for {family}; use it with the model that it was made for"
    )))
}

/// Places a layer in the first network that its name can mean and that its shape fits.
fn place(
    layer: &Layer,
    targets: &[LoraTarget<'_>],
    layers: &[Layers],
) -> Result<Vec<Place>, String> {
    let (prefix, path) = split_prefix(&layer.name, targets.iter().flat_map(|t| t.prefixes));
    let has_prefix = |network: usize| targets[network].prefixes.contains(&prefix);
    let is_neutral = !(0..targets.len()).any(has_prefix);
    let find = |path: &str, in_any: bool| {
        let (path, networks) = (flattened(path), 0..targets.len());
        let meant = networks.filter(|&network| in_any || has_prefix(network));
        Vec::from_iter(meant.filter_map(|network| Some((network, layers[network].get(&path)?))))
    };
    let mut found = find(path, is_neutral);
    if found.is_empty() {
        // A path may only look prefixed, as `transformer_blocks.0` does under `transformer_`.
        found = find(&layer.name, true);
    }
    // A network that reads the layer comes before one that only accepts it.
    found.sort_by_key(|(_, parts)| parts.is_empty());
    let mut outcome = Err("names a layer that is not there".to_owned());
    for (network, parts) in found {
        outcome = outcome.or_else(|_| place_in(layer, network, targets[network].tensors, parts));
    }
    outcome
}

/// Shares out the rows of a layer's changes among `parts`, of which there is one unless it is fused.
/// A layer that no picture reads may have none.
fn place_in(
    layer: &Layer,
    network: usize,
    tensors: &Tensors,
    parts: &[Piece],
) -> Result<Vec<Place>, String> {
    let mut places = Vec::new();
    for (role, change) in layer.changes.iter().filter(|_| !parts.is_empty()) {
        let own = change.delta.shape();
        let inputs = change.magnitudes.as_ref().filter(|magnitudes| magnitudes.of_inputs);
        let (mut stacked, mut inputs_fit) = ([0, own[1]], true);
        for Piece { layer, rows } in parts {
            let name = format!("{layer}.{role}");
            let stored = tensors.shape(&name).ok_or(format!("is for a layer with no {role}"))?;
            let (shape, first_row) = (as_matrix(stored), stacked[0]);
            let rows = rows.start.min(shape[0])..rows.end.min(shape[0]);
            // An inpainting UNet reads the latents first, and then its further channels.
            let [width, channels] = match *stored {
                [_, inputs, across, down]
                    if name == "conv_in.weight"
                        && inputs > LATENT_CHANNELS
                        && own[1]
                            == across.saturating_mul(down).saturating_mul(LATENT_CHANNELS) =>
                {
                    [own[1], LATENT_CHANNELS]
                }
                _ => [shape[1], stored.get(1).copied().unwrap_or(0)],
            };
            // A part of the wrong width must not be hidden by a later one of the right width.
            let columns = if width == own[1] { stacked[1] } else { width };
            stacked = [first_row.saturating_add(rows.len()), columns];
            inputs_fit &= inputs
                .is_none_or(|m| parts.len() == 1 && rows.len() == shape[0] && channels == m.count);
            places.push(Place { network, name, shape, rows, first_row, change: change.clone() });
        }
        if stacked != own {
            return Err(format!(
                "is for a {role} of shape {own:?}, and the model's is {stacked:?}"
            ));
        }
        if !inputs_fit {
            return Err("has magnitudes that are not one for each input".into());
        }
    }
    Ok(places)
}
