//! Finds the patterns of [`super`] in a graph.

use std::collections::BTreeMap;

use super::{Epilogue, Fusion, Layer, Norm, PixelNorm, Product, Source, Step, StepKind};
use crate::op::{Binary, Conv, Operation, Slice, Unary};
use crate::{Graph, Value};

/// The steps that compute a graph's outputs, in order. Nodes that no output needs are left out.
///
/// Only the `accepted` fusions are made, so one that a later release adds surprises no back end.
pub fn fuse(graph: &Graph, accepted: &[Fusion]) -> Vec<Step> {
    Matcher::new(graph, accepted).steps()
}

struct Matcher<'a> {
    graph: &'a Graph,
    accepted: &'a [Fusion],
    /// Who reads each value, once per use; `None` is a graph output.
    readers: Vec<Vec<Option<Value>>>,
    claimed: Vec<bool>,
    /// Each step under its last node, where all that it reads has been computed.
    steps: BTreeMap<Value, Step>,
}

impl<'a> Matcher<'a> {
    fn new(graph: &'a Graph, accepted: &'a [Fusion]) -> Self {
        let mut readers = vec![Vec::new(); graph.nodes().len()];
        for output in graph.outputs() {
            readers[output.value().0].push(None);
        }
        for (value, node) in graph.iter().rev() {
            if !readers[value.0].is_empty() {
                node.operands().iter().for_each(|operand| readers[operand.0].push(Some(value)));
            }
        }
        let claimed = readers.iter().map(Vec::is_empty).collect();
        Self { graph, accepted, readers, claimed, steps: BTreeMap::new() }
    }

    fn steps(mut self) -> Vec<Step> {
        self.for_unclaimed(|matcher, value, operation| match operation {
            Operation::Conv(conv) => matcher.gemm(value, Some(*conv)),
            Operation::Linear(_) => matcher.gemm(value, None),
            _ => {}
        });
        self.for_unclaimed(|matcher, value, _| matcher.group_norm(value));
        self.for_unclaimed(|matcher, value, operation| match operation {
            Operation::Concat(concat) => matcher.split_concat(value, concat.axis),
            Operation::Attention(_) => matcher.join_projections(value),
            _ => {}
        });
        self.for_unclaimed(|matcher, value, operation| {
            if !matches!(operation, Operation::Reshape(_)) {
                matcher.add(value, StepKind::Single(value), vec![value]);
            }
        });
        self.steps.into_values().collect()
    }

    fn accepts(&self, fusion: Fusion) -> bool {
        self.accepted.contains(&fusion)
    }

    fn for_unclaimed(&mut self, visit: impl Fn(&mut Self, Value, &Operation)) {
        for (value, node) in self.graph.iter() {
            if let Some(operation) = node.operation().filter(|_| !self.claimed[value.0]) {
                visit(self, value, operation);
            }
        }
    }

    fn add(&mut self, last: Value, kind: StepKind, nodes: Vec<Value>) {
        nodes.iter().for_each(|node| self.claimed[node.0] = true);
        self.steps.insert(last, Step { kind, nodes, chain: None });
    }

    fn shape(&self, value: Value) -> &'a [usize] {
        self.graph[value].ty().shape()
    }

    fn operand(&self, value: Value) -> Value {
        self.graph[value].operands()[0]
    }

    /// The op of a value that no step has taken and that is read only once.
    fn single_use_op(&self, value: Value) -> Option<&'a Operation> {
        let single_use = !self.claimed[value.0] && self.readers[value.0].len() == 1;
        self.graph[value].operation().filter(|_| single_use)
    }

    /// The one node that reads a value, if no step has taken it.
    fn sole_reader(&self, value: Value) -> Option<(Value, &'a Operation)> {
        match self.readers[value.0][..] {
            [Some(reader)] if !self.claimed[reader.0] => {
                Some((reader, self.graph[reader].operation()?))
            }
            _ => None,
        }
    }

    fn norm(&self, value: Value, silu: bool) -> Option<Norm> {
        match (self.graph[value].operation()?, self.graph[value].operands()) {
            (&Operation::GroupNorm(op), &[_, gain, shift]) => Some(Norm { op, gain, shift, silu }),
            _ => None,
        }
    }

    fn pixel_norm(&self, value: Value, silu: bool) -> Option<PixelNorm> {
        match (self.single_use_op(value)?, self.graph[value].operands()) {
            (&Operation::RmsNorm(op), &[_, gain])
                if self.shape(value).ends_with(self.shape(gain)) =>
            {
                Some(PixelNorm { op, gain, silu })
            }
            _ => None,
        }
    }

    fn group_norm(&mut self, value: Value) {
        let silu = self.sole_reader(value).filter(|(_, operation)| {
            matches!(operation, Operation::Unary(Unary::Silu)) && self.accepts(Fusion::NormSilu)
        });
        let Some(norm) = self.norm(value, silu.is_some()) else { return };
        let source = Source {
            parts: vec![self.operand(value)],
            norm: Some(norm),
            pixel_norm: None,
            upsample: false,
        };
        let nodes: Vec<_> = [value].into_iter().chain(silu.map(|(reader, _)| reader)).collect();
        let output = nodes[nodes.len() - 1];
        self.add(output, StepKind::GroupNorm { source, output }, nodes);
    }

    fn gemm(&mut self, value: Value, conv: Option<Conv>) {
        let operands = self.graph[value].operands();
        let mut nodes = vec![value];
        let epilogue = self.epilogue(value, conv.is_none(), &mut nodes);
        let output = nodes[nodes.len() - 1];
        let source = self.source(operands[0], conv.is_some(), &mut nodes);
        let layer = Layer { weight: operands[1], bias: operands.get(2).copied(), epilogue, output };
        self.add(output, StepKind::Product(Product { source, conv, layers: vec![layer] }), nodes);
    }

    /// Walks back from a GEMM's input, adding what it fuses to `nodes`.
    fn source(&self, mut input: Value, is_conv: bool, nodes: &mut Vec<Value>) -> Source {
        let upsample = is_conv && self.accepts(Fusion::Upsample) && self.doubles(input);
        if upsample {
            nodes.push(input);
            input = self.operand(input);
        }
        let silu = matches!(self.single_use_op(input), Some(Operation::Unary(Unary::Silu)));
        let normalised = if silu { self.operand(input) } else { input };
        let norm = self.single_use_op(normalised).and_then(|_| self.norm(normalised, silu));
        let norm = norm.filter(|_| {
            self.accepts(Fusion::NormProduct) && (!silu || self.accepts(Fusion::NormSilu))
        });
        let pixel_norm = self
            .pixel_norm(normalised, silu)
            .filter(|_| is_conv && self.accepts(Fusion::PixelNorm));
        if norm.is_some() || pixel_norm.is_some() {
            nodes.extend(silu.then_some(input).into_iter().chain([normalised]));
            input = self.operand(normalised);
        }
        Source { parts: vec![input], norm, pixel_norm, upsample }
    }

    fn doubles(&self, value: Value) -> bool {
        let Some(Operation::Resize(resize)) = self.single_use_op(value) else { return false };
        let from = self.shape(self.operand(value));
        (resize.height, resize.width) == (2 * from[1], 2 * from[2])
    }

    /// Walks on from a GEMM, adding what it fuses to `nodes`, the last one last.
    fn epilogue(&self, gemm: Value, is_linear: bool, nodes: &mut Vec<Value>) -> Epilogue {
        if let Some(geglu) = self.geglu(gemm).filter(|_| is_linear) {
            nodes.extend(geglu);
            return Epilogue::Geglu;
        }
        if let Some((reader, &Operation::Unary(function))) = self.sole_reader(gemm)
            && self.accepts(Fusion::Activation)
        {
            nodes.push(reader);
            return Epilogue::Activation(function);
        }
        let shape = self.shape(gemm);
        let mut per_picture = shape.to_vec();
        per_picture.iter_mut().take(shape.len() - 1).skip(1).for_each(|length| *length = 1);
        let mut addend = |fusion, wanted: &[usize]| {
            let so_far = nodes[nodes.len() - 1];
            let (sum, Operation::Binary(Binary::Add)) = self.sole_reader(so_far)? else {
                return None;
            };
            let other = *self.graph[sum].operands().iter().find(|&&value| value != so_far)?;
            (self.accepts(fusion) && self.shape(other) == wanted).then(|| {
                nodes.push(sum);
                other
            })
        };
        let has_pixels = per_picture != shape;
        let picture_bias = has_pixels.then(|| addend(Fusion::PictureBias, &per_picture)).flatten();
        Epilogue::Add { picture_bias, residual: addend(Fusion::Residual, shape) }
    }

    /// The two slices, the GELU and the multiplication.
    fn geglu(&self, gemm: Value) -> Option<[Value; 4]> {
        let shape = self.shape(gemm);
        let (axis, channels) = (shape.len() - 1, shape[shape.len() - 1]);
        let readers = &self.readers[gemm.0];
        if !self.accepts(Fusion::Geglu) || readers.len() != 2 || channels % 2 != 0 {
            return None;
        }
        let half = |start| {
            let wanted = Slice { axis, start, end: start + channels / 2 };
            readers.iter().flatten().copied().find(|&reader| {
                matches!(self.single_use_op(reader), Some(Operation::Slice(slice)) if *slice == wanted)
            })
        };
        let (value, gate) = (half(0)?, half(channels / 2)?);
        let (gelu, Operation::Unary(Unary::GeluErf)) = self.sole_reader(gate)? else { return None };
        let (result, Operation::Binary(Binary::Mul)) = self.sole_reader(gelu)? else { return None };
        (self.sole_reader(value)?.0 == result).then_some([value, gate, gelu, result])
    }

    /// Drops a concatenation of channels if every reader can read its parts instead.
    fn split_concat(&mut self, concat: Value, axis: usize) {
        if !self.accepts(Fusion::Concat) || axis + 1 != self.shape(concat).len() {
            return;
        }
        let sources = self.steps.values_mut().filter_map(|step| match &mut step.kind {
            StepKind::Product(Product { source, .. }) | StepKind::GroupNorm { source, .. } => {
                Some(source)
            }
            StepKind::Single(_) => None,
        });
        let sources: Vec<_> = sources.filter(|source| source.parts == [concat]).collect();
        if sources.len() == self.readers[concat.0].len() {
            for source in sources {
                source.parts = self.graph[concat].operands().to_vec();
            }
            self.claimed[concat.0] = true;
        }
    }

    /// Moves each projection of an attention into a later one with the same input.
    fn join_projections(&mut self, attention: Value) {
        if !self.accepts(Fusion::Qkv) {
            return;
        }
        let mut projections = self.graph[attention].operands().to_vec();
        projections.retain(|value| self.readers[value.0].len() == 1);
        projections.sort();
        for (position, &early) in projections.iter().enumerate() {
            let Some(source) = self.plain_linear_source(early) else { continue };
            let same = |&&late: &&Value| self.plain_linear_source(late) == Some(source);
            let Some(late) = projections[position + 1..].iter().find(same) else { continue };
            if let Some(Step { kind: StepKind::Product(moved), nodes, .. }) =
                self.steps.remove(&early)
                && let Some(step) = self.steps.get_mut(late)
                && let StepKind::Product(gemm) = &mut step.kind
            {
                gemm.layers.splice(0..0, moved.layers);
                step.nodes.splice(0..0, nodes);
            }
        }
    }

    fn plain_linear_source(&self, value: Value) -> Option<&Source> {
        match (self.graph[value].operation()?, &self.steps.get(&value)?.kind) {
            (Operation::Linear(_), StepKind::Product(gemm)) => Some(&gemm.source),
            _ => None,
        }
    }
}
