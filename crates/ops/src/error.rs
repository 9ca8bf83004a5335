use crate::{Encoding, TensorType};

/// What can go wrong in building, compiling or running a graph.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A node's operands do not suit its op.
    #[error("{node}: {reason}")]
    Graph {
        /// The node's scope and op.
        node: String,
        /// What is wrong, with the operands' shapes.
        reason: String,
    },
    /// A tensor's values do not suit its shape or the use made of them.
    #[error("{0}")]
    Tensor(String),
    /// The parameter source has no tensor of this name.
    #[error("the tensor `{0}` is missing")]
    MissingParameter(String),
    /// A stored parameter has another shape than the graph needs.
    #[error("the tensor `{name}` has shape {found:?}, but {expected:?} is needed")]
    ParameterShape {
        /// The parameter's name.
        name: String,
        /// The graph's shape.
        expected: Vec<usize>,
        /// The stored shape.
        found: Vec<usize>,
    },
    /// A stored parameter cannot be read.
    #[error("the tensor `{name}` cannot be read: {reason}")]
    UnreadableParameter {
        /// The parameter's name.
        name: String,
        /// Why not.
        reason: String,
    },
    /// An executable got too few or too many inputs.
    #[error("{found} inputs were given, but the graph has {expected}")]
    InputCount {
        /// How many the graph declares.
        expected: usize,
        /// How many were given.
        found: usize,
    },
    /// An input has another type or shape than the graph declares.
    #[error("the input `{name}` is {found}, but {expected} is needed")]
    InputType {
        /// The input's name.
        name: String,
        /// What the graph declares.
        expected: TensorType,
        /// What was given.
        found: TensorType,
    },
    /// A value was given to another back end than the one that holds it.
    #[error("a value belongs to another back end; download it there and upload it here")]
    ForeignValue,
    /// A node could not be computed, as when an index is out of range.
    #[error("{node}: {reason}")]
    Run {
        /// The node's scope and op.
        node: String,
        /// Why not.
        reason: String,
    },
    /// The device cannot provide the memory.
    #[error("out of memory: {bytes} bytes could not be allocated in one piece")]
    OutOfMemory {
        /// The size of the allocation that failed.
        bytes: u64,
    },
    /// The driver has reset or lost the device, and all that was on it.
    #[error("the device was lost, as after a driver reset; try again, or choose another device")]
    DeviceLost,
    /// The device cannot be used.
    #[error("{0}")]
    Device(String),
    /// The observer asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// The back end neither computes with a parameter's encoding nor converts it.
    #[error("the tensor `{name}` is stored as {encoding:?}, which this device cannot use")]
    #[non_exhaustive]
    UnsupportedEncoding {
        /// The parameter's name.
        name: String,
        /// Its encoding.
        encoding: Encoding,
    },
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
