//! Layer norm, RMS norm, rotary embedding, modulation and gating, which are all one kernel.

use inkwash_ops::Value;
use inkwash_ops::op::{Operation, Pairing};

use super::context::{Lowering, arguments};
use super::schedule::{Chain, Place, variation};
use super::simple::function;
use crate::error::Result;
use crate::kernel::{Kernel, Name, WARP};
use crate::program::{Argument, KernelCall};

impl Lowering<'_> {
    pub(super) fn chain(&mut self, chain: &Chain) -> Result<()> {
        let (graph, shape) = (self.graph, self.shape(chain.output));
        let operand =
            |node: Option<Value>, position| graph[node?].operands().get(position).copied();
        let (gain, shift) = (operand(chain.norm, 1), operand(chain.norm, 2));
        let (cos, sin) = (operand(chain.rotary, 1), operand(chain.rotary, 2));
        let (norm, epsilon) = match chain.norm.and_then(|node| graph[node].operation()) {
            Some(Operation::RmsNorm(op)) => (1, op.epsilon),
            Some(Operation::LayerNorm(op)) => (2, op.epsilon),
            _ => (0, 0.0),
        };
        let is_split = match chain.rotary.map(|node| (&graph[node], graph[node].operation())) {
            Some((node, Some(Operation::Rotary(op)))) => match op.pairing {
                Pairing::Interleaved => false,
                Pairing::SplitHalves => true,
                _ => return Err(node.error("this pairing is newer than the back end").into()),
            },
            _ => false,
        };

        let (channels, pairs) = (self.channels(chain.output), cos.map(|cos| self.channels(cos)));
        let run = gain.map(|gain| self.channels(gain)).or(pairs.map(|pairs| 2 * pairs));
        // A vector lies within a run, and within one half of a head whose halves are paired.
        let unbroken = run.unwrap_or(channels) / if is_split { 2 } else { 1 };
        let Place { whole, start } = chain.place.unwrap_or(Place { whole: chain.output, start: 0 });
        let (real, row) = (self.target.real, self.channels(whole));
        let kernel = Kernel::widest(Name::Chain, real, &[unbroken, start, row]);
        let (width, run) = (kernel.width(), run.unwrap_or(kernel.width()));
        let (runs, lanes) =
            (self.elements(chain.output) / run, (run / width).next_power_of_two().min(WARP));

        let tokens = shape.iter().rev().skip(1).rev().skip(1).product();
        let strides = |value: Option<Value>| {
            let Some(value) = value else { return [0; 2] };
            let [by_picture, by_token] = variation(self.shape(value), shape).unwrap_or_default();
            let row = self.row_stride(value) / width;
            let picture = if by_token { tokens * row } else { row };
            [usize::from(by_picture) * picture, usize::from(by_token) * row]
        };
        let tables = cos.zip(pairs).map_or([0; 2], |(cos, pairs)| {
            [if self.elements(cos) > tokens * pairs { tokens * pairs } else { 0 }, pairs]
        });
        let (function, function_factor) = chain.function.map_or((0, 0.0), function);
        let picture = self.elements(whole) / self.shape(whole)[0];
        let counts = [
            &[runs, run / width, lanes, channels / run, tokens][..],
            &[strides(Some(chain.input)), tables].concat(),
            &[strides(chain.factor), strides(chain.addend)].concat(),
            &[picture / width, row / width],
            &[norm, usize::from(!is_split), function],
        ];
        let counts = counts.concat().into_iter().map(|count| count as u32);
        let words = counts.chain([epsilon, function_factor, chain.offset].map(f32::to_bits));

        let [cos, sin] = [cos, sin].map(|table| table.map(|table| self.wide_region(table)));
        let [input, gain, shift, factor, addend] =
            [Some(chain.input), gain, shift, chain.factor, chain.addend]
                .map(|value| value.map(|value| self.region(value)));
        let result = self.region(whole).after(start, real);
        self.placed.extend(chain.place.map(|_| chain.output));
        let mut arguments = arguments![input, result, gain, shift, cos, sin, factor, addend];
        arguments.push(Argument::Words(words.collect()));
        self.push(KernelCall {
            kernel,
            blocks: runs.div_ceil(kernel.threads() / lanes),
            arguments,
        });
        Ok(())
    }
}
