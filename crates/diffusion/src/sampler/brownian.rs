//! A Brownian path over the noise levels, equal to torchsde's `BrownianTree`. A seed so gives a
//! similar picture at any number of steps.

use super::generator::Generator;
use crate::NoiseSource;

/// A step asks for at most three levels, and the next starts from the last of them.
const REMEMBERED: usize = 3;
/// Of the sample: those remembered, a span's start, and three in a bisection.
pub(super) const COPIES: u64 = REMEMBERED as u64 + 4;

pub(super) struct BrownianPath {
    source: NoiseSource,
    seed: u64,
    /// The most and the least level.
    within: [f32; 2],
    len: usize,
    /// The latest levels, each with the path's value there.
    known: Vec<(f64, Vec<f32>)>,
}

impl BrownianPath {
    pub(super) fn new(source: NoiseSource, seed: u64, within: [f32; 2], len: usize) -> Self {
        Self { source, seed, within, len, known: Vec::new() }
    }

    /// How the path moves between two levels, scaled to a deviation of 1.
    pub(super) fn between(&mut self, [from, to]: [f32; 2]) -> Vec<f32> {
        let deviation = (from - to).max(f32::MIN_POSITIVE).sqrt();
        let (start, end) = (self.at(from), self.at(to));
        start.iter().zip(end).map(|(start, end)| (end - start) / deviation).collect()
    }

    fn at(&mut self, level: f32) -> Vec<f32> {
        let level = rounded(level.min(self.within[0]).max(self.within[1]).into());
        if let Some((_, value)) = self.known.iter().find(|(known, _)| *known == level) {
            return value.clone();
        }
        let value = self.bisect(level);
        self.known.insert(0, (level, value.clone()));
        self.known.truncate(REMEMBERED);
        value
    }

    /// Halves the interval until `level` is one of its ends. Each halving has a seed of its own,
    /// so the path does not depend on what is asked of it.
    fn bisect(&self, level: f64) -> Vec<f32> {
        let draw = |key: &[u64]| {
            Generator::new(self.source, spawned_seed(self.seed, key).into()).draw(self.len)
        };
        let [most, least] = self.within.map(f64::from);
        let (mut low, mut high) = (rounded(least), rounded(most));
        let mut at_low = vec![0.0; self.len];
        let mut rise = draw(&[]);
        rise.iter_mut().for_each(|rise| *rise *= (most - least).sqrt() as f32);
        let (mut place, mut depth) = (0, 0);
        while low < level && level < high {
            let middle = rounded(0.5 * (low + high));
            let share = (middle - low) / (high - low);
            let deviation = (share * (high - middle)).sqrt() as f32;
            let is_above = level > middle;
            for ((at_low, rise), noise) in
                at_low.iter_mut().zip(&mut rise).zip(draw(&[place, depth]))
            {
                let to_middle = share as f32 * *rise + deviation * noise;
                (*at_low, *rise) = if is_above {
                    (*at_low + to_middle, *rise - to_middle)
                } else {
                    (*at_low, to_middle)
                };
            }
            *(if is_above { &mut low } else { &mut high }) = middle;
            (place, depth) = (2 * place + u64::from(is_above), depth + 1);
        }
        if level > low {
            at_low.iter_mut().zip(rise).for_each(|(value, rise)| *value += rise);
        }
        at_low
    }
}

/// To six decimals. Half of all middles are near a tie, which only exact digits decide as Python does.
fn rounded(level: f64) -> f64 {
    format!("{level:.6}").parse().unwrap_or(level)
}

/// The first word of NumPy's `SeedSequence(seed, spawn_key=key, pool_size=24)`.
fn spawned_seed(seed: u64, key: &[u64]) -> u32 {
    const POOL: usize = 24;
    let words =
        |number: u64| [Some(number as u32), Some((number >> 32) as u32).filter(|&high| high > 0)];
    let folded = |word: u32| word ^ (word >> 16);
    let hasher = |mut factor: u32, growth: u32| {
        move |word: u32| {
            let word = word ^ factor;
            factor = factor.wrapping_mul(growth);
            folded(word.wrapping_mul(factor))
        }
    };
    let mixed = |own: u32, other: u32| {
        folded(own.wrapping_mul(0xca01_f9dd).wrapping_sub(other.wrapping_mul(0x4973_f715)))
    };
    let mut hash = hasher(0x43b0_d7e5, 0x931e_8875);
    let mut pool: [u32; POOL] =
        std::array::from_fn(|i| hash(words(seed).get(i).copied().flatten().unwrap_or(0)));
    for from in 0..POOL {
        for to in (0..POOL).filter(|&to| to != from) {
            pool[to] = mixed(pool[to], hash(pool[from]));
        }
    }
    for word in key.iter().flat_map(|&number| words(number)).flatten() {
        pool.iter_mut().for_each(|own| *own = mixed(*own, hash(word)));
    }
    hasher(0x8b51_f9dd, 0x58f3_8ded)(pool[0])
}
