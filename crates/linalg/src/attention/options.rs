use crate::Arithmetic;

/// Multi-head attention, `softmax(scale · Q·Kᵀ) · V`, on `[batch, tokens, heads · head_size]`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Attention {
    /// Independent sequences.
    pub batch: usize,
    /// The number of heads.
    pub heads: usize,
    /// The channels of one head.
    pub head_size: usize,
    /// The factor of the logits.
    pub scale: f32,
    /// Whether query `i` sees only the keys up to `i`.
    pub causal: bool,
    /// How many neighbouring query heads share one head of keys and values.
    pub group_size: usize,
    /// What the factors of both products may be rounded to.
    pub arithmetic: Option<Arithmetic>,
}

impl Attention {
    /// Every query sees every key, and the scale is one over the root of the head size.
    pub fn new([batch, heads, head_size]: [usize; 3]) -> Self {
        let scale = (head_size as f32).sqrt().recip();
        Self { batch, heads, head_size, scale, causal: false, group_size: 1, arithmetic: None }
    }

    /// Sets the factor of the logits.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// Sets whether query `i` sees only the keys up to `i`.
    pub fn causal(self, causal: bool) -> Self {
        Self { causal, ..self }
    }

    /// Makes it grouped-query attention, whose keys and values have `heads / group_size` heads.
    pub fn group_size(self, group_size: usize) -> Self {
        Self { group_size, ..self }
    }

    /// Lets the factors of both products be rounded. The softmax stays `f32`, and so does all of an
    /// attention that is causal or has a bias, or whose processor lacks the arithmetic.
    pub fn arithmetic(self, arithmetic: Option<Arithmetic>) -> Self {
        Self { arithmetic, ..self }
    }
}
