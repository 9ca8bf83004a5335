use inkwash_linalg::{Arithmetic, Attention, AttentionMask, Context, Result};

use crate::harness::{Problem, assert_accurate, assert_repeatable, noise};
use crate::norms::softmax;

#[derive(Debug, Clone, Copy)]
struct Heads {
    attention: Attention,
    queries: usize,
    keys: usize,
    /// What each key adds to the logit of the one before.
    slope: f32,
    /// The bias's first three axes, and the value that every third key has in it.
    bias: Option<([usize; 3], f32)>,
    key_lengths: Option<&'static [usize]>,
}

impl Heads {
    fn new(size: [usize; 3], [queries, keys]: [usize; 2], causal: bool) -> Self {
        let attention = Attention::new(size).causal(causal);
        Self { attention, queries, keys, slope: 0.0, bias: None, key_lengths: None }
    }

    fn grouped(self, group_size: usize) -> Self {
        Self { attention: self.attention.group_size(group_size), ..self }
    }

    fn valid_keys(&self, sequence: usize) -> usize {
        self.key_lengths.map_or(self.keys, |lengths| lengths[sequence].min(self.keys))
    }

    /// Every fifth row masks all of its keys.
    fn bias(&self) -> ([usize; 4], Vec<f32>) {
        let Some(([batch, heads, rows], masked)) = self.bias else {
            return ([1, 1, 1, self.keys], vec![0.0; self.keys]);
        };
        let mut values = noise(3, batch * heads * rows * self.keys);
        for (index, value) in values.iter_mut().enumerate() {
            let is_masked = index.is_multiple_of(3) || index / self.keys % 5 == 4;
            *value = if is_masked { masked } else { 3.0 * *value };
        }
        ([batch, heads, rows, self.keys], values)
    }

    fn operands(&self) -> [Vec<f32>; 3] {
        let Attention { batch, heads, head_size, scale, group_size, .. } = self.attention;
        let key_heads = heads / group_size;
        let draw = |seed, tokens, heads| noise(seed, batch * tokens * heads * head_size);
        let mut q = draw(0, self.queries, heads);
        let [mut k, mut v] = [1, 2].map(|seed| draw(seed, self.keys, key_heads));
        q.iter_mut().for_each(|x| *x *= 6.0);
        if self.slope != 0.0 {
            q.iter_mut().step_by(head_size).for_each(|x| *x = 1.0);
            for (index, x) in k.iter_mut().step_by(head_size).enumerate() {
                *x = (index / key_heads % self.keys) as f32 * self.slope / scale;
            }
        }
        let width = key_heads * head_size;
        for values in [&mut k, &mut v] {
            for (sequence, values) in values.chunks_mut(self.keys * width).enumerate() {
                values[self.valid_keys(sequence) * width..].fill(f32::NAN);
            }
        }
        [q, k, v]
    }
}

impl Problem for Heads {
    fn output_length(&self) -> usize {
        self.attention.batch * self.queries * self.attention.heads * self.attention.head_size
    }

    fn exact(&self) -> Vec<f64> {
        let Attention { heads, head_size, scale, causal, group_size, .. } = self.attention;
        let ([bias_batch, bias_heads, bias_rows, _], bias) = self.bias();
        let [q, k, v] =
            self.operands().map(|all| all.into_iter().map(f64::from).collect::<Vec<_>>());
        let mut results = Vec::new();
        for (index, query) in q.chunks(head_size).enumerate() {
            let (token, head) = (index / heads, index % heads);
            let (sequence, position) = (token / self.queries, token % self.queries);
            let start =
                |key| ((sequence * self.keys + key) * heads + head) / group_size * head_size;
            let valid = self.valid_keys(sequence);
            let seen = if causal { valid.min(position + 1) } else { valid };
            let matrix = sequence % bias_batch * bias_heads + head % bias_heads;
            let bias = &bias[(matrix * bias_rows + position % bias_rows) * self.keys..][..seen];
            if bias.iter().all(|&bias| bias == f32::NEG_INFINITY) {
                results.extend(vec![0.0; head_size]);
                continue;
            }
            let dot = |key| query.iter().zip(&k[start(key)..]).map(|(q, k)| q * k).sum::<f64>();
            let logit = |key| dot(key) * f64::from(scale) + f64::from(bias[key]);
            let mut weights: Vec<_> = (0..seen).map(logit).collect();
            softmax(&mut weights);
            let mixed = |channel: usize| {
                (0..seen).map(|key| weights[key] * v[start(key) + channel]).sum::<f64>()
            };
            results.extend((0..head_size).map(mixed));
        }
        results
    }

    fn run(&self, context: &mut Context, output: &mut [f32]) -> Result<()> {
        let (operands, (shape, bias)) = (self.operands(), self.bias());
        let mask = AttentionMask::default();
        let mask = if self.bias.is_some() { mask.bias(shape, &bias) } else { mask };
        let mask = self.key_lengths.map_or(mask, |lengths| mask.key_lengths(lengths));
        context.masked_attention(
            self.attention,
            mask,
            operands.each_ref().map(Vec::as_slice),
            output,
        )
    }

    /// Each term added to a large logit rounds it, as a random walk, and that scales its weight.
    fn bound(&self, _: f64) -> f64 {
        let largest = self.slope.abs() * self.keys as f32;
        // bf16 has 8 bits, and the terms of a logit add up to about 8 in size.
        let rounding = match self.attention.arithmetic {
            None => 5e-6,
            Some(Arithmetic::Bf16) => 0.03,
            // Against the largest of a token's numbers, 8 bits are three times as coarse.
            Some(_) => 0.09,
        };
        rounding + f64::from(f32::EPSILON * largest * (self.attention.head_size as f32).sqrt())
    }
}

#[test]
fn odd_head_sizes() {
    for head_size in [1, 3, 5, 8, 17, 40, 65] {
        assert_accurate(&Heads::new([2, 2, head_size], [5, 7], false));
    }
}

#[test]
fn bands_of_queries_and_blocks_of_keys() {
    for tokens in [[1, 1], [1, 300], [49, 129], [97, 2], [12, 128]] {
        assert_accurate(&Heads::new([1, 2, 5], tokens, false));
    }
}

#[test]
fn causal() {
    for tokens in [[1, 1], [77, 77], [135, 135], [9, 140], [50, 9]] {
        assert_accurate(&Heads::new([1, 2, 3], tokens, true));
    }
}

/// Too steep for any one reference logit: its exponentials would overflow, or all vanish.
#[test]
fn logits_that_grow_or_shrink_from_key_to_key() {
    for slope in [0.5, -0.5, 3.0, -3.0, 200.0, -200.0] {
        assert_accurate(&Heads { slope, ..Heads::new([1, 2, 4], [3, 270], false) });
        assert_accurate(&Heads { slope, ..Heads::new([1, 1, 4], [50, 50], true) });
    }
}

#[test]
fn query_heads_that_share_keys() {
    for (group_size, causal) in [(2, false), (3, true), (6, false)] {
        assert_accurate(&Heads::new([2, 6, 5], [9, 11], causal).grouped(group_size));
    }
}

#[test]
fn a_bias_that_broadcasts_and_masks() {
    for masked in [f32::NEG_INFINITY, f32::MIN] {
        for shape in [[2, 2, 35], [1, 2, 35], [2, 1, 35], [2, 1, 1], [1, 1, 1]] {
            let heads = Heads::new([2, 2, 3], [35, 10], shape[1] == 2).grouped(2);
            assert_accurate(&Heads { bias: Some((shape, masked)), ..heads });
        }
        let two_blocks = Heads::new([1, 1, 3], [6, 200], false);
        assert_accurate(&Heads { bias: Some(([1, 1, 6], masked)), ..two_blocks });
    }
}

/// The keys and values past each length are NaN.
#[test]
fn keys_past_a_length_are_not_read() {
    for lengths in [&[0, 1], &[108, 109], &[199, usize::MAX]] {
        for causal in [false, true] {
            let heads = Heads::new([2, 1, 3], [5, 200], causal);
            assert_accurate(&Heads { key_lengths: Some(lengths), ..heads });
        }
    }
}

#[test]
fn in_bf16_and_in_8_bits() {
    let grouped = Heads::new([2, 2, 40], [35, 11], false).grouped(2);
    for arithmetic in [Arithmetic::Bf16, Arithmetic::Int8] {
        for heads in [
            Heads::new([2, 2, 1], [5, 1], false),
            Heads::new([1, 2, 17], [33, 203], false),
            Heads::new([1, 1, 16], [3, 33], false),
            Heads::new([1, 1, 72], [20, 20], true),
            Heads { key_lengths: Some(&[0, 7]), ..grouped },
            Heads { key_lengths: Some(&[192, 5]), ..Heads::new([2, 1, 8], [3, 200], false) },
            Heads { bias: Some(([1, 2, 35], f32::NEG_INFINITY)), ..grouped },
        ] {
            let heads = Heads { attention: heads.attention.arithmetic(Some(arithmetic)), ..heads };
            assert_accurate(&heads);
            assert_repeatable(&heads);
        }
    }
}

#[test]
fn slow_narrow_heads_in_several_rounds() {
    for arithmetic in [Arithmetic::Bf16, Arithmetic::Int8] {
        let heads = Heads::new([3, 14, 128], [2, 1000], false).grouped(2);
        assert_accurate(&Heads {
            attention: heads.attention.arithmetic(Some(arithmetic)),
            ..heads
        });
    }
}

#[test]
fn a_small_one_on_any_threads() {
    assert_repeatable(&Heads::new([2, 2, 5], [50, 9], false));
}

#[test]
fn slow_large_ones_on_any_threads() {
    let problems = [
        Heads::new([2, 2, 40], [700, 300], false),
        Heads::new([1, 1, 512], [210, 130], false),
        Heads { slope: 1.0, ..Heads::new([1, 3, 21], [400, 400], true) },
        Heads {
            bias: Some(([1, 2, 230], f32::NEG_INFINITY)),
            key_lengths: Some(&[230, 141]),
            ..Heads::new([2, 2, 128], [230, 230], true).grouped(2)
        },
    ];
    problems.iter().for_each(assert_accurate);
    problems.iter().for_each(assert_repeatable);
}
