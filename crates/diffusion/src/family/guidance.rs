//! How a prompt steers the prediction.

#[derive(Clone, Copy)]
pub(crate) struct Guidance {
    pub rule: Rule,
    pub scale: f32,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rule {
    /// Classifier-free guidance (Ho and Salimans, 2022): `negative + scale · (positive − negative)`.
    FromNegative,
    /// The same, counted from the other end: `positive + scale · (positive − negative)`.
    FromPositive,
    /// The model was distilled to take the scale as an input.
    Embedded,
}

impl Guidance {
    /// For a model that takes no text.
    pub(super) const NONE: Self = Self { rule: Rule::FromNegative, scale: 1.0 };

    /// Why the negative prompt is not run, if it is not. It ends a sentence.
    pub(crate) fn skips_negative(self) -> Option<&'static str> {
        match self.rule {
            Rule::FromNegative => (self.scale <= 1.0).then_some("at a guidance of 1 or less"),
            Rule::FromPositive => (self.scale <= 0.0).then_some("at a guidance of 0 or less"),
            Rule::Embedded => Some("with this model"),
        }
    }

    /// A share `rescale` of the result is given the deviation of `positive` (Lin et al., 2023).
    pub(crate) fn apply(self, negative: &[f32], positive: &[f32], rescale: f32) -> Vec<f32> {
        let bases = if self.rule == Rule::FromPositive { positive } else { negative };
        let terms = bases.iter().zip(positive.iter().zip(negative));
        let mut output =
            Vec::from_iter(terms.map(|(base, (to, from))| base + self.scale * (to - from)));
        if rescale > 0.0 {
            let ratio = (spread(positive) / spread(&output)) as f32;
            output.iter_mut().for_each(|x| *x *= rescale * ratio + (1.0 - rescale));
        }
        output
    }
}

fn spread(values: &[f32]) -> f64 {
    let mean = values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64;
    values.iter().map(|&x| (f64::from(x) - mean).powi(2)).sum::<f64>().sqrt()
}
