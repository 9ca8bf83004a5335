//! Several prompts as one run of tokens, so that no layer works on filler or on a token twice.

use inkwash_ops::op::GroupedAttention;
use inkwash_ops::{Tensor, Value};

use crate::Result;
use crate::model::layers::Net;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    pub id: u32,
    /// In time, in rows and in columns. Text has the same on all three.
    pub position: [usize; 3],
}

/// One prompt.
pub(crate) struct Sequence {
    pub tokens: Vec<Token>,
    /// The tokens after so many are padding, which sees the others and is seen by none.
    pub valid: usize,
}

/// The start that all prompts share, and then the rest of each.
///
/// A token sees only those before it, so the shared start has the same states in every prompt. It
/// holds the system's turn and the reference pictures.
pub(crate) struct Packed {
    pub(super) tokens: Vec<Token>,
    /// For each prompt, where each of its tokens is.
    pub places: Vec<Vec<usize>>,
    valid: Vec<usize>,
}

impl Packed {
    pub(crate) fn new(prompts: &[Sequence]) -> Self {
        let first = prompts.first().map_or(&[][..], |prompt| &prompt.tokens);
        let in_common = |prompt: &Sequence| {
            first.iter().zip(&prompt.tokens[..prompt.valid]).take_while(|(a, b)| a == b).count()
        };
        let shared = prompts.iter().map(in_common).min().unwrap_or(0);
        let (mut tokens, mut places) = (first[..shared].to_vec(), Vec::new());
        for prompt in prompts {
            let start = tokens.len();
            tokens.extend(&prompt.tokens[shared..]);
            places.push((0..shared).chain(start..tokens.len()).collect());
        }
        Self { tokens, places, valid: prompts.iter().map(|prompt| prompt.valid).collect() }
    }

    /// The graph's first input.
    pub(crate) fn ids(&self) -> Result<Tensor> {
        let ids = Vec::from_iter(self.tokens.iter().map(|token| token.id.cast_signed()));
        Ok(Tensor::from_i32(&[1, ids.len()], &ids)?)
    }
}

/// Attention within each prompt of a packed run.
#[derive(Clone, Copy)]
pub(super) struct Unpacking {
    /// The indices that give each prompt a row, and those that pack the rows again.
    indices: Option<[Value; 2]>,
    key_lengths: Option<Value>,
}

impl Unpacking {
    pub(super) fn new(net: &mut Net, Packed { tokens, places, valid }: &Packed) -> Result<Self> {
        let longest = places.iter().map(Vec::len).max().unwrap_or(0);
        // The first token fills up the shorter rows, where nothing that is kept sees it.
        let (mut to_rows, mut to_run) = (vec![0; places.len() * longest], vec![0; tokens.len()]);
        for (row, places) in places.iter().enumerate() {
            for (at, &place) in (row * longest..).zip(places) {
                (to_rows[at], to_run[place]) = (place, at);
            }
        }
        let indices = match places.len() {
            1 => None,
            rows => Some([
                indices(net, &[rows, longest], &to_rows)?,
                indices(net, &[1, tokens.len()], &to_run)?,
            ]),
        };
        let is_padded = places.iter().zip(valid).any(|(places, &valid)| valid < places.len());
        let key_lengths = is_padded.then(|| self::indices(net, &[valid.len()], valid));
        Ok(Self { indices, key_lengths: key_lengths.transpose()? })
    }

    pub(super) fn attend(self, net: &mut Net, qkv: [Value; 3], op: GroupedAttention) -> Value {
        let Some([to_rows, to_run]) = self.indices else {
            return net.masked_attention(qkv, op, None, self.key_lengths);
        };
        let qkv = qkv.map(|x| pick_tokens(net, x, to_rows));
        let x = net.masked_attention(qkv, op, None, self.key_lengths);
        pick_tokens(net, x, to_run)
    }
}

pub(super) fn indices(net: &mut Net, shape: &[usize], values: &[usize]) -> Result<Value> {
    let values = Vec::from_iter(values.iter().map(|&value| value as i32));
    Ok(net.constant(Tensor::from_i32(shape, &values)?))
}

/// The tokens at `indices`, which count through all rows of `x`.
fn pick_tokens(net: &mut Net, x: Value, indices: Value) -> Value {
    let [rows, tokens, width] = net.dims(x);
    let table = net.reshape(x, &[rows * tokens, width]);
    net.gather(table, indices)
}
