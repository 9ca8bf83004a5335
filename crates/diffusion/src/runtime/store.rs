//! One network on the device: its packed weights, and the executables that it last ran.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use inkwash_ops::{
    Backend, Conversion, DeviceValue, Executable, Footprint, Graph, Patches, Tensor, WeightStore,
};

use super::devices::with_best_multiply;
use super::monitor::Monitor;
use super::network::Network;
use super::packing::ObservedSource;
use super::report::Stage;
use crate::Result;

/// Enough for a few sizes, each with its text, its control hints and its ControlNet windows.
const MOST_EXECUTABLES: usize = 16;

/// A network with a request's LoRAs.
#[derive(Clone)]
pub(crate) struct Adapted {
    pub network: Arc<Network>,
    pub patches: Patches,
    /// The weights that are copied to the device at each use, for want of room there.
    pub streamed: Arc<[String]>,
}

impl Adapted {
    pub(crate) fn plain(network: &Arc<Network>) -> Self {
        Self { network: network.clone(), patches: Patches::default(), streamed: Arc::default() }
    }

    /// Keeps LoRAs merged only as far as that takes `bytes` more than the weights do without them.
    pub(crate) fn merged_within(&self, bytes: u64) -> Self {
        Self { patches: self.patches.clone().with_spare_memory(bytes), ..self.clone() }
    }

    pub(crate) fn streaming(&self, names: &[String]) -> Self {
        Self { streamed: names.into(), ..self.clone() }
    }

    pub(crate) fn has_same_weights(&self, other: &Self) -> bool {
        let (own, others) = (&self.patches, &other.patches);
        Arc::ptr_eq(&self.network, &other.network)
            && !own.names().chain(others.names()).any(|name| own.differs(others, name))
    }
}

pub(crate) struct Store {
    backend: Arc<dyn Backend>,
    pub(super) adapted: Adapted,
    source: Arc<ObservedSource>,
    /// The most recently used is last.
    executables: Vec<Box<dyn Executable>>,
    weights: Box<dyn WeightStore>,
    /// What the footprints of its graphs said that they would pack, for a back end that keeps no count.
    compiled_bytes: u64,
    /// The attached files that it has packed weights of.
    attached: BTreeSet<usize>,
}

impl Store {
    /// Packs nothing yet, so its footprints are totals.
    pub(crate) fn new(backend: &Arc<dyn Backend>, adapted: &Adapted) -> Result<Self> {
        let source = Arc::new(ObservedSource::new(adapted.network.clone()));
        let weights = backend.weight_store(source.clone())?;
        weights.set_patches(&with_best_multiply(adapted.patches.clone()))?;
        weights.set_streamed(&adapted.streamed);
        let (backend, adapted) = (backend.clone(), adapted.clone());
        let (executables, compiled_bytes, attached) = Default::default();
        Ok(Self { backend, adapted, source, executables, weights, compiled_bytes, attached })
    }

    /// What `graph` would add to the device's memory. It also checks the graph's weights.
    pub(crate) fn footprint(&self, graph: &Graph) -> Result<Footprint> {
        self.adapted.network.check(graph)?;
        Ok(self.weights.footprint(graph, self.adapted.network.options())?)
    }

    /// As [`Self::footprint`], for graphs that run one after another. A weight that several use is
    /// counted once, by its share of the later graph's elements.
    pub(crate) fn joint_footprint<'a>(
        &self,
        graphs: impl IntoIterator<Item = &'a Graph>,
    ) -> Result<Footprint> {
        let (mut seen, mut joint) = (HashSet::new(), Footprint::default());
        for graph in graphs {
            let (own, mut all, mut new) = (self.footprint(graph)?, 0, 0);
            for (name, shape) in graph.parameters() {
                let elements = shape.iter().product::<usize>() as u128;
                all += elements;
                new += if seen.insert(name) { elements } else { 0 };
            }
            joint.weights += (u128::from(own.weights) * new / all.max(1)) as u64;
            joint.scratch = joint.scratch.max(own.scratch);
        }
        Ok(joint)
    }

    /// A note if the device cannot use the encoding of these graphs' weights, and holds them wider.
    /// That always happens to a few small ones, such as biases, which are not worth a note.
    pub(crate) fn widening<'a>(
        &self,
        graphs: impl IntoIterator<Item = &'a Graph>,
    ) -> Result<Option<String>> {
        let (network, mut widened) = (&self.adapted.network, Vec::new());
        for graph in graphs {
            let conversions = self.weights.conversions(graph, network.options())?;
            widened.extend(conversions.into_iter().filter(Conversion::widens));
        }
        widened.sort_by(|a, b| a.name.cmp(&b.name));
        widened.dedup_by(|a, b| a.name == b.name);
        let growth = |one: &Conversion| one.packed_bytes.saturating_sub(one.stored_bytes);
        let total: u64 = widened.iter().map(growth).sum();
        let largest = widened.iter().max_by_key(|one| growth(one));
        Ok(largest.filter(|_| total > network.tensors().stored_bytes() / 10).map(|one| {
            format!(
                "this device widens the {}'s weights from {:?} to {:?}, which takes {} MiB more",
                network.part,
                one.from,
                one.to,
                total.div_ceil(1 << 20)
            )
        }))
    }

    /// A note if some of these graphs' weights are streamed. The store is empty.
    pub(crate) fn streaming(&self, graphs: &[&Graph]) -> Result<Option<String>> {
        if self.adapted.streamed.is_empty() {
            return Ok(None);
        }
        // Merged LoRAs would count as weights that the file does not have.
        let plain = Adapted::plain(&self.adapted.network);
        let weights = |adapted: &Adapted| -> Result<u64> {
            Ok(Self::new(&self.backend, adapted)?.joint_footprint(graphs.iter().copied())?.weights)
        };
        let (all, resident) =
            (weights(&plain)?, weights(&plain.streaming(&self.adapted.streamed))?);
        Ok(Some(format!(
            "to fit in the device's memory, {} of the {}'s {} MiB of weights are streamed from \
             the file each time that it runs",
            all.saturating_sub(resident).div_ceil(1 << 20),
            plain.network.part,
            all.div_ceil(1 << 20)
        )))
    }

    /// The memory that its packed weights take.
    pub(super) fn bytes(&self) -> u64 {
        self.weights.resident_bytes().unwrap_or(self.compiled_bytes)
    }

    /// The part of [`Self::bytes`] that none of `graphs` uses.
    pub(super) fn bytes_besides(&self, graphs: &[&Graph]) -> Result<u64> {
        let empty = Self::new(&self.backend, &self.adapted)?;
        let weights = |store: &Self| store.joint_footprint(graphs.iter().copied());
        let (all, missing) = (weights(&empty)?.weights, weights(self)?.weights);
        Ok(self.bytes().saturating_sub(all.saturating_sub(missing)))
    }

    /// How many attached files it has packed that none of `graphs` uses.
    pub(super) fn attached_besides(&self, graphs: &[&Graph]) -> usize {
        let used = graphs.iter().flat_map(|graph| Network::attached_in(graph)).collect();
        self.attached.difference(&used).count()
    }

    /// Changes the weights under the executables. After an error the store must be dropped.
    pub(super) fn adapt(&mut self, adapted: &Adapted, monitor: &mut Monitor<'_>) -> Result<()> {
        let (new, old) = (&adapted.patches, &self.adapted.patches);
        if self.adapted.has_same_weights(adapted) && new.spare_memory() == old.spare_memory() {
            return Ok(());
        }
        let changed = BTreeSet::from_iter(new.names().chain(old.names())).len();
        let (patches, weights) = (with_best_multiply(new.clone()), &self.weights);
        self.source.observe(changed, monitor, || weights.set_patches(&patches))?;
        self.adapted = adapted.clone();
        Ok(())
    }

    /// An executable that the caller keeps.
    pub(crate) fn compile(
        &mut self,
        graph: &Graph,
        monitor: &mut Monitor<'_>,
    ) -> Result<Box<dyn Executable>> {
        let (bytes, weights) = (self.footprint(graph)?.weights, &self.weights);
        let options = self.adapted.network.options();
        let compile = || weights.compile(graph, options);
        let executable = match bytes {
            0 => compile()?,
            _ => self.source.observe(graph.parameters().count(), monitor, compile)?,
        };
        self.compiled_bytes += bytes;
        self.attached.extend(Network::attached_in(graph));
        Ok(executable)
    }

    /// Compiles `graph` unless the same one is cached. One that has left the cache is compiled again,
    /// which packs nothing.
    pub(crate) fn executable(
        &mut self,
        graph: &Graph,
        monitor: &mut Monitor<'_>,
    ) -> Result<&mut dyn Executable> {
        let cached = self.executables.iter().rposition(|own| own.graph().same_computation(graph));
        let executable = match cached {
            Some(index) => self.executables.remove(index),
            None => monitor.loading(|monitor| self.compile(graph, monitor))?,
        };
        if self.executables.len() == MOST_EXECUTABLES {
            self.executables.remove(0);
        }
        let last = self.executables.len();
        self.executables.push(executable);
        Ok(&mut *self.executables[last])
    }

    /// Runs `graph` on inputs from the host. Its results stay on the device.
    pub(crate) fn run(
        &mut self,
        graph: &Graph,
        inputs: &[Tensor],
        stage: Stage,
        monitor: &mut Monitor<'_>,
    ) -> Result<Vec<DeviceValue>> {
        let backend = self.backend.clone();
        let executable = self.executable(graph, monitor)?;
        monitor.during(stage, |monitor| {
            let inputs = inputs.iter().map(|input| backend.upload(input));
            let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
            Ok(executable.run(&Vec::from_iter(&inputs), monitor)?)
        })
    }

    /// As [`Self::run`], and brings the results to the host.
    pub(crate) fn run_to_host(
        &mut self,
        graph: &Graph,
        inputs: &[Tensor],
        stage: Stage,
        monitor: &mut Monitor<'_>,
    ) -> Result<Vec<Tensor>> {
        let values = self.run(graph, inputs, stage, monitor)?;
        monitor.during(stage, |_| values.iter().map(|v| Ok(self.backend.download(v)?)).collect())
    }
}

#[cfg(test)]
mod tests {
    use inkwash_ops::op::Unary;
    use inkwash_ops::{CompileOptions, GraphBuilder, TensorType};
    use inkwash_weights::Model;

    use super::*;

    #[test]
    fn graphs_that_differ_only_in_an_op_or_a_constant_get_their_own_executables() {
        let folder = tempfile::tempdir().unwrap();
        inkwash_synthetic::Checkpoint::tiny_ddpm().write(folder.path()).unwrap();
        let tensors = Model::from_path(folder.path()).unwrap().tensors("unet").unwrap();
        let network = Arc::new(Network::new("unet", tensors, CompileOptions::default()));
        let backend: Arc<dyn Backend> = Arc::new(inkwash_cpu::Cpu::new(None).unwrap());
        let mut store = Store::new(&backend, &Adapted::plain(&network)).unwrap();
        let mut run = |function, addend| {
            let mut g = GraphBuilder::new();
            let (x, addend) = (g.input("x", TensorType::f32([1])), g.scalar(addend));
            let x = g.unary(x, function);
            let y = g.add(x, addend);
            g.output("y", y);
            let (graph, input) = (g.finish().unwrap(), [Tensor::from_f32(&[1], &[-2.0]).unwrap()]);
            let outputs =
                Monitor::unwatched(|m| store.run_to_host(&graph, &input, Stage::Prompt, m));
            (outputs.unwrap()[0].to_f64()[0], store.executables.len())
        };
        assert_eq!(run(Unary::Abs, 10.0), (12.0, 1));
        assert_eq!(run(Unary::Relu, 10.0), (10.0, 2));
        assert_eq!(run(Unary::Relu, 20.0), (20.0, 3));
        assert_eq!(run(Unary::Abs, 10.0), (12.0, 3));
    }
}
