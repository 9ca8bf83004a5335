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
        let is_lone_transformer =
            model.is_file() && model.optional_config("transformer", "config.json")?.is_some();
        // Stable Diffusion's files are full of what merging left, and their configs follow from the rest.
        if model.is_file() && !is_lone_transformer {
            return Ok(tensors);
        }
        let graphs = self.graphs()?;
        let used = graphs.iter().flat_map(Graph::parameters);
        let used = Vec::from_iter(used.filter_map(|(name, _)| name.strip_prefix(self.scope())));
        let mut unused = tensors.names_besides(used.iter().copied());
        // No config says that a lone file is of the family, so blocks of any name may be a relative's.
        let is_block = |name: &str| {
            let is_numbered = name.split('.').any(|word| word.parse::<usize>().is_ok());
            is_lone_transformer && part == "transformer" && is_numbered
        };
        unused.retain(|name| {
            name.ends_with(".weight")
                && (is_block(name)
                    || self.layer_prefixes().iter().any(|start| name.starts_with(start)))
        });
        let Some(example) = unused.first().map(|name| excerpt(name)) else { return Ok(tensors) };
        // A layer under a wrong name is better reported as the one that is missing.
        if let Some(name) = used.into_iter().find(|name| tensors.shape(name).is_none()) {
            let cause = inkwash_ops::Error::MissingParameter(name.into());
            return Err(Error::Tensor { path: tensors.path().into(), cause });
        }
        let (whose, remedy) = match is_lone_transformer {
            true => ("its family", "use a file of the plain model"),
            false => ("the config", "check that these weights belong with the config beside them"),
        };
        let count = unused.len();
        let problem = format!(
            "{whose} has no place for {count} of these layers, such as `{example}`; {remedy}"
        );
        Err(Error::Config { path: tensors.path().into(), problem })
    }
}
