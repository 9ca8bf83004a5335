use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use multiversion::multiversion;

use crate::blocks;

/// How a parameter's numbers are stored: in little-endian blocks of so many elements and bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// IEEE double precision.
    F64,
    /// IEEE single precision.
    F32,
    /// IEEE half precision.
    F16,
    /// The upper half of an `f32`.
    Bf16,
    /// Four exponent and three mantissa bits, with no infinities.
    F8E4M3,
    /// The upper half of an `f16`.
    F8E5M2,
    /// Signed bytes, which a [scale](crate::Parameter::with_scale) gives their size.
    I8,
    /// ggml's 4 bits, with a scale for each 32 values.
    Q4_0,
    /// The same with an offset.
    Q4_1,
    /// ggml's 5 bits, with a scale for each 32 values.
    Q5_0,
    /// The same with an offset.
    Q5_1,
    /// ggml's 8 bits, with a scale for each 32 values.
    Q8_0,
    /// ggml's Q2_K.
    Q2K,
    /// ggml's Q3_K.
    Q3K,
    /// ggml's Q4_K.
    Q4K,
    /// ggml's Q5_K.
    Q5K,
    /// ggml's Q6_K.
    Q6K,
    /// ggml's IQ4_NL.
    Iq4Nl,
    /// ggml's IQ4_XS.
    Iq4Xs,
}

impl Encoding {
    /// The elements in one block.
    pub fn block_elements(self) -> usize {
        match self {
            Self::F64
            | Self::F32
            | Self::F16
            | Self::Bf16
            | Self::F8E4M3
            | Self::F8E5M2
            | Self::I8 => 1,
            Self::Q4_0 | Self::Q4_1 | Self::Q5_0 | Self::Q5_1 | Self::Q8_0 | Self::Iq4Nl => 32,
            Self::Q2K | Self::Q3K | Self::Q4K | Self::Q5K | Self::Q6K | Self::Iq4Xs => 256,
        }
    }

    /// Whether it is of whole numbers, which mean something only with their scales.
    pub fn is_quantised(self) -> bool {
        self == Self::I8 || self.block_elements() > 1
    }

    /// The bytes in one block.
    pub fn block_bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::F8E4M3 | Self::F8E5M2 | Self::I8 => 1,
            Self::Q4_0 => 18,
            Self::Q4_1 => 20,
            Self::Q5_0 => 22,
            Self::Q5_1 => 24,
            Self::Q8_0 => 34,
            Self::Q2K => 84,
            Self::Q3K => 110,
            Self::Q4K => 144,
            Self::Q5K => 176,
            Self::Q6K => 210,
            Self::Iq4Nl => 18,
            Self::Iq4Xs => 136,
        }
    }

    /// The bytes that hold so many elements, unless they fill no whole blocks or overflow.
    pub fn bytes_for(self, elements: usize) -> Option<usize> {
        let whole = elements.is_multiple_of(self.block_elements());
        (elements / self.block_elements()).checked_mul(self.block_bytes()).filter(|_| whole)
    }

    /// Decodes the whole blocks of `bytes`, which need no alignment.
    pub fn decode(self, bytes: &[u8]) -> Vec<f32> {
        let mut values = vec![0.0; bytes.len() / self.block_bytes() * self.block_elements()];
        decode_into(self, bytes, &mut values);
        values
    }

    /// Decodes from element `start` on, until `values` is full or `bytes` ends, and returns the
    /// number of values written. Neither end needs to be at the edge of a block.
    pub(crate) fn decode_range(self, bytes: &[u8], start: usize, values: &mut [f32]) -> usize {
        let block = Block { elements: self.block_elements(), bytes: self.block_bytes() };
        block.decode_range(bytes, start, values, |bytes, values| decode_into(self, bytes, values))
    }
}

/// Decodes as many whole blocks as both slices hold. Quantised weights pass through it at every step.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+f16c", "x86_64+avx2+f16c"))]
fn decode_into(encoding: Encoding, bytes: &[u8], values: &mut [f32]) {
    #[inline(always)]
    fn each<const N: usize, T>(bytes: &[u8], to: &mut [T], decode: impl Fn([u8; N]) -> T) {
        for (to, &block) in to.iter_mut().zip(bytes.as_chunks().0) {
            *to = decode(block);
        }
    }
    // A function that is passed as a value is not inlined, and so keeps the baseline's instructions.
    macro_rules! whole {
        ($decode:path) => {
            for (block, values) in bytes.as_chunks().0.iter().zip(values.as_chunks_mut().0) {
                // Otherwise the compiler vectorises across blocks, a byte at a time.
                $decode(std::hint::black_box(block), values);
            }
        };
    }
    match encoding {
        Encoding::F64 => each(bytes, values, |b| f64::from_le_bytes(b) as f32),
        Encoding::F32 => each(bytes, values, f32::from_le_bytes),
        Encoding::F16 => {
            // Only a slice is converted with the processor's own instruction.
            let mut halves = [f16::ZERO; 512];
            let pieces = bytes.chunks(size_of_val(&halves));
            for (bytes, values) in pieces.zip(values.chunks_mut(halves.len())) {
                let length = values.len().min(bytes.len() / 2);
                each(bytes, &mut halves, f16::from_le_bytes);
                halves[..length].convert_to_f32_slice(&mut values[..length]);
            }
        }
        Encoding::Bf16 => each(bytes, values, |b| bf16::from_le_bytes(b).to_f32()),
        Encoding::F8E4M3 => each(bytes, values, |[b]| decode_e4m3(b)),
        Encoding::F8E5M2 => each(bytes, values, |[b]| f16::from_le_bytes([0, b]).to_f32()),
        Encoding::I8 => each(bytes, values, |b| i8::from_le_bytes(b).into()),
        Encoding::Q4_0 => whole!(blocks::q4_0),
        Encoding::Q4_1 => whole!(blocks::q4_1),
        Encoding::Q5_0 => whole!(blocks::q5_0),
        Encoding::Q5_1 => whole!(blocks::q5_1),
        Encoding::Q8_0 => whole!(blocks::q8_0),
        Encoding::Q2K => whole!(blocks::q2_k),
        Encoding::Q3K => whole!(blocks::q3_k),
        Encoding::Q4K => whole!(blocks::q4_k),
        Encoding::Q5K => whole!(blocks::q5_k),
        Encoding::Q6K => whole!(blocks::q6_k),
        Encoding::Iq4Nl => whole!(blocks::iq4_nl),
        Encoding::Iq4Xs => whole!(blocks::iq4_xs),
    }
}

/// The size of an encoding's blocks.
#[derive(Clone, Copy)]
struct Block {
    elements: usize,
    bytes: usize,
}

impl Block {
    /// [`Encoding::decode_range`], given a decoder of whole blocks.
    fn decode_range(
        self,
        bytes: &[u8],
        start: usize,
        values: &mut [f32],
        decode: impl Fn(&[u8], &mut [f32]),
    ) -> usize {
        let stored = bytes.len() / self.bytes * self.elements;
        let count = values.len().min(stored.saturating_sub(start));
        let mut done = 0;
        while done < count {
            let (position, rest) = (start + done, &mut values[done..count]);
            let (bytes, skipped) =
                (&bytes[position / self.elements * self.bytes..], position % self.elements);
            let whole = if skipped == 0 { rest.len() / self.elements } else { 0 };
            if whole > 0 {
                decode(&bytes[..whole * self.bytes], &mut rest[..whole * self.elements]);
                done += whole * self.elements;
            } else {
                let (mut block, length) =
                    (vec![0.0; self.elements], rest.len().min(self.elements - skipped));
                decode(&bytes[..self.bytes], &mut block);
                rest[..length].copy_from_slice(&block[skipped..][..length]);
                done += length;
            }
        }
        count
    }
}

/// It has no branch and no call, so that a loop over it is vectorised.
#[inline(always)]
fn decode_e4m3(byte: u8) -> f32 {
    let magnitude = u32::from(byte & 0x7f);
    // An f32's exponent has a bias that is larger by 120.
    let normal = f32::from_bits((magnitude << 20) + (120 << 23));
    let value = if magnitude < 8 { magnitude as f32 / 512.0 } else { normal };
    let value = if magnitude == 0x7f { f32::NAN } else { value };
    f32::from_bits(value.to_bits() | u32::from(byte & 0x80) << 24)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_may_start_and_end_inside_a_block() {
        // As in GGUF, a block is a scale and then the values that share it.
        let block = Block { elements: 4, bytes: 5 };
        let decode = |bytes: &[u8], values: &mut [f32]| {
            assert_eq!(bytes.len() * 4, values.len() * 5, "only whole blocks can be decoded");
            for (bytes, values) in bytes.chunks(5).zip(values.chunks_mut(4)) {
                values.iter_mut().zip(&bytes[1..]).for_each(|(v, q)| *v = f32::from(bytes[0] * q));
            }
        };
        let bytes = [1, 1, 2, 3, 4, 10, 1, 2, 3, 4, 50, 1, 2, 3, 4];
        let all = [1u8, 2, 3, 4, 10, 20, 30, 40, 50, 100, 150, 200].map(f32::from);
        for start in (0..15).chain([usize::MAX]) {
            for length in 0..15 {
                let mut values = vec![-1.0; length];
                let count = block.decode_range(&bytes, start, &mut values, decode);
                let wanted = Vec::from_iter(all.into_iter().skip(start).take(length));
                assert_eq!(values[..count], wanted, "{length} from {start}");
                assert!(values[count..].iter().all(|&value| value == -1.0));
            }
        }
    }
}
