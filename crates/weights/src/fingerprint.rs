//! A short hash of a checkpoint. It is written into pictures, so its definition must not change.

/// Spread evenly from the first byte to the last, since a fine-tune may change only some layers.
const SAMPLES: usize = 64;
const SAMPLE_BYTES: usize = 4096;

/// The top 40 bits of 64-bit FNV-1a over each file's length and samples.
pub(crate) fn of<'a>(files: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    let mut absorb = |bytes: &[u8]| {
        for &byte in bytes {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    };
    for bytes in files {
        let length = SAMPLE_BYTES.min(bytes.len());
        let last_start = (bytes.len() - length) as u64;
        for sample in 0..SAMPLES as u64 {
            let start = (last_start * sample / (SAMPLES as u64 - 1)) as usize;
            absorb(&bytes[start..start + length]);
        }
        // Last, so that its eight rounds carry the final sample into the top bits.
        absorb(&(bytes.len() as u64).to_le_bytes());
    }
    format!("{:010x}", hash >> 24)
}
