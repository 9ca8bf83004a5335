use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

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
}

impl Encoding {
    /// The elements in one block.
    pub fn block_elements(self) -> usize {
        1
    }

    /// The bytes in one block.
    pub fn block_bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::F8E4M3 | Self::F8E5M2 => 1,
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
        self.decode_into(bytes, &mut values);
        values
    }

    /// Decodes from element `start` on, until `values` is full or `bytes` ends, and returns the
    /// number of values written. Neither end needs to be at the edge of a block.
    pub(crate) fn decode_range(self, bytes: &[u8], start: usize, values: &mut [f32]) -> usize {
        let block = Block { elements: self.block_elements(), bytes: self.block_bytes() };
        block.decode_range(bytes, start, values, |bytes, values| self.decode_into(bytes, values))
    }

    /// Decodes as many whole blocks as both slices hold.
    fn decode_into(self, bytes: &[u8], values: &mut [f32]) {
        fn each<const N: usize, T>(bytes: &[u8], to: &mut [T], decode: impl Fn([u8; N]) -> T) {
            to.iter_mut().zip(bytes.as_chunks().0).for_each(|(to, &block)| *to = decode(block));
        }
        match self {
            Self::F64 => each(bytes, values, |b| f64::from_le_bytes(b) as f32),
            Self::F32 => each(bytes, values, f32::from_le_bytes),
            Self::F16 => {
                // Only a slice is converted with the processor's own instruction.
                let mut halves = [f16::ZERO; 512];
                let pieces = bytes.chunks(size_of_val(&halves));
                for (bytes, values) in pieces.zip(values.chunks_mut(halves.len())) {
                    let length = values.len().min(bytes.len() / 2);
                    each(bytes, &mut halves, f16::from_le_bytes);
                    halves[..length].convert_to_f32_slice(&mut values[..length]);
                }
            }
            Self::Bf16 => each(bytes, values, |b| bf16::from_le_bytes(b).to_f32()),
            Self::F8E4M3 => each(bytes, values, |[b]| decode_e4m3(b)),
            Self::F8E5M2 => each(bytes, values, |[b]| f16::from_le_bytes([0, b]).to_f32()),
        }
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

fn decode_e4m3(byte: u8) -> f32 {
    let magnitude = u16::from(byte & 0x7f);
    if magnitude == 0x7f {
        return f32::NAN;
    }
    // The same bits as an f16, whose exponent bias is larger by 8.
    f16::from_bits(u16::from(byte & 0x80) << 8 | magnitude << 7).to_f32() * 256.0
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
