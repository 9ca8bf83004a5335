//! Factors with the range of f32, for devices whose matrices take only f16.
//!
//! A scaled value is a header with a unit in f32, and then its elements in f16 as multiples of that
//! unit. The unit is the power of two that brings the largest element near the top of f16's range.
//! An element keeps all the digits of f16 unless it is 2²⁸ times smaller than the largest.

use crate::call::{Call, Id, Shader, shader};
use crate::storage::Kind;

/// The header's size in elements, as in `shaders/tensor.glsl`. It keeps the rest aligned.
pub(crate) const HEADER: usize = 8;
/// The workgroups that look for the largest element, at most, and so the room for what they find.
pub(crate) const MAXIMA: usize = 1024;
/// The loads of an invocation for which another workgroup is not worth a launch.
const MIN_LOADS: u64 = 16;

/// From a source of any real kind. `maxima` are two temporaries, of [`MAXIMA`] words and of one.
pub(crate) fn calls(elements: usize, [target, source]: [Id; 2], maxima: [Id; 2]) -> Vec<Call> {
    let rescale = over(shader!("rescale"), elements).operands([target, source, maxima[1]]);
    match MAXIMA.min(rescale.groups.div_ceil(MIN_LOADS) as usize) {
        1 => vec![search(elements, 1, [maxima[1], source]), rescale],
        groups => vec![
            search(elements, groups, [maxima[0], source]),
            search(groups, 1, [maxima[1], maxima[0]]),
            rescale,
        ],
    }
}

/// Each of so many workgroups writes the largest magnitude in its share of the source.
pub(crate) fn search(elements: usize, groups: usize, ids: [Id; 2]) -> Call {
    let call = Call { groups: groups as u64, ..over(shader!("largest"), elements) };
    call.operands(ids).words([groups])
}

fn over(shader: Shader, elements: usize) -> Call {
    Call::over(shader, Kind::F32, elements, elements.is_multiple_of(4))
}
