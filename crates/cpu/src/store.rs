use std::collections::HashMap;
use std::sync::Arc;

use inkwash_linalg::simd::Isa;
use inkwash_ops::cache::WeightKey;
use inkwash_ops::{
    CompileOptions, Conversion, Executable, Footprint, Graph, ParameterSource, Patches, Result,
    Value, WeightStore,
};

use crate::attention;
use crate::executable::Compiled;
use crate::narrow::Choice;
use crate::program::{Form, Program};
use crate::state::SharedState;
use crate::weights::{Layout, SharedCache, prepare};

pub(crate) struct Store {
    isa: Isa,
    choice: Choice,
    state: SharedState,
    cache: SharedCache,
}

impl Store {
    pub(crate) fn new(
        isa: Isa,
        choice: Choice,
        state: SharedState,
        source: Arc<dyn ParameterSource>,
    ) -> Self {
        Self { isa, choice, state, cache: SharedCache::new(source) }
    }

    /// The graph's program, and a key for each of its [`Program::parameters`].
    fn lower(
        &self,
        graph: &Graph,
        options: CompileOptions,
    ) -> Result<(Program, Vec<WeightKey<Layout>>)> {
        graph.check_parameters(self.cache.read().source())?;
        let program = Program::new(graph, options, self.choice.arithmetic(options), self.isa)?;
        let uses = program.parameters(graph).into_iter();
        let keys = uses.map(|used| self.key(graph, &program, used)).collect();
        Ok((program, keys))
    }

    fn key(
        &self,
        graph: &Graph,
        program: &Program,
        (value, name, form): (Value, &str, Form),
    ) -> WeightKey<Layout> {
        let rounding = program.narrow.get(&(value, form)).copied();
        WeightKey::new(name, graph[value].ty().elements(), Layout { form, isa: self.isa, rounding })
    }
}

impl WeightStore for Store {
    fn footprint(&self, graph: &Graph, options: CompileOptions) -> Result<Footprint> {
        let (program, keys) = self.lower(graph, options)?;
        let estimate = self.cache.read().estimate(&keys)?;
        let outputs: usize = graph.outputs().iter().map(|slot| slot.ty().elements()).sum();
        let values =
            (program.arena_length as u64 + outputs as u64).saturating_mul(size_of::<f32>() as u64);
        let work_space = {
            let context = &self.state.lock().context;
            let attention = attention::work_space(context, graph, program.arithmetic);
            context.work_space_bytes().saturating_add(attention) as u64
        };
        // The device keeps one buffer for each position in a step's list of weights.
        let mut merging = HashMap::<usize, u64>::new();
        for step in &program.steps {
            for (index, (value, name, shape)) in Program::weights(graph, step).enumerate() {
                let key = self.key(graph, &program, (value, name, Form::Packed(shape)));
                let most = merging.entry(index).or_default();
                *most = estimate.merge_bytes(&key).max(*most);
            }
        }
        let scratch = values.saturating_add(work_space + merging.values().sum::<u64>());
        Ok(Footprint { weights: estimate.new_bytes(), scratch })
    }

    fn compile(&self, graph: &Graph, options: CompileOptions) -> Result<Box<dyn Executable>> {
        let (program, keys) = self.lower(graph, options)?;
        let handles = self
            .cache
            .write()
            .load(&keys, |weight| prepare(&mut self.state.lock().context, weight))?;
        let uses = program.parameters(graph).into_iter().map(|(value, _, form)| (value, form));
        let (state, cache, handles) =
            (self.state.clone(), self.cache.clone(), uses.zip(handles).collect());
        Ok(Box::new(Compiled::new(state, cache, graph.clone(), program, handles)?))
    }

    fn set_patches(&self, patches: &Patches) -> Result<()> {
        let mut cache = self.cache.write();
        cache.set_patches(patches)?;
        cache.repack(|weight| prepare(&mut self.state.lock().context, weight))
    }

    fn conversions(&self, graph: &Graph, options: CompileOptions) -> Result<Vec<Conversion>> {
        let (_, keys) = self.lower(graph, options)?;
        self.cache.read().conversions(&keys)
    }

    fn resident_bytes(&self) -> Option<u64> {
        Some(self.cache.read().bytes())
    }

    fn evict_unused(&self) {
        self.cache.write().evict_unused();
    }
}
