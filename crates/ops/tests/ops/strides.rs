use inkwash_ops::strides::{Axis, merge_axes, offsets};
use proptest::prelude::*;

#[test]
fn axes_merge_only_where_all_operands_run_through() {
    let (shape, dense) = ([2, 1, 3, 4], [12, 12, 4, 1]);
    assert_eq!(merge_axes(&shape, [&dense]), [Axis::new(24, [1])]);
    let with_bias = merge_axes(&shape, [&dense, &[0, 0, 0, 1]]);
    assert_eq!(with_bias, [Axis::new(4, [1, 1]), Axis::new(6, [4, 0])]);
    assert_eq!(merge_axes(&[1, 1], [&[1, 1]]), []);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn merged_axes_visit_the_same_offsets(
        axes in prop::collection::vec((1..4usize, 0..5usize), 0..5),
    ) {
        let (shape, strides): (Vec<_>, Vec<_>) = axes.iter().copied().unzip();
        let wanted = axes.iter().fold(vec![7], |outer, &(length, stride)| {
            outer.iter().flat_map(|start| (0..length).map(move |i| start + i * stride)).collect()
        });
        let merged = merge_axes(&shape, [&strides]);
        let count = merged.iter().map(|axis| axis.length).product();
        prop_assert_eq!(Vec::from_iter((0..count).map(|at| offsets(&merged, at, [7])[0])), wanted);
    }
}
