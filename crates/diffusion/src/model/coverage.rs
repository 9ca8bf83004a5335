//! Refuses weights with layers that their config leaves out, which would be half applied.

use inkwash_ops::Graph;
use inkwash_weights::{Model, Tensors, excerpt};

use crate::{Error, Result};

/// The config of a network, which knows the layers that it has a place for.
pub(crate) trait Coverage {
    /// Graphs that between them use each of its layers.
    fn graphs(&self) -> Result<Vec<Graph>>;

    /// How the names of the layers start whose presence the config decides. Other tensors are
    /// leftovers, such as `model_ema.*`.
    fn layer_prefixes(&self) -> &'static [&'static str];

    /// What comes before the names of its layers in its graphs.
    fn scope(&self) -> &'static str {
        ""
    }

    /// The `stored` weights as its graphs read them.
    fn view(&self, stored: Tensors) -> Tensors {
        stored
    }

    /// The weights of `model`'s `part`, if this config has a place for all of their layers.
    fn tensors(&self, model: &Model, part: &str) -> Result<Tensors> {
        let tensors = self.view(model.tensors(part)?);
        // A single file's configs follow from its tensors.
        if model.is_file() {
            return Ok(tensors);
        }
        let graphs = self.graphs()?;
        let used = graphs.iter().flat_map(Graph::parameters);
        let used = Vec::from_iter(used.filter_map(|(name, _)| name.strip_prefix(self.scope())));
        let mut unused = tensors.names_besides(used.iter().copied());
        unused.retain(|name| {
            name.ends_with(".weight")
                && self.layer_prefixes().iter().any(|start| name.starts_with(start))
        });
        let Some(example) = unused.first().map(|name| excerpt(name)) else { return Ok(tensors) };
        // A layer under a wrong name is better reported as the one that is missing.
        if let Some(name) = used.into_iter().find(|name| tensors.shape(name).is_none()) {
            let cause = inkwash_ops::Error::MissingParameter(name.into());
            return Err(Error::Tensor { path: tensors.path().into(), cause });
        }
        let problem = format!(
            "the config has no place for {} of these layers, such as `{example}`; \
             check that these weights belong with the config beside them",
            unused.len()
        );
        Err(Error::Config { path: tensors.path().into(), problem })
    }
}
