//! Hashes weights and writes them.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::json;

use crate::Weight;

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

pub(crate) fn write(path: &Path, weights: &[Weight], half: bool) -> io::Result<()> {
    let (dtype, bytes) = if half { ("F16", 2) } else { ("F32", 4) };
    let len = |weight: &Weight| weight.shape.iter().product::<usize>();
    let mut header = json!({"__metadata__": {"format": "pt"}});
    let mut offset = 0;
    for weight in weights {
        let end = offset + len(weight) * bytes;
        header[&weight.name] =
            json!({"dtype": dtype, "shape": weight.shape, "data_offsets": [offset, end]});
        offset = end;
    }
    let mut header = header.to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');

    let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
    file.write_all(&(header.len() as u64).to_le_bytes())?;
    file.write_all(&header)?;
    for weight in weights {
        for unit in uniform(&weight.name).take(len(weight)) {
            let value = weight.centre + weight.half_width * unit;
            match half {
                true => file.write_all(&half::f16::from_f32(value).to_le_bytes())?,
                false => file.write_all(&value.to_le_bytes())?,
            }
        }
    }
    file.flush()
}
