//! Brings each weight that is not kept ready for its shader to the step that reads it.

use std::collections::HashSet;

use inkwash_ops::Result;

use crate::call::{Call, Id};
use crate::encoded::Encoded;
use crate::layout::{Key, Role};
use crate::program::{Action, Origin, Program, Slot};
use crate::storage::Kind;
use crate::weights::Weights;

/// Each use of a GEMM's weights has a slot of its own, so only one step is changed for each.
pub(super) fn supply(
    program: &mut Program,
    weights: &Weights,
    read_as_stored: &HashSet<Id>,
) -> Result<()> {
    let estimate = weights.cache.estimate(&program.parameters().1)?;
    let mut steps = std::mem::take(&mut program.steps);
    for step in &mut steps {
        let ids = Vec::from_iter(step.action.ids());
        let Action::Calls(calls) = &mut step.action else { continue };
        for id in ids {
            if let Origin::Parameter(key) = &program.slots[id.0].origin
                && key.layout().role == Role::Gemm
            {
                // A merged weight for which there is no room is streamed too.
                let (encoded, is_streamed) = (weights.encoded(key)?, estimate.merge_bytes(key) > 0);
                let (key, is_read) = (key.clone(), read_as_stored.contains(&id));
                calls.splice(..0, decode(program, id, key, encoded, is_streamed, is_read));
            }
        }
    }
    program.steps = steps;
    Ok(())
}

/// The calls that fill a GEMM's slot of weights, if it needs any.
fn decode(
    program: &mut Program,
    id: Id,
    key: Key,
    encoded: Encoded,
    is_streamed: bool,
    is_read_as_stored: bool,
) -> Vec<Call> {
    let layout = *key.layout();
    let (kind, elements) = (layout.kind_for(&encoded), layout.elements(key.elements()));
    let origin = match is_streamed {
        true => Origin::Streamed(key, encoded, Vec::new()),
        false => Origin::Parameter(key),
    };
    if !is_streamed && !layout.keeps(&encoded) {
        program.slots[id.0] = Slot { kind, elements, origin };
        return Vec::new();
    }
    let uploaded = Slot { kind: encoded.room().0, elements: encoded.room().1, origin };
    if is_read_as_stored || layout.reads(&encoded) {
        program.slots[id.0] = uploaded;
        return Vec::new();
    }
    program.slots[id.0] = scratch(kind, elements);
    let source = program.add(uploaded);
    layout.decode(&encoded, [id, source], |words| program.add(scratch(Kind::F32, words)))
}

fn scratch(kind: Kind, elements: usize) -> Slot {
    Slot { kind, elements, origin: Origin::Scratch(Vec::new()) }
}
