use std::sync::Arc;

use crate::op::{Cost, Operand, Operation};
use crate::{Error, ParameterSource, Result, Tensor, TensorType};

/// The result of a node. It means something only to the builder that made it and to its graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(crate) usize);

impl Value {
    /// The node's position in [`Graph::nodes`].
    pub fn index(self) -> usize {
        self.0
    }
}

/// Where a node's value comes from.
#[derive(Debug, Clone)]
pub enum NodeKind {
    /// The input at this position of [`Graph::inputs`].
    Input(usize),
    /// The weight store's parameter of this name.
    Parameter(String),
    /// A small value that is part of the graph.
    Constant(Arc<Tensor>),
    /// An op on earlier values.
    Op(Operation),
}

impl NodeKind {
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Input(a), Self::Input(b)) => a == b,
            (Self::Parameter(a), Self::Parameter(b)) => a == b,
            (Self::Constant(a), Self::Constant(b)) => a.has_same_bits(b),
            // Nothing shows all the state of a user's op, not even its `Debug`.
            (Self::Op(Operation::Custom(_)), _) => false,
            // The derived `Debug` prints every attribute exactly. `==` would take -0 for 0.
            (Self::Op(a), Self::Op(b)) => format!("{a:?}") == format!("{b:?}"),
            _ => false,
        }
    }
}

/// One value of a graph, and how it is made.
#[derive(Debug, Clone)]
pub struct Node {
    pub(crate) kind: NodeKind,
    pub(crate) operands: Vec<Value>,
    pub(crate) ty: TensorType,
    pub(crate) scope: Arc<str>,
}

impl Node {
    /// Where the value comes from.
    pub fn kind(&self) -> &NodeKind {
        &self.kind
    }

    /// The node's op, if it has one.
    pub fn operation(&self) -> Option<&Operation> {
        match &self.kind {
            NodeKind::Op(operation) => Some(operation),
            _ => None,
        }
    }

    /// The op's operands.
    pub fn operands(&self) -> &[Value] {
        &self.operands
    }

    /// The value's type.
    pub fn ty(&self) -> &TensorType {
        &self.ty
    }

    /// The layer that the node belongs to, such as `unet.down_blocks.1.attentions.0`.
    pub fn scope(&self) -> &str {
        &self.scope
    }

    /// The node's value by its op's definition, on the host: slow, and right for every op.
    pub fn evaluate(&self, operands: &[Tensor]) -> Result<Tensor> {
        let op = self.operation().ok_or_else(|| self.error("it has no op"))?.op();
        let types = Vec::from_iter(operands.iter().map(Tensor::ty));
        if op.output_type(&Vec::from_iter(&types)).map_err(|why| self.error(why))? != self.ty {
            return Err(self.error("these are not its operands"));
        }
        let wide = Vec::from_iter(operands.iter().map(Tensor::to_f64));
        let operands = types.iter().zip(&wide);
        let operands = operands.map(|(ty, values)| Operand { shape: ty.shape(), values });
        let result = op.evaluate(&Vec::from_iter(operands), self.ty.shape());
        Tensor::from_f64(&self.ty, &result.map_err(|why| self.error(why))?)
            .map_err(|error| self.error(error))
    }

    /// An [`Error::Run`] that names this node.
    pub fn error(&self, reason: impl ToString) -> Error {
        let op = self.operation().map_or("value", |operation| operation.op().name());
        Error::Run { node: label(&self.scope, op), reason: reason.to_string() }
    }
}

pub(crate) fn label(scope: &str, what: &str) -> String {
    if scope.is_empty() { what.into() } else { format!("{what} in {scope}") }
}

/// A named input or output of a graph.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slot {
    pub(crate) name: String,
    pub(crate) ty: TensorType,
    pub(crate) value: Value,
}

impl Slot {
    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type.
    pub fn ty(&self) -> &TensorType {
        &self.ty
    }

    /// The node.
    pub fn value(&self) -> Value {
        self.value
    }
}

/// A checked computation with static shapes. It names its parameters and never holds them.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    pub(crate) inputs: Vec<Slot>,
    pub(crate) outputs: Vec<Slot>,
}

impl Graph {
    /// Every node, each after its operands.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Every node with its value.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Node)> {
        self.nodes.iter().enumerate().map(|(index, node)| (Value(index), node))
    }

    /// The inputs, in the order that they were declared.
    pub fn inputs(&self) -> &[Slot] {
        &self.inputs
    }

    /// The outputs, in the order that they were declared.
    pub fn outputs(&self) -> &[Slot] {
        &self.outputs
    }

    /// The name and shape of each parameter.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.nodes.iter().filter_map(|node| match &node.kind {
            NodeKind::Parameter(name) => Some((name.as_str(), node.ty.shape())),
            _ => None,
        })
    }

    /// Whether an executable of one graph can stand in for the other's, as a cache must know.
    ///
    /// It compares the inputs and outputs, and node by node the op with its attributes, the
    /// operands, the type, a constant's bits and a parameter's name. Scopes are only labels, and do
    /// not count. A [custom op](Operation::custom) cannot be compared, so a graph that has one is
    /// the same as no other graph, not even its clone.
    pub fn same_computation(&self, other: &Self) -> bool {
        let same = |(a, b): (&Node, &Node)| {
            a.operands == b.operands && a.ty == b.ty && a.kind.is_same(&b.kind)
        };
        std::ptr::eq(self, other)
            || self.inputs == other.inputs
                && self.outputs == other.outputs
                && self.nodes.len() == other.nodes.len()
                && self.nodes.iter().zip(&other.nodes).all(same)
    }

    /// Checks that the source has every parameter in its shape, without reading any.
    pub fn check_parameters(&self, source: &dyn ParameterSource) -> Result<()> {
        self.parameters().try_for_each(|(name, shape)| {
            source.parameter_of_shape(name, shape)?;
            Ok(())
        })
    }

    /// What computing one node costs.
    pub fn cost(&self, node: &Node) -> Cost {
        let operands: Vec<_> = node.operands.iter().map(|&value| self[value].ty()).collect();
        node.operation().map(|op| op.op().cost(&operands, &node.ty)).unwrap_or_default()
    }
}

impl std::ops::Index<Value> for Graph {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.0]
    }
}
