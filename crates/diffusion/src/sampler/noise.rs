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
        channels_last(&self.draw(height * width * channels), channels)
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

/// Lays `[channels, height, width]` out as `[height, width, channels]`.
pub(super) fn channels_last(planes: &[f32], channels: usize) -> Vec<f32> {
    let area = planes.len() / channels.max(1);
    (0..planes.len()).map(|i| planes[i % channels * area + i / channels]).collect()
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
    fn channels_last_noise_is_drawn_plane_by_plane() {
        let planes = Noise::new(1).draw(24);
        let pixels = Noise::new(1).draw_channels_last([2, 3, 4]);
        assert_eq!(pixels[4..8], [planes[1], planes[7], planes[13], planes[19]]);
    }
}
