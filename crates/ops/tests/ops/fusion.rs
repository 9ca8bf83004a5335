use std::collections::HashSet;

use inkwash_ops::fusion::{Epilogue, Fusion, Product, Step, StepKind, fuse};
use inkwash_ops::op::{Conv, GroupNorm, Unary};
use inkwash_ops::plan::storage_of;
use inkwash_ops::{Graph, GraphBuilder, TensorType, Value};

const ALL: [Fusion; 9] = {
    use Fusion::*;
    [NormSilu, NormProduct, Concat, Upsample, PictureBias, Residual, Activation, Geglu, Qkv]
};

/// Each pattern once. The node of the index `shown` is an output too.
fn network(shown: Option<usize>) -> Graph {
    let mut b = GraphBuilder::new();
    let x = b.input("x", TensorType::f32([2, 3, 3, 2]));
    let time = b.input("time", TensorType::f32([2, 1, 1, 4]));
    let skip = b.input("skip", TensorType::f32([2, 6, 6, 4]));
    let (gain, filter) = (b.parameter("gain", &[4]), b.parameter("filter", &[4, 4, 3, 3]));
    let matrix = b.parameter("matrix", &[4, 4]);

    let h = b.concat(&[x, x], 3);
    let h = b.group_norm(h, gain, gain, GroupNorm { groups: 2, epsilon: 1e-5 });
    let h = b.unary(h, Unary::Silu);
    let h = b.resize(h, 6, 6);
    let h = b.conv(h, filter, None, Conv::padded(1));
    let h = b.add(h, time);
    let h = b.add(skip, h);
    let h = b.reshape(h, &[2, 36, 4]);
    let projections = [(); 3].map(|()| b.linear(h, matrix, None));
    let h = b.attention(projections, 2, false);
    let h = b.linear(h, matrix, None);
    let h = b.unary(h, Unary::Tanh);
    let h = b.linear(h, matrix, Some(gain));
    let y = b.geglu(h);
    b.output("y", y);
    // No output needs this, so it must not count as a reader.
    b.unary(h, Unary::Exp);
    if let Some(index) = shown {
        b.output("shown", network(None).iter().nth(index).unwrap().0);
    }
    b.finish().unwrap()
}

fn uses(step: &Step, fusion: Fusion) -> bool {
    let (source, layers) = match &step.kind {
        StepKind::Product(Product { source, layers, .. }) => (source, &layers[..]),
        StepKind::GroupNorm { source, .. } => (source, &[][..]),
        StepKind::Single(_) => return false,
    };
    match (fusion, layers.first().map(|layer| layer.epilogue)) {
        (Fusion::NormSilu, _) => source.norm.is_some_and(|norm| norm.silu),
        (Fusion::NormProduct, Some(_)) => source.norm.is_some(),
        (Fusion::Concat, _) => source.parts.len() > 1,
        (Fusion::Upsample, _) => source.upsample,
        (Fusion::Qkv, _) => layers.len() > 1,
        (Fusion::PictureBias, Some(Epilogue::Add { picture_bias, .. })) => picture_bias.is_some(),
        (Fusion::Residual, Some(Epilogue::Add { residual, .. })) => residual.is_some(),
        (Fusion::Activation, Some(Epilogue::Activation(_)))
        | (Fusion::Geglu, Some(Epilogue::Geglu)) => true,
        _ => false,
    }
}

fn used(steps: &[Step]) -> Vec<Fusion> {
    ALL.into_iter().filter(|&fusion| steps.iter().any(|step| uses(step, fusion))).collect()
}

/// Every value is written once, before any step reads it, and every output is written.
fn assert_computable(graph: &Graph, steps: &[Step]) {
    let given = graph.iter().filter(|(_, node)| node.operation().is_none());
    let mut known: HashSet<Value> = given.map(|(value, _)| value).collect();
    for step in steps {
        let ready =
            step.reads(graph).iter().all(|&value| known.contains(&storage_of(graph, value)));
        assert!(ready, "{step:?} comes too early");
        assert!(step.writes().into_iter().all(|value| known.insert(value)), "{step:?} repeats");
    }
    assert!(graph.outputs().iter().all(|slot| known.contains(&storage_of(graph, slot.value()))));
}

#[test]
fn every_pattern_is_found() {
    let graph = network(None);
    let steps = fuse(&graph, &ALL);
    assert_eq!(used(&steps), ALL);
    let launches: Vec<_> = steps.iter().map(|step| step.launch(&graph).op).collect();
    assert_eq!(launches, ["conv 3x3", "linear", "attention", "linear", "linear"]);
}

#[test]
fn any_patterns_can_be_refused() {
    let graph = network(None);
    for mask in 0..1 << ALL.len() {
        let accepted = ALL.into_iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
        let mut expected: Vec<_> = accepted.map(|(_, fusion)| fusion).collect();
        let steps = fuse(&graph, &expected);
        assert_computable(&graph, &steps);
        // A pattern cannot reach the product past a node that was refused.
        for (link, beyond) in [
            (Fusion::NormSilu, Fusion::NormProduct),
            (Fusion::Upsample, Fusion::NormProduct),
            (Fusion::PictureBias, Fusion::Residual),
        ] {
            if !expected.contains(&link) {
                expected.retain(|&fusion| fusion != beyond);
            }
        }
        assert_eq!(used(&steps), expected);
    }
}

#[test]
fn an_rms_norm_joins_a_convolution_only_if_it_spans_all_channels() {
    for (size, accepted, launches) in
        [(4, &[Fusion::PixelNorm][..], 1), (2, &[Fusion::PixelNorm], 3), (4, &ALL, 3)]
    {
        let mut b = GraphBuilder::new();
        let x = b.input("x", TensorType::f32([1, 3, 3, 4]));
        let (gain, filter) = (b.parameter("gain", &[size]), b.parameter("filter", &[4, 4, 3, 3]));
        let h = b.rms_norm(x, gain, 1e-6);
        let h = b.unary(h, Unary::Silu);
        let y = b.conv(h, filter, None, Conv::padded(1));
        b.output("y", y);
        let graph = b.finish().unwrap();
        let steps = fuse(&graph, accepted);
        assert_computable(&graph, &steps);
        assert_eq!(steps.len(), launches);
        assert!(steps[0].reads(&graph).contains(&gain));
    }
}

#[test]
fn an_output_is_never_fused_away() {
    for shown in 0..network(None).nodes().len() {
        let graph = network(Some(shown));
        assert_computable(&graph, &fuse(&graph, &ALL));
    }
}
