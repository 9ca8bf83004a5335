//! Either of PyTorch's generators.

use super::noise::Noise;
use crate::NoiseSource;

pub(super) enum Generator {
    Cpu(Box<Noise>),
    /// Philox4x32-10 (Salmon et al., 2011), which numbers each draw and each value in it.
    ///
    /// PyTorch gives each value a thread of its own as far as the card has threads, and beyond
    /// that its noise differs by card. Like the web UI's `NV`, this is a card that has enough.
    Gpu {
        seed: u64,
        draws: u32,
    },
}

impl Generator {
    pub(super) fn new(source: NoiseSource, seed: u64) -> Self {
        match source {
            NoiseSource::Cpu => Self::Cpu(Box::new(Noise::new(seed))),
            NoiseSource::Gpu => Self::Gpu { seed, draws: 0 },
        }
    }

    /// As `torch.randn(len)`.
    pub(super) fn draw(&mut self, len: usize) -> Vec<f32> {
        match self {
            Self::Cpu(noise) => noise.draw(len),
            Self::Gpu { seed, draws } => {
                let value = |thread| normal(philox([*draws, 0, thread as u32, 0], *seed));
                let values = (0..len).map(value).collect();
                *draws += 1;
                values
            }
        }
    }
}

fn philox(mut counter: [u32; 4], seed: u64) -> [u32; 4] {
    let mut key = [seed as u32, (seed >> 32) as u32];
    for _ in 0..10 {
        let [a, b, c, d] = counter;
        let (first, second) = (u64::from(a) * 0xd251_1f53, u64::from(c) * 0xcd9e_8d57);
        let [first_high, second_high] = [first, second].map(|product| (product >> 32) as u32);
        counter = [second_high ^ b ^ key[0], second as u32, first_high ^ d ^ key[1], first as u32];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    counter
}

/// The first value of Box and Muller's transform, as cuRAND takes it.
fn normal([radius, angle, ..]: [u32; 4]) -> f32 {
    let uniform = |bits: u32| (f64::from(bits) + 0.5) / (1u64 << 32) as f64;
    let turn = f64::from(std::f32::consts::TAU);
    ((-2.0 * uniform(radius).ln()).sqrt() * (turn * uniform(angle)).sin()) as f32
}
