//! What a graph does with a back end.

use std::sync::Arc;

use crate::{Backend, CompileOptions, DeviceValue, Error, Graph, ParameterSource, Result, Tensor};

impl Graph {
    /// Checks the number and the types of an executable's inputs.
    pub fn check_inputs(&self, inputs: &[&DeviceValue]) -> Result<()> {
        if inputs.len() != self.inputs.len() {
            return Err(Error::InputCount { expected: self.inputs.len(), found: inputs.len() });
        }
        match self.inputs.iter().zip(inputs).find(|(slot, input)| slot.ty != *input.ty()) {
            None => Ok(()),
            Some((slot, input)) => Err(Error::InputType {
                name: slot.name.clone(),
                expected: slot.ty.clone(),
                found: input.ty().clone(),
            }),
        }
    }

    /// Compiles the graph and runs it once, from host to host. To run it again without packing and
    /// planning again, keep the executable of a [`Backend::weight_store`] instead.
    pub fn run_once(
        &self,
        backend: &dyn Backend,
        options: CompileOptions,
        parameters: Arc<dyn ParameterSource>,
        inputs: &[&Tensor],
    ) -> Result<Vec<Tensor>> {
        let inputs =
            inputs.iter().map(|input| backend.upload(input)).collect::<Result<Vec<_>>>()?;
        let mut executable = backend.weight_store(parameters)?.compile(self, options)?;
        let outputs = executable.run(&Vec::from_iter(&inputs), &mut ())?;
        outputs.iter().map(|output| backend.download(output)).collect()
    }
}
