//! Attention in bf16 or 8 bits, where every query sees every valid key.
//!
//! A round takes some heads. The threads first turn their keys and values into [`Block`]s of
//! words, and then each band of queries goes through those. A block's weights are rounded against
//! its own largest score, so one dominant key costs the other blocks nothing.

mod band;
mod block;
mod columns;

use band::{attend, scratch_rows};
use block::{Block, KEYS};
use columns::Sizes;

use super::operands::Operands;
use super::row::VECTORS;
use crate::buffer::Shared;
use crate::context::{Pieces, Work};
use crate::error::product;
use crate::simd::{Dot, Simd, vectorized};
use crate::{Context, Result};

/// Words of keys and values in a round, which stay in the last-level cache.
const ROUND_WORDS: usize = 1 << 20;

/// Of one head's keys and values. A round takes at least that much.
pub(super) fn head_bytes<D: Dot>(_: D, head_size: usize, keys: usize) -> usize {
    product(&[keys.div_ceil(KEYS), Block::length(Sizes::new::<D>(head_size)), size_of::<f32>()])
}

pub(super) fn run<D: Dot>(d: D, context: &mut Context, operands: &Operands<'_>) -> Result<()> {
    let (Context { team, shared, .. }, attention) = (context, operands.attention);
    let (sizes, width) = (Sizes::new::<D>(attention.head_size), VECTORS * D::Simd::LANES);
    let (blocks, bands) = (operands.key_count.div_ceil(KEYS), operands.queries.div_ceil(width));
    let (length, group) = (Block::length(sizes), attention.group_size);
    let head = |number: usize| [number / attention.heads, number % attention.heads];
    let valid = |[sequence, _]: [usize; 2]| operands.mask.valid_keys(sequence, operands.key_count);
    let rounds =
        Pieces::new(attention.batch * operands.key_heads, ROUND_WORDS / (blocks * length), 1);
    shared.reserve(rounds.size * blocks * length)?;
    for key_heads in (0..rounds.count()).map(|round| rounds.get(round)) {
        let (target, first_head) = (Shared::new(shared), key_heads.start * group);
        let work = Work::new(key_heads.len() * blocks);
        team.share(work, (KEYS + width) * sizes.padded, &|units, scratch| {
            for unit in units {
                let (head, first) =
                    (head(first_head + unit / blocks * group), unit % blocks * KEYS);
                // SAFETY: each block is given out once.
                let words = unsafe { target.part(unit * length..(unit + 1) * length) };
                let keys = first..valid(head).min(first + KEYS);
                if !keys.is_empty() {
                    vectorized!(d, block::write(d, operands, head, keys, scratch, words));
                }
            }
        })?;

        let (words, scratch) = (&**shared, scratch_rows(sizes).iter().sum::<usize>() * width);
        team.share(Work::new(key_heads.len() * group * bands), scratch, &|units, scratch| {
            for unit in units {
                let (own, first) = (unit / bands, unit % bands * width);
                let (head, queries) =
                    (head(first_head + own), first..operands.queries.min(first + width));
                let blocks = words[own / group * blocks * length..].chunks_exact(length);
                let blocks = blocks.zip((0..valid(head)).step_by(KEYS));
                let blocks = blocks
                    .map(|(words, first)| Block::new(sizes, words, KEYS.min(valid(head) - first)));
                // SAFETY: each band is given out once.
                unsafe { attend(d, operands, head, queries, blocks, scratch) };
            }
        })?;
    }
    Ok(())
}
