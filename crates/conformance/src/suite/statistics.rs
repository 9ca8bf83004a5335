//! Single ops that normalise by a sum.

use inkwash_ops::Backend;
use inkwash_ops::op::{Attention, Softmax};

use super::choices::BUDGET;
use crate::Failure;
use crate::check::check;

/// Group norm, layer norm and softmax.
pub fn norms(backend: &dyn Backend) -> Result<(), Failure> {
    check(backend, "group norm", 64, |c| {
        let groups = c.pick(&[1, 2, 3, 8, 32]);
        let pixels = (0..c.below(3)).map(|_| c.size(20));
        let channels = groups * c.size(320 / groups);
        let shape: Vec<_> = [c.up_to(3)].into_iter().chain(pixels).chain([channels]).collect();
        // Means that differ by channel and by place show statistics taken over the wrong set.
        let mean = |i: usize| (i % channels % 5) as f32 + (i / channels % 97) as f32 / 32.0;
        c.group_norm(c.input_with(&shape, |i| c.noise() + mean(i)), groups)
    })?;
    check(backend, "layer norm", 48, |c| c.layer_norm(c.operand(&c.shape(c.up_to(4), 520))))?;
    check(backend, "softmax", 48, |c| c.apply(Softmax, &[c.operand(&c.shape(c.below(4), 520))]))
}

/// Self and cross attention, causal or not, over tokens and over pictures.
pub fn attention(backend: &dyn Backend) -> Result<(), Failure> {
    for causal in [false, true] {
        check(backend, if causal { "causal attention" } else { "attention" }, 64, |c| {
            let (batch, heads) = (c.up_to(2), c.pick(&[1, 2, 3, 8]));
            let size = if c.one_in(3) { c.pick(&[40, 64, 80, 160]) } else { c.size(130) };
            let (width, keys) = (heads * size, c.size(520));
            let most = (BUDGET / (4 * batch * width * keys)).min(260);
            let queries = if keys <= most && c.one_in(2) { keys } else { c.size(most) };
            let rows = c.divisor(queries);
            let q_shape = [&[batch, queries, width][..], &[batch, rows, queries / rows, width]];
            let q = c.input(c.pick(&q_shape));
            let [k, v] = [(); 2].map(|()| c.operand(&[batch, keys, width]));
            let scale = c.pick(&[1.0, 1.0, 3.0, 0.1, -1.0]) / (size as f32).sqrt();
            c.apply(Attention { heads, scale, causal }, &[q, k, v])
        })?;
    }
    Ok(())
}
