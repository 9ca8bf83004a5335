//! The numbers that the preprocessors of control pictures read.

use inkwash_lineart::{Canny, LineArt};

use crate::{Error, Preprocess, Request, Result};

const LINES: &[Preprocess] = &[Preprocess::Lines, Preprocess::Soft, Preprocess::Nedt];

/// One of those numbers.
pub(crate) struct Tuning {
    pub setting: &'static str,
    /// In a picture's settings.
    pub key: &'static str,
    pub readers: &'static [Preprocess],
    pub get: fn(&Request) -> Option<f64>,
    pub set: fn(Request, f64) -> Request,
}

macro_rules! tunings {
    ($($(#[$doc:meta])* $field:ident = $name:literal, $readers:expr;)+) => {
        pub(crate) const TUNINGS: &[Tuning] = &[$(Tuning {
            setting: concat!("control-", $name),
            key: concat!("Control ", $name),
            readers: $readers,
            get: |request| request.$field,
            set: Request::$field,
        }),+];

        /// Each holds for all of the request's ControlNets whose preprocessor reads it.
        impl Request {
            $($(#[$doc])*
            pub fn $field(self, value: f64) -> Self {
                Self { $field: Some(value), ..self }
            })+
        }
    };
}

tunings! {
    /// See [`LineArt::sigma`].
    control_sigma = "sigma", LINES;
    /// See [`LineArt::k`].
    control_k = "k", LINES;
    /// See [`LineArt::t`].
    control_t = "t", LINES;
    /// See [`LineArt::epsilon`].
    control_epsilon = "epsilon", LINES;
    /// See [`LineArt::factor`].
    control_factor = "factor", LINES;
    /// See [`LineArt::falloff`].
    control_falloff = "falloff", &[Preprocess::Soft, Preprocess::Nedt];
    /// See [`Canny::low`].
    control_low = "low", &[Preprocess::Canny];
    /// See [`Canny::high`].
    control_high = "high", &[Preprocess::Canny];
}

impl Request {
    pub(crate) fn line_art(&self) -> LineArt {
        type Setter = fn(LineArt, f64) -> LineArt;
        let given: [(_, Setter); 6] = [
            (self.control_sigma, LineArt::sigma),
            (self.control_k, LineArt::k),
            (self.control_t, LineArt::t),
            (self.control_epsilon, LineArt::epsilon),
            (self.control_factor, LineArt::factor),
            (self.control_falloff, LineArt::falloff),
        ];
        given.into_iter().fold(LineArt::new(), |all, (value, set)| value.into_iter().fold(all, set))
    }

    pub(crate) fn canny(&self) -> Canny {
        let canny = self.control_low.map_or(Canny::new(), |low| Canny::new().low(low as f32));
        self.control_high.map_or(canny, |high| canny.high(high as f32))
    }

    pub(super) fn check_tuning(&self) -> Result<()> {
        let given = TUNINGS.iter().find(|tuning| (tuning.get)(self).is_some());
        if let Some(tuning) = given.filter(|_| self.controlnet.is_empty()) {
            let problem = "this needs a setting `controlnet`; give one, or leave this out";
            return Err(Error::setting(tuning.setting, problem));
        }
        self.line_art().check().and(self.canny().check()).map_err(|error| match error.into() {
            Error::Setting { name, problem } => {
                let own =
                    TUNINGS.iter().find(|own| own.setting.strip_prefix("control-") == Some(name));
                Error::setting(own.map_or(name, |own| own.setting), problem)
            }
            error => error,
        })
    }
}
