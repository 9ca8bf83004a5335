//! Writes weights as a safetensors file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::json;

use crate::weight::Weight;

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    F32,
    F16,
    Bf16,
}

pub(crate) fn write(path: &Path, weights: &[Weight], encoding: Encoding) -> io::Result<()> {
    let (dtype, bytes) = match encoding {
        Encoding::F32 => ("F32", 4),
        Encoding::F16 => ("F16", 2),
        Encoding::Bf16 => ("BF16", 2),
    };
    let mut header = json!({"__metadata__": {"format": "pt"}});
    let mut offset = 0;
    for weight in weights {
        let end = offset + weight.len() * bytes;
        header[&weight.name] =
            json!({"dtype": dtype, "shape": weight.shape, "data_offsets": [offset, end]});
        offset = end;
    }
    let mut header = header.to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');

    let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
    file.write_all(&(header.len() as u64).to_le_bytes())?;
    file.write_all(&header)?;
    for value in weights.iter().flat_map(Weight::values) {
        match encoding {
            Encoding::F32 => file.write_all(&value.to_le_bytes())?,
            Encoding::F16 => file.write_all(&half::f16::from_f32(value).to_le_bytes())?,
            Encoding::Bf16 => file.write_all(&half::bf16::from_f32(value).to_le_bytes())?,
        }
    }
    file.flush()
}
