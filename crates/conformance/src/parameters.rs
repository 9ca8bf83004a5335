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
        values.iter().for_each(|&value| encode(encoding, value, &mut bytes));
        self.0.insert(name.into(), Stored { encoding, shape: shape.into(), bytes, scale: None });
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
        let parameter = Parameter::new(stored.encoding, &stored.shape, &stored.bytes[1..])?;
        let Some((shape, bytes)) = &stored.scale else { return Ok(parameter) };
        parameter.with_scale(Parameter::new(Encoding::F32, shape, bytes)?)
    }
}

/// Appends a number near `value`. How it rounds does not matter: the reference reads it too.
fn encode(encoding: Encoding, value: f32, bytes: &mut Vec<u8>) {
    match encoding {
        Encoding::F64 => bytes.extend(f64::from(value).to_le_bytes()),
        Encoding::F16 => bytes.extend(f16::from_f32(value).to_le_bytes()),
        Encoding::Bf16 => bytes.extend(bf16::from_f32(value).to_le_bytes()),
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
