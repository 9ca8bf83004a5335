//! Where the step cache cuts a transformer, as in ParaAttention's first-block cache.
//!
//! The probe is what the first block adds to the picture's tokens, and the deep result is what all
//! the other blocks add.

use inkwash_ops::Value;
use inkwash_ops::op::Binary;

use crate::model::Call;
use crate::model::layers::Net;
use crate::model::step_parts::{DEEP, PROBE};

/// The picture's stream before and after the first block that it goes through.
#[derive(Default)]
pub(super) struct FirstBlock(Option<[Value; 2]>);

impl FirstBlock {
    /// Hears of each block in turn, and returns its `output`.
    pub(super) fn see(&mut self, input: Value, output: Value) -> Value {
        self.0.get_or_insert([input, output]);
        output
    }

    /// Returns `last`, the picture's tokens after all blocks, by way of the cut if the call has one.
    /// In the first block's stream those tokens begin at `start`.
    pub(super) fn cut(self, net: &mut Net, call: Call<'_>, start: usize, last: Value) -> Value {
        let Some(ends) = self.0.filter(|_| call.is_cut) else { return last };
        let [_, tokens, _] = net.dims(last);
        net.scope("step_cache", |net| {
            let [input, output] = ends.map(|x| match net.shape(x) == net.shape(last) {
                true => x,
                false => net.slice(x, 1, start..start + tokens),
            });
            let probe = net.apply(Binary::Sub, &[output, input]);
            let deep = net.apply(Binary::Sub, &[last, output]);
            net.output(PROBE, probe);
            net.output(DEEP, deep);
            net.add(output, deep)
        })
    }
}
