//! One network's weights, as its files hold them.

use std::sync::OnceLock;

use inkwash_ops::{CompileOptions, Graph, Parameter, ParameterSource};
use inkwash_weights::Tensors;

use crate::{Error, Result};

/// What the names of attached weights start with. A number and a dot follow.
const ATTACHED: &str = "controlnet.";

pub(crate) struct Network {
    /// The part of its model, such as `vae`. A single file holds several.
    pub(super) part: &'static str,
    tensors: Tensors,
    options: CompileOptions,
    attached: Attached,
}

/// The ControlNets that run inside this network's graphs. The list only grows, because parameters
/// borrow from it while a weight store shares it.
#[derive(Default)]
struct Attached(OnceLock<(Tensors, Box<Attached>)>);

impl Network {
    pub(super) fn new(part: &'static str, tensors: Tensors, options: CompileOptions) -> Self {
        Self { part, tensors, options, attached: Attached::default() }
    }

    pub(crate) fn tensors(&self) -> &Tensors {
        &self.tensors
    }

    pub(crate) fn options(&self) -> CompileOptions {
        self.options
    }

    /// Whether `other` has the same weights and runs them alike.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        (self.part, self.options) == (other.part, other.options)
            && self.tensors.has_same_files(&other.tensors)
    }

    /// Lets this network's graphs use another file's weights, and returns the scope that names them.
    /// A file keeps its scope, and so its packed weights, until it is replaced.
    pub(crate) fn attach(&self, tensors: &Tensors) -> String {
        let (mut link, mut index) = (&self.attached, 0);
        loop {
            let is_new = link.0.set((tensors.clone(), Box::default())).is_ok();
            let (known, rest) = link.0.wait();
            if is_new || known.has_same_files(tensors) {
                return format!("{ATTACHED}{index}");
            }
            (link, index) = (rest, index + 1);
        }
    }

    /// The numbers of the attached files whose weights `graph` uses, with repeats.
    pub(super) fn attached_in(graph: &Graph) -> impl Iterator<Item = usize> {
        graph.parameters().filter_map(|(name, _)| Some(split_scope(name)?.0))
    }

    /// Checks the name and shape of each weight that `graph` uses, and reads none.
    pub(super) fn check(&self, graph: &Graph) -> Result<()> {
        graph.parameters().try_for_each(|(name, shape)| {
            let (tensors, name) = self.find(name);
            let found = tensors.parameter_of_shape(name, shape);
            found.map(drop).map_err(|cause| Error::Tensor { path: tensors.path().into(), cause })
        })
    }

    /// The file that should have `name`, and what it is called there.
    fn find<'a>(&self, name: &'a str) -> (&Tensors, &'a str) {
        let mut links = std::iter::successors(self.attached.0.get(), |(_, rest)| rest.0.get());
        let attached = split_scope(name).and_then(|(i, name)| Some((&links.nth(i)?.0, name)));
        attached.unwrap_or((&self.tensors, name))
    }
}

fn split_scope(name: &str) -> Option<(usize, &str)> {
    let (index, name) = name.strip_prefix(ATTACHED)?.split_once('.')?;
    Some((index.parse().ok()?, name))
}

impl ParameterSource for Network {
    fn parameter(&self, name: &str) -> inkwash_ops::Result<Parameter<'_>> {
        let (tensors, name) = self.find(name);
        tensors.parameter(name)
    }

    fn release(&self, name: &str) {
        let (tensors, name) = self.find(name);
        tensors.release(name);
    }
}
