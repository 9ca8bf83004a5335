//! Gaussian noise equal to that of PyTorch's CPU generator, so that a seed means the same picture.

use rand_mt::Mt;

/// PyTorch transforms uniforms in blocks of this many.
const BLOCK: usize = 16;

/// A stream of standard normal values, equal to `torch.randn` with a CPU generator.
#[derive(Clone, Debug)]
pub struct Noise {
    twister: Mt,
    /// Short tensors are drawn in pairs, and an unused half waits for the next one.
    spare: Option<f64>,
}

impl Noise {
    /// As `torch.Generator().manual_seed(seed)`, which reads only the low 32 bits.
    pub fn new(seed: u64) -> Self {
        Self { twister: Mt::new(seed as u32), spare: None }
    }

    /// As `torch.randn(len)`. The values depend on `len`, not only on their position.
    pub fn draw(&mut self, len: usize) -> Vec<f32> {
        if len < BLOCK {
            return (0..len).map(|_| self.single() as f32).collect();
        }
        let mut values: Vec<f32> = (0..len).map(|_| self.uniform()).collect();
        values.chunks_exact_mut(BLOCK).for_each(box_muller);
        if !len.is_multiple_of(BLOCK) {
            let tail = &mut values[len - BLOCK..];
            tail.fill_with(|| self.uniform());
            box_muller(tail);
        }
        values
    }

    /// As `torch.randn(channels, height, width)`, laid out as `[height, width, channels]`.
    pub fn draw_channels_last(&mut self, [height, width, channels]: [usize; 3]) -> Vec<f32> {
        let area = height * width;
        let planes = self.draw(area * channels);
        (0..planes.len()).map(|i| planes[i % channels * area + i / channels]).collect()
    }

    fn uniform(&mut self) -> f32 {
        (self.twister.next_u32() & 0xff_ffff) as f32 / (1 << 24) as f32
    }

    fn wide_uniform(&mut self) -> f64 {
        let bits = u64::from(self.twister.next_u32()) << 32 | u64::from(self.twister.next_u32());
        (bits & ((1 << 53) - 1)) as f64 / (1u64 << 53) as f64
    }

    fn single(&mut self) -> f64 {
        self.spare.take().unwrap_or_else(|| {
            let angle = std::f64::consts::TAU * self.wide_uniform();
            let radius = (-2.0 * (-self.wide_uniform()).ln_1p()).sqrt();
            self.spare = Some(radius * angle.sin());
            radius * angle.cos()
        })
    }
}

/// The noise that a picture starts from: one seed's, or a share of the way to another's.
pub(crate) struct StartingNoise {
    pub own: Noise,
    toward: Option<(Noise, f32)>,
}

impl StartingNoise {
    pub(crate) fn new(seed: u64, variation: Option<(u64, f32)>) -> Self {
        Self { own: Noise::new(seed), toward: variation.map(|(seed, by)| (Noise::new(seed), by)) }
    }

    pub(crate) fn draw(&mut self, shape: [usize; 3]) -> Vec<f32> {
        let own = self.own.draw_channels_last(shape);
        let Some((other, share)) = &mut self.toward else { return own };
        slerp(&own, &other.draw_channels_last(shape), f64::from(*share))
    }
}

/// Along the arc between two vectors, which keeps the variance that a straight line would lose.
fn slerp(from: &[f32], to: &[f32], share: f64) -> Vec<f32> {
    let dot = |a: &[f32], b: &[f32]| -> f64 {
        a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
    };
    let angle = (dot(from, to) / (dot(from, from) * dot(to, to)).sqrt()).clamp(-1.0, 1.0).acos();
    let [own, other] = [1.0 - share, share].map(|share| match angle.sin() {
        ..1e-6 => share as f32,
        sine => ((share * angle).sin() / sine) as f32,
    });
    from.iter().zip(to).map(|(from, to)| own * from + other * to).collect()
}

fn box_muller(block: &mut [f32]) {
    let (radii, angles) = block.split_at_mut(BLOCK / 2);
    for (first, second) in radii.iter_mut().zip(angles) {
        let radius = (-2.0 * (1.0 - *first).ln()).sqrt();
        let (sin, cos) = (std::f32::consts::TAU * *second).sin_cos();
        (*first, *second) = (radius * cos, radius * sin);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    struct Case {
        seed: u64,
        draws: Vec<Vec<f32>>,
    }

    #[test]
    fn equals_torch_randn() {
        for line in include_str!("../../tests/data/noise.jsonl").lines() {
            let case: Case = serde_json::from_str(line).unwrap();
            let mut noise = Noise::new(case.seed);
            for expected in case.draws {
                for (found, expected) in noise.draw(expected.len()).iter().zip(expected) {
                    assert!((found - expected).abs() < 3e-6, "{found} {expected} in {line}");
                }
            }
        }
    }

    #[test]
    fn a_variation_lies_its_share_of_the_angle_toward_the_other_seed() {
        let draw = |seed, variation| StartingNoise::new(seed, variation).draw([32, 32, 4]);
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let angle = |a: &[f32], b: &[f32]| (dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).acos();
        let (from, to, between) = (draw(1, None), draw(2, None), draw(1, Some((2, 0.3))));
        assert!((angle(&from, &between) / angle(&from, &to) - 0.3).abs() < 0.01);
        assert!((dot(&between, &between) / dot(&from, &from) - 1.0).abs() < 0.05);
        assert_eq!([draw(1, Some((2, 1.0))), draw(1, Some((1, 0.5)))], [to, from]);
    }

    #[test]
    fn channels_last_noise_is_drawn_plane_by_plane() {
        let planes = Noise::new(1).draw(24);
        let pixels = Noise::new(1).draw_channels_last([2, 3, 4]);
        assert_eq!(pixels[4..8], [planes[1], planes[7], planes[13], planes[19]]);
    }
}
