//! A weight, whose values are a hash of its name.

/// A tensor whose values are uniform about `centre`.
#[derive(Clone, Debug)]
pub struct Weight {
    /// The key in the file, which also seeds the values.
    pub name: String,
    /// In PyTorch's order.
    pub shape: Vec<usize>,
    /// The mean of the values.
    pub centre: f32,
    /// How far they reach to either side.
    pub half_width: f32,
}

impl Weight {
    pub(crate) fn new(name: String, shape: &[usize], centre: f32, half_width: f32) -> Self {
        Self { name, shape: shape.to_vec(), centre, half_width }
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = f32> {
        uniform(&self.name).take(self.len()).map(|unit| self.centre + self.half_width * unit)
    }
}

/// Values in [-1, 1): MurmurHash3's finaliser over a counter that starts at the name's CRC-32.
fn uniform(name: &str) -> impl Iterator<Item = f32> {
    let start = crc32fast::hash(name.as_bytes());
    (0u32..).map(move |i| {
        let mut x = i.wrapping_mul(0x9e37_79b9).wrapping_add(start);
        x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
        x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
        ((x ^ (x >> 16)) >> 8) as f32 / (1 << 23) as f32 - 1.0
    })
}
