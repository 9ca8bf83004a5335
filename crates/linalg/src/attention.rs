//! Tiled attention, which never stores its score matrix.
//!
//! Each lane of a vector is a query. So maxima and sums of a softmax never cross lanes, and no
//! head size needs padding to whole vectors.

mod exact;
mod mask;
mod narrow;
mod operands;
mod options;
mod row;

pub use mask::AttentionMask;
use operands::Operands;
pub use options::Attention;

use crate::buffer::Shared;
use crate::error::{product, require};
use crate::simd::{Narrow, dispatch, dispatch_narrow};
use crate::{Context, Result};

impl Context {
    /// At most how many bytes an attention to so many keys adds to the
    /// [work space](Self::work_space_bytes), where it keeps a head's rounded keys and values.
    pub fn attention_bytes(&self, attention: Attention, keys: usize) -> usize {
        self.narrow_for(attention).map_or(0, |narrow| {
            dispatch_narrow!(narrow, |d| narrow::head_bytes(d, attention.head_size, keys))
        })
    }

    fn narrow_for(&self, attention: Attention) -> Option<Narrow> {
        Narrow::new(self.isa, attention.arithmetic.filter(|_| !attention.causal)?)
    }

    /// Attention of queries to keys and values. The output has the queries' shape.
    pub fn attention(
        &mut self,
        attention: Attention,
        qkv: [&[f32]; 3],
        output: &mut [f32],
    ) -> Result<()> {
        self.masked_attention(attention, AttentionMask::default(), qkv, output)
    }

    /// [`attention`](Self::attention) with a mask. A query that sees no key gives zeros.
    pub fn masked_attention(
        &mut self,
        attention: Attention,
        mask: AttentionMask<'_>,
        [q, k, v]: [&[f32]; 3],
        output: &mut [f32],
    ) -> Result<()> {
        let Attention { batch, heads, head_size, group_size, .. } = attention;
        let grouped = group_size > 0 && heads.is_multiple_of(group_size);
        require(grouped, "the group size must divide the heads")?;
        let key_heads = heads / group_size;
        let [per_query, per_key] =
            [heads, key_heads].map(|heads| product(&[batch, heads, head_size]));
        let whole =
            |values: &[f32], token| !values.is_empty() && values.len().is_multiple_of(token);
        require(
            whole(q, per_query) && whole(k, per_key),
            "queries and keys must hold whole tokens",
        )?;
        require(k.len() == v.len(), "keys and values must be equally long")?;
        require(q.len() == output.len(), "queries and output must be equally long")?;
        let (queries, key_count) = (q.len() / per_query, k.len() / per_key);
        mask.check([batch, heads, queries, key_count])?;
        let output = Shared::new(output);
        let operands = Operands { attention, mask, key_heads, q, k, v, output, queries, key_count };
        match self.narrow_for(attention).filter(|_| mask.bias.is_none()) {
            Some(narrow) => dispatch_narrow!(narrow, |d| narrow::run(d, self, &operands)),
            None => dispatch!(self.isa, |s| exact::run(s, self, &operands)),
        }
    }
}
