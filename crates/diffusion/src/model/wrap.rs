//! Makes a network's convolutions wrap around the picture's edges, as circular padding does.

use inkwash_ops::op::{Conv, Operation};
use inkwash_ops::{Graph, GraphBuilder, NodeKind, Value};

use crate::Result;

/// `graph`, with each convolution's zero padding replaced by the opposite edge. `axes` says
/// whether that is done for the rows, and for the columns.
pub(crate) fn wrapped(graph: Graph, axes: [bool; 2]) -> Result<Graph> {
    if axes == [false; 2] {
        return Ok(graph);
    }
    let (mut builder, mut copies) = (GraphBuilder::new(), Vec::<Value>::new());
    for node in graph.nodes() {
        let mut operands = Vec::from_iter(node.operands().iter().map(|from| copies[from.index()]));
        copies.push(builder.scoped(node.scope(), |net| match node.kind() {
            NodeKind::Input(i) => net.input(graph.inputs()[*i].name(), node.ty().clone()),
            NodeKind::Parameter(name) => net.parameter(name, node.ty().shape()),
            NodeKind::Constant(tensor) => net.constant((**tensor).clone()),
            NodeKind::Op(Operation::Conv(conv)) => {
                let mut padding = conv.padding;
                for axis in (0..2).filter(|&axis| axes[axis]) {
                    let sides = [axis, axis + 2].map(|side| std::mem::take(&mut padding[side]));
                    operands[0] = padded(net, operands[0], 1 + axis, sides);
                }
                net.apply(Conv { padding, ..*conv }, &operands)
            }
            NodeKind::Op(operation) => net.apply(operation.clone(), &operands),
        }));
    }
    graph
        .outputs()
        .iter()
        .for_each(|slot| builder.output(slot.name(), copies[slot.value().index()]));
    Ok(builder.finish()?)
}

fn padded(net: &mut GraphBuilder, x: Value, axis: usize, [before, after]: [usize; 2]) -> Value {
    let length = net.dims::<4>(x)[axis];
    let end = (before > 0).then(|| net.slice(x, axis, length.saturating_sub(before)..length));
    let start = (after > 0).then(|| net.slice(x, axis, 0..after));
    match Vec::from_iter(end.into_iter().chain([x]).chain(start))[..] {
        [alone] => alone,
        ref parts => net.concat(parts, axis),
    }
}
