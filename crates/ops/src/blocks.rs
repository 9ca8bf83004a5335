//! Decodes ggml's quantised blocks. Each function takes one block, and gives its values.
//!
//! Fields of a few bits are stored in planes: the lowest bits of a run of bytes hold the first
//! values, the next bits of the same bytes hold the following ones, and so on.

use half::f16;

/// The sixteen values of the IQ4 encodings.
const LEVELS: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

#[inline(always)]
fn half(block: &[u8], at: usize) -> f32 {
    f16::from_le_bytes([block[at], block[at + 1]]).to_f32()
}

/// `N` fields of `BITS` bits, from planes of `RUN` bytes.
#[inline(always)]
fn fields<const N: usize, const BITS: usize, const RUN: usize>(bytes: &[u8]) -> [u8; N] {
    let (mut fields, planes) = ([0; N], 8 / BITS);
    for (index, plane) in fields.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
        let (run, shift) = (&bytes[index / planes * RUN..][..RUN], index % planes * BITS);
        for (field, byte) in plane.iter_mut().zip(run) {
            *field = byte >> shift & ((1 << BITS) - 1);
        }
    }
    fields
}

/// Puts the `high` bits above the `BITS` `low` ones.
#[inline(always)]
fn joined<const N: usize, const BITS: usize>(mut low: [u8; N], high: [u8; N]) -> [u8; N] {
    low.iter_mut().zip(high).for_each(|(low, high)| *low |= high << BITS);
    low
}

/// Writes `(field - zero) · scale + offset`, where each group of `GROUP` values has its own pair.
#[inline(always)]
fn scaled<const GROUP: usize>(
    fields: &[u8],
    zero: i16,
    values: &mut [f32],
    pair: impl Fn(usize) -> [f32; 2],
) {
    let groups = values.as_chunks_mut::<GROUP>().0.iter_mut().zip(fields.as_chunks::<GROUP>().0);
    for (group, (values, fields)) in groups.enumerate() {
        let [scale, offset] = pair(group);
        for (value, &field) in values.iter_mut().zip(fields) {
            *value = f32::from(i16::from(field) - zero) * scale + offset;
        }
    }
}

#[inline(always)]
pub(crate) fn q4_0(block: &[u8; 18], values: &mut [f32; 32]) {
    scaled::<32>(&fields::<32, 4, 16>(&block[2..]), 8, values, |_| [half(block, 0), 0.0]);
}

#[inline(always)]
pub(crate) fn q4_1(block: &[u8; 20], values: &mut [f32; 32]) {
    let pair = |_| [half(block, 0), half(block, 2)];
    scaled::<32>(&fields::<32, 4, 16>(&block[4..]), 0, values, pair);
}

/// The fifth bits, and then the other four.
#[inline(always)]
fn five_bits(bytes: &[u8]) -> [u8; 32] {
    joined::<32, 4>(fields::<32, 4, 16>(&bytes[4..]), fields::<32, 1, 1>(bytes))
}

#[inline(always)]
pub(crate) fn q5_0(block: &[u8; 22], values: &mut [f32; 32]) {
    scaled::<32>(&five_bits(&block[2..]), 16, values, |_| [half(block, 0), 0.0]);
}

#[inline(always)]
pub(crate) fn q5_1(block: &[u8; 24], values: &mut [f32; 32]) {
    scaled::<32>(&five_bits(&block[4..]), 0, values, |_| [half(block, 0), half(block, 2)]);
}

#[inline(always)]
pub(crate) fn q8_0(block: &[u8; 34], values: &mut [f32; 32]) {
    let scale = half(block, 0);
    for (value, &byte) in values.iter_mut().zip(&block[2..]) {
        *value = f32::from(byte as i8) * scale;
    }
}

#[inline(always)]
pub(crate) fn q2_k(block: &[u8; 84], values: &mut [f32; 256]) {
    let (scale, least) = (half(block, 80), half(block, 82));
    scaled::<16>(&fields::<256, 2, 32>(&block[16..]), 0, values, |group| {
        [scale * f32::from(block[group] & 15), -least * f32::from(block[group] >> 4)]
    });
}

#[inline(always)]
pub(crate) fn q3_k(block: &[u8; 110], values: &mut [f32; 256]) {
    let quants = joined::<256, 2>(fields::<256, 2, 32>(&block[32..]), fields::<256, 1, 32>(block));
    let scales =
        joined::<16, 4>(fields::<16, 4, 8>(&block[96..]), fields::<16, 2, 4>(&block[104..]));
    let scale = half(block, 108);
    scaled::<16>(&quants, 4, values, |group| [scale * (f32::from(scales[group]) - 32.0), 0.0]);
}

/// Each group's scale and offset, from the 16 bytes that start a Q4_K or a Q5_K block.
#[inline(always)]
fn six_bit_pairs(block: &[u8]) -> [[f32; 2]; 8] {
    let (scale, least, packed) = (half(block, 0), half(block, 2), &block[4..16]);
    let mut pairs = [[0.0; 2]; 8];
    for group in 0..4 {
        let (a, b, high) = (packed[group], packed[4 + group], packed[8 + group]);
        pairs[group] = [scale * f32::from(a & 63), -least * f32::from(b & 63)];
        let (a, b) = (high & 15 | a >> 6 << 4, high >> 4 | b >> 6 << 4);
        pairs[4 + group] = [scale * f32::from(a), -least * f32::from(b)];
    }
    pairs
}

#[inline(always)]
pub(crate) fn q4_k(block: &[u8; 144], values: &mut [f32; 256]) {
    let pairs = six_bit_pairs(block);
    scaled::<32>(&fields::<256, 4, 32>(&block[16..]), 0, values, |group| pairs[group]);
}

#[inline(always)]
pub(crate) fn q5_k(block: &[u8; 176], values: &mut [f32; 256]) {
    let (low, high) = (fields::<256, 4, 32>(&block[48..]), fields::<256, 1, 32>(&block[16..]));
    let pairs = six_bit_pairs(block);
    scaled::<32>(&joined::<256, 4>(low, high), 0, values, |group| pairs[group]);
}

#[inline(always)]
pub(crate) fn q6_k(block: &[u8; 210], values: &mut [f32; 256]) {
    let quants = joined::<256, 4>(fields::<256, 4, 64>(block), fields::<256, 2, 32>(&block[128..]));
    let scale = half(block, 208);
    scaled::<16>(&quants, 32, values, |group| [scale * f32::from(block[192 + group] as i8), 0.0]);
}

#[inline(always)]
fn looked_up(bytes: &[u8], scale: f32, values: &mut [f32]) {
    for (value, index) in values.iter_mut().zip(fields::<32, 4, 16>(bytes)) {
        *value = f32::from(LEVELS[usize::from(index)]) * scale;
    }
}

#[inline(always)]
pub(crate) fn iq4_nl(block: &[u8; 18], values: &mut [f32; 32]) {
    looked_up(&block[2..], half(block, 0), values);
}

#[inline(always)]
pub(crate) fn iq4_xs(block: &[u8; 136], values: &mut [f32; 256]) {
    let scales = joined::<8, 4>(fields::<8, 4, 1>(&block[4..]), fields::<8, 2, 1>(&block[2..]));
    let (scale, groups) = (half(block, 0), block[8..].chunks(16).zip(scales));
    for (values, (bytes, own)) in values.chunks_mut(32).zip(groups) {
        looked_up(bytes, scale * (f32::from(own) - 32.0), values);
    }
}
