//! Reads a SPIR-V module's bindings and workgroup size, so that its user need not state them.

use std::collections::HashMap;

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

const OP_EXECUTION_MODE: u32 = 16;
const OP_CONSTANT: u32 = 43;
const OP_CONSTANT_COMPOSITE: u32 = 44;
const OP_SPEC_CONSTANT: u32 = 50;
const OP_SPEC_CONSTANT_COMPOSITE: u32 = 51;
const OP_DECORATE: u32 = 71;
const OP_EXECUTION_MODE_ID: u32 = 331;

const LOCAL_SIZE: u32 = 17;
const LOCAL_SIZE_ID: u32 = 38;
const SPEC_ID: u32 = 1;
const BUILT_IN: u32 = 11;
const BINDING: u32 = 33;
const DESCRIPTOR_SET: u32 = 34;
const WORKGROUP_SIZE: u32 = 25;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Interface {
    /// One more than the highest binding.
    pub bindings: u32,
    pub workgroup: [u32; 3],
}

pub(crate) fn interface(words: &[u32], specialisation: &[u32]) -> Result<Interface, &'static str> {
    if words.len() < HEADER_WORDS || words[0] != MAGIC {
        return Err("it is not SPIR-V");
    }
    let (mut rest, mut bindings) = (&words[HEADER_WORDS..], 0);
    let (mut literal_size, mut size_ids, mut built_in) = (None, None, None);
    // Decorations come before constants, so a specialised value is here before its default.
    let mut values = HashMap::new();
    while let Some(&head) = rest.first() {
        let length = (head >> 16).max(1) as usize;
        let (instruction, after) = rest.split_at_checked(length).ok_or("it is cut short")?;
        match (head & 0xffff, &instruction[1..]) {
            (OP_EXECUTION_MODE, &[_, LOCAL_SIZE, x, y, z]) => literal_size = Some([x, y, z]),
            (OP_EXECUTION_MODE_ID, &[_, LOCAL_SIZE_ID, x, y, z]) => size_ids = Some([x, y, z]),
            (OP_DECORATE, &[_, BINDING, binding]) => {
                bindings = bindings.max(binding.saturating_add(1));
            }
            (OP_DECORATE, &[_, DESCRIPTOR_SET, 1..=u32::MAX]) => {
                return Err("all bindings must be in set 0");
            }
            (OP_DECORATE, &[id, BUILT_IN, WORKGROUP_SIZE]) => built_in = Some(id),
            (OP_DECORATE, &[id, SPEC_ID, number]) => {
                values.extend(specialisation.get(number as usize).map(|&value| (id, value)));
            }
            (OP_CONSTANT | OP_SPEC_CONSTANT, &[_, id, value]) => {
                values.entry(id).or_insert(value);
            }
            (OP_CONSTANT_COMPOSITE | OP_SPEC_CONSTANT_COMPOSITE, &[_, id, x, y, z])
                if built_in == Some(id) =>
            {
                size_ids = Some([x, y, z]);
            }
            _ => {}
        }
        rest = after;
    }
    let by_ids = size_ids.map(|ids| ids.map(|id| values.get(&id).copied().unwrap_or(0)));
    let workgroup = by_ids.or(literal_size).filter(|size| !size.contains(&0));
    Ok(Interface { bindings, workgroup: workgroup.ok_or("it has no plain workgroup size")? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bindings_and_the_specialised_workgroup_are_found() {
        let axpy: Vec<u32> = words(include_bytes!("../spirv/axpy.spv"));
        let lookup: Vec<u32> = words(include_bytes!("../spirv/lookup.spv"));
        assert_eq!(interface(&axpy, &[]), Ok(Interface { bindings: 3, workgroup: [64, 1, 1] }));
        assert_eq!(interface(&lookup, &[24]).unwrap().workgroup, [24, 1, 1]);
        assert_eq!(interface(&axpy[..8], &[]), Err("it is cut short"));
        assert_eq!(interface(&axpy[1..], &[]), Err("it is not SPIR-V"));
    }

    fn words(bytes: &[u8]) -> Vec<u32> {
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }
}
