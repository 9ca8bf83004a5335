//! Parameters as a file may hold them: in any encoding, and at an odd address.

use std::collections::HashMap;

use half::{bf16, f16};
use inkwash_ops::{Encoding, Error, Parameter, ParameterSource, Result};

pub(crate) const ENCODINGS: [Encoding; 6] = [
    Encoding::F32,
    Encoding::F16,
    Encoding::Bf16,
    Encoding::F64,
    Encoding::F8E4M3,
    Encoding::F8E5M2,
];

/// ggml's blocks, each with the positions of its f16 scales.
pub(crate) const BLOCKS: [(Encoding, &[usize]); 12] = [
    (Encoding::Q4_0, &[0]),
    (Encoding::Q4_1, &[0, 2]),
    (Encoding::Q5_0, &[0]),
    (Encoding::Q5_1, &[0, 2]),
    (Encoding::Q8_0, &[0]),
    (Encoding::Q2K, &[80, 82]),
    (Encoding::Q3K, &[108]),
    (Encoding::Q4K, &[0, 2]),
    (Encoding::Q5K, &[0, 2]),
    (Encoding::Q6K, &[208]),
    (Encoding::Iq4Nl, &[0]),
    (Encoding::Iq4Xs, &[0]),
];

#[derive(Debug, Clone, Default)]
pub(crate) struct Misaligned(HashMap<String, Stored>);

#[derive(Debug, Clone)]
struct Stored {
    encoding: Encoding,
    shape: Vec<usize>,
    /// One byte of padding, then the values.
    bytes: Vec<u8>,
    /// The number of factors, and the factors in `F32`.
    scale: Option<([usize; 1], Vec<u8>)>,
    rotation: Option<usize>,
    is_swapped: bool,
}

impl Misaligned {
    pub(crate) fn insert(
        &mut self,
        name: &str,
        encoding: Encoding,
        shape: &[usize],
        values: &[f32],
    ) {
        let mut bytes = vec![0];
        match BLOCKS.iter().find(|(own, _)| *own == encoding) {
            Some((_, scales)) => (values.chunks(encoding.block_elements()))
                .for_each(|values| bytes.extend(block_like(encoding, scales, values))),
            None => values.iter().for_each(|&value| encode(encoding, value, &mut bytes)),
        }
        let (scale, rotation, is_swapped) = Default::default();
        let stored = Stored { encoding, shape: shape.into(), bytes, scale, rotation, is_swapped };
        self.0.insert(name.into(), stored);
    }

    pub(crate) fn set_order(&mut self, name: &str, rotation: Option<usize>, is_swapped: bool) {
        let stored = self.0.get_mut(name).expect("the suite rearranges its own parameters");
        (stored.rotation, stored.is_swapped) = (rotation, is_swapped);
    }

    pub(crate) fn set_scale(&mut self, name: &str, factors: &[f32]) {
        let bytes = factors.iter().flat_map(|factor| factor.to_le_bytes()).collect();
        let stored = self.0.get_mut(name).expect("the suite scales its own parameters");
        stored.scale = Some(([factors.len()], bytes));
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

impl ParameterSource for Misaligned {
    fn parameter(&self, name: &str) -> Result<Parameter<'_>> {
        let stored = self.0.get(name).ok_or_else(|| Error::MissingParameter(name.into()))?;
        let mut parameter = Parameter::new(stored.encoding, &stored.shape, &stored.bytes[1..])?;
        if let Some(group) = stored.rotation {
            parameter = parameter.with_rotation(group)?;
        }
        if stored.is_swapped {
            parameter = parameter.with_halves_swapped()?;
        }
        let Some((shape, bytes)) = &stored.scale else { return Ok(parameter) };
        parameter.with_scale(Parameter::new(Encoding::F32, shape, bytes)?)
    }
}

/// A block of arbitrary bits, whose values are about as large as these. A quantiser would leave
/// some bits always zero, and a decoder that misread them would pass.
fn block_like(encoding: Encoding, scales: &[usize], values: &[f32]) -> Vec<u8> {
    let hashed = values.iter().cycle().zip(1..).map(|(value, position): (_, u32)| {
        ((value.to_bits() ^ position).wrapping_mul(0x9e37_79b9) >> 24) as u8
    });
    let mut block = Vec::from_iter(hashed.take(encoding.block_bytes()));
    let set_scales = |block: &mut [u8], first: f32| {
        for (&at, factor) in scales.iter().zip([1.0, 2.5]) {
            block[at..at + 2].copy_from_slice(&f16::from_f32(first * factor).to_le_bytes());
        }
    };
    let norm = |values: &[f32]| values.iter().map(|value| value * value).sum::<f32>().sqrt();
    set_scales(&mut block, 1.0);
    let scale = norm(values) / norm(&encoding.decode(&block)).max(1.0);
    set_scales(&mut block, scale.copysign(values[0]));
    block
}

/// Appends a number near `value`. How it rounds does not matter: the reference reads it too.
fn encode(encoding: Encoding, value: f32, bytes: &mut Vec<u8>) {
    match encoding {
        Encoding::F64 => bytes.extend(f64::from(value).to_le_bytes()),
        Encoding::F16 => bytes.extend(f16::from_f32(value).to_le_bytes()),
        Encoding::Bf16 => bytes.extend(bf16::from_f32(value).to_le_bytes()),
        Encoding::I8 => bytes.push(value.round() as i8 as u8),
        Encoding::F8E5M2 => bytes.push(f16::from_f32(value).to_le_bytes()[1]),
        Encoding::F8E4M3 => {
            let magnitude = (f16::from_f32(value.abs() / 256.0).to_bits() >> 7).min(0x7e) as u8;
            bytes.push(magnitude | u8::from(value < 0.0) << 7);
        }
        _ => bytes.extend(value.to_le_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_keeps_what_it_can_hold() {
        let values = [0.0, -1.5, 0.015625, 3.0, -448.0];
        for encoding in ENCODINGS {
            let mut source = Misaligned::default();
            source.insert("w", encoding, &[5], &values);
            assert_eq!(source.parameter("w").unwrap().to_f32(), values, "{encoding:?}");
        }
    }
}
