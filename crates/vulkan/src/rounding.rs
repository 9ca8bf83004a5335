//! Vulkan lets a device narrow to f16 in any direction, and some of NVIDIA's cut off. That would
//! shrink every weight and every activation, so a module asks for rounding where the device can.

const HEADER_WORDS: usize = 5;
const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;

/// A capability, and the execution mode that it allows.
pub(crate) type Mode = [u32; 2];
/// `RoundingModeRTE`.
pub(crate) const TO_NEAREST: Mode = [4467, 4462];
/// `DenormPreserve`.
pub(crate) const SUBNORMALS: Mode = [4464, 4459];

/// One of our own modules, with these execution modes for 16 bits.
pub(crate) fn with_modes(spirv: &[u8], modes: impl Iterator<Item = Mode>) -> Vec<u8> {
    let mut words: Vec<_> = spirv.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let length = |head: u32| (head >> 16) as usize;
    for [capability, mode] in modes {
        let mut entry = HEADER_WORDS;
        while words[entry] & 0xffff != OP_ENTRY_POINT {
            entry += length(words[entry]);
        }
        let (after, main) = (entry + length(words[entry]), words[entry + 2]);
        words.splice(after..after, [4 << 16 | OP_EXECUTION_MODE, main, mode, 16]);
        words.splice(HEADER_WORDS..HEADER_WORDS, [2 << 16 | OP_CAPABILITY, capability]);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
