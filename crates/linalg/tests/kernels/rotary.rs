use inkwash_linalg::{Context, Pairing, Result};

use crate::harness::{Problem, assert_accurate, assert_repeatable, noise};

const PAIRINGS: [Pairing; 2] = [Pairing::Interleaved, Pairing::SplitHalves];

#[derive(Debug)]
struct Rotation {
    pairing: Pairing,
    /// Tokens, heads and head size.
    shape: [usize; 3],
    table_rows: usize,
}

impl Rotation {
    fn operands(&self) -> [Vec<f32>; 3] {
        let table = |seed| noise(seed, self.table_rows * self.shape[2] / 2);
        [noise(0, self.output_length()), table(1), table(2)]
    }
}

impl Problem for Rotation {
    fn output_length(&self) -> usize {
        self.shape.iter().product()
    }

    fn exact(&self) -> Vec<f64> {
        let ([x, cos, sin], [_, heads, size]) = (self.operands(), self.shape);
        let element = |index: usize| {
            let (channel, half) = (index % size, size / 2);
            let (pair, is_first, distance) = match self.pairing {
                Pairing::Interleaved => (channel / 2, channel.is_multiple_of(2), 1),
                _ => (channel % half, channel < half, half),
            };
            let partner = if is_first { -x[index + distance] } else { x[index - distance] };
            let at = index / (heads * size) % self.table_rows * half + pair;
            f64::from(x[index]) * f64::from(cos[at]) + f64::from(partner) * f64::from(sin[at])
        };
        (0..x.len()).map(element).collect()
    }

    fn run(&self, context: &mut Context, output: &mut [f32]) -> Result<()> {
        let ([x, cos, sin], [_, heads, size]) = (self.operands(), self.shape);
        context.rotary(self.pairing, [heads, size], &x, [&cos, &sin], output)
    }

    fn bound(&self, _: f64) -> f64 {
        2e-7
    }
}

#[test]
fn head_sizes_at_the_edges_of_vectors() {
    for pairing in PAIRINGS {
        for size in [2, 6, 8, 14, 16, 18, 32, 34, 66, 128] {
            for table_rows in [2, 4] {
                assert_accurate(&Rotation { pairing, shape: [4, 3, size], table_rows });
            }
        }
    }
}

#[test]
fn slow_large_ones_on_any_threads() {
    for pairing in PAIRINGS {
        let rotation = Rotation { pairing, shape: [202, 5, 128], table_rows: 101 };
        assert_accurate(&rotation);
        assert_repeatable(&rotation);
    }
}
