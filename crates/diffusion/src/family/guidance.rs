//! How a prompt steers the prediction.

use crate::{Error, Request, Result, Sampler};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Guidance {
    pub rule: Rule,
    /// The setting `guidance`.
    pub scale: f32,
    /// The setting `true-guidance`, for a distilled model that can be steered away from a negative
    /// prompt all the same. It acts as [`Rule::FromNegative`]'s scale does.
    pub true_scale: Option<f32>,
    /// Whether there is no guidance without a negative prompt. Otherwise an empty one stands in.
    pub needs_negative: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    /// Classifier-free guidance (Ho and Salimans, 2022): `negative + scale · (positive − negative)`,
    /// at a scale above 1.
    FromNegative,
    /// The same, at a scale below 1 too.
    AtAnyScale,
    /// The same, and each token then gets back the length that it has in `positive`.
    KeepingNorm,
    /// Counted from the other end: `positive + scale · (positive − negative)`.
    FromPositive,
    /// The model was distilled to take the scale as an input.
    Embedded,
    /// The model was distilled at one scale.
    Fixed,
}

impl Guidance {
    /// For a model that takes no text.
    pub(super) const NONE: Self = Self::new(Rule::FromNegative, 1.0);

    pub(super) const fn new(rule: Rule, scale: f32) -> Self {
        Self { rule, scale, true_scale: None, needs_negative: false }
    }

    pub(super) const fn needing_negative(self) -> Self {
        Self { needs_negative: true, ..self }
    }

    /// With the request's scales.
    pub(crate) fn of(self, request: &Request) -> Result<Self> {
        if request.true_guidance.is_some() && self.true_scale.is_none() {
            let problem = "only FLUX.1 has a second scale; use the setting `guidance`";
            return Err(Error::setting("true-guidance", problem));
        }
        Ok(Self {
            scale: request.guidance.unwrap_or(self.scale),
            true_scale: request.true_guidance.or(self.true_scale),
            ..self
        })
    }

    /// Whether the scale makes no difference.
    pub(crate) fn is_fixed(self) -> bool {
        self.rule == Rule::Fixed
    }

    /// Whether any scale makes a step predict for the negative prompt.
    pub(crate) fn can_run_negative(self) -> bool {
        self.true_scale.is_some() || !matches!(self.rule, Rule::Embedded | Rule::Fixed)
    }

    /// Whether a step predicts for the negative prompt too. A note names each setting that goes unused.
    pub(crate) fn runs_negative(self, request: &Request, notes: &mut Vec<String>) -> bool {
        if self.rule == Rule::Fixed && self.scale > 1.0 {
            notes.push("this model was distilled at one guidance, so another has no effect".into());
        }
        let why = match self.idle_because(request.sampler == Some(Sampler::EulerCfgPlusPlus)) {
            Some(why) => why,
            None if self.needs_negative && request.negative_prompt.is_none() => {
                let name = if self.true_scale.is_some() { "true guidance" } else { "guidance" };
                notes.push(format!(
                    "with this model the {name} has no effect without the setting `negative-prompt`, \
                     for which one space will do"
                ));
                "without a negative prompt"
            }
            None => return true,
        };
        if request.negative_prompt.as_ref().is_some_and(|text| !text.is_empty()) {
            notes.push(format!("the negative prompt has no effect {why}"));
        }
        if request.guidance_rescale.is_some_and(|share| share > 0.0) {
            notes.push(format!("the guidance rescale has no effect {why}"));
        }
        false
    }

    /// Why these scales leave the negative prompt out, if they do. It ends a sentence.
    fn idle_because(self, sampler_reads_it: bool) -> Option<&'static str> {
        let is_distilled = matches!(self.rule, Rule::Embedded | Rule::Fixed);
        if sampler_reads_it && (self.true_scale.is_some() || !is_distilled) {
            return None;
        }
        if let Some(scale) = self.true_scale {
            return (scale <= 1.0).then_some("unless the setting `true-guidance` is above 1");
        }
        match self.rule {
            Rule::FromNegative | Rule::KeepingNorm => {
                (self.scale <= 1.0).then_some("at a guidance of 1 or less")
            }
            Rule::AtAnyScale => (self.scale == 1.0).then_some("at a guidance of 1"),
            Rule::FromPositive => (self.scale <= 0.0).then_some("at a guidance of 0 or less"),
            Rule::Embedded | Rule::Fixed => Some("with this model"),
        }
    }

    /// `token_of` gives the token that the value at an index belongs to. A share `rescale` of the
    /// result is given the deviation of `positive` (Lin et al., 2023).
    pub(crate) fn apply(
        self,
        [negative, positive]: [&[f32]; 2],
        token_of: impl Fn(usize) -> usize,
        rescale: f32,
    ) -> Vec<f32> {
        let scale = self.true_scale.unwrap_or(self.scale);
        let bases = if self.rule == Rule::FromPositive { positive } else { negative };
        let terms = bases.iter().zip(positive.iter().zip(negative));
        let mut output = Vec::from_iter(terms.map(|(base, (to, from))| base + scale * (to - from)));
        if self.rule == Rule::KeepingNorm {
            let mut squares = vec![[0.0; 2]; token_of(output.len() - 1) + 1];
            for (i, pair) in positive.iter().zip(&output).enumerate() {
                squares[token_of(i)][0] += f64::from(*pair.0).powi(2);
                squares[token_of(i)][1] += f64::from(*pair.1).powi(2);
            }
            for (i, x) in output.iter_mut().enumerate() {
                let [wanted, found] = squares[token_of(i)];
                *x *= if found > 0.0 { (wanted / found).sqrt() as f32 } else { 0.0 };
            }
        }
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
