use inkwash_cuda_sys::Element;
use inkwash_ops::op::Attention;

use super::context::{FLOPS_WORTH_TIMING, Lowering, Single};
use crate::kernel::{Kernel, MmaTiles, TURING};
use crate::program::{Argument, KernelCall, Work};

impl Lowering<'_> {
    pub(super) fn attention(&mut self, op: Single<'_>, attention: &Attention) {
        let (batch, width) = (self.shape(op.value)[0], self.channels(op.value));
        let (heads, head) = (attention.heads, width / attention.heads);
        let [queries, keys] = [0, 1].map(|i| self.elements(op.operands[i]) / (batch * width));
        let strides =
            [0, 1, 2].map(|i| self.strides.get(&op.operands[i]).map_or(width, |&row| row));

        let sizes = [heads, head, queries, keys].into_iter().chain(strides).map(|size| size as u32);
        let problem = sizes.chain([attention.scale.to_bits(), attention.causal.into()]);
        let mut arguments: Vec<_> = op.regions.iter().map(|&region| region.into()).collect();
        arguments.push(Argument::Words(problem.collect()));
        let call = |kernel: Kernel| {
            let [rows, columns] = kernel.tile();
            let blocks = batch * heads * head.div_ceil(columns) * queries.div_ceil(rows);
            KernelCall { kernel, blocks, arguments: arguments.clone() }
        };

        let target = &self.target;
        let on_tensor_cores =
            target.real == Element::F16 && target.architecture >= TURING && attention.scale > 0.0;
        let fits =
            |kernel: &Kernel| on_tensor_cores && kernel.shared_bytes() <= target.shared_memory;
        let kernels = MmaTiles::for_head(head).map(Kernel::mma_attention).filter(fits);
        let mut calls: Vec<_> = kernels.map(call).collect();
        let flops = (4 * keys).saturating_mul(self.elements(op.value));
        let work = match calls.len() {
            0 => Work::Kernel(call(Kernel::plain_attention(target.real, head))),
            2.. if flops >= FLOPS_WORTH_TIMING => {
                let shape = [batch, heads, head, queries, keys, attention.causal.into()];
                Work::Fastest(format!("attention {shape:?}"), calls)
            }
            _ => Work::Kernel(calls.swap_remove(0)),
        };
        self.work.push(work);
    }
}
