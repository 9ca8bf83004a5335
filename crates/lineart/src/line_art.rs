use inkwash_ops::op::{Binary, Compare, DistanceTransform, GaussianBlur, Unary};
use inkwash_ops::{Backend, GraphBuilder, Value};

use crate::error::require;
use crate::{Error, Maps, Mode, Pictures, Result, Sample};

/// The height at which the default σ is one pixel.
const ROWS_PER_SIGMA: f64 = 540.0;

/// Finds lines by a difference of Gaussians, `0.5 + t·(blur(kσ) − blur(σ)) − ε`, and the distances
/// to them.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct LineArt {
    sigma: Option<f64>,
    k: f64,
    t: f64,
    epsilon: f64,
    factor: f64,
    clip: bool,
    falloff: f64,
}

impl Default for LineArt {
    fn default() -> Self {
        Self { sigma: None, k: 1.6, t: 2.0, epsilon: 0.01, factor: 4.0, clip: false, falloff: 36.0 }
    }
}

impl LineArt {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// The deviation of the narrower blur, in pixels. By default it is the height over 540.
    pub fn sigma(self, sigma: f64) -> Self {
        Self { sigma: Some(sigma), ..self }
    }

    /// How many times wider the other blur is. The default is 1.6.
    pub fn k(self, k: f64) -> Self {
        Self { k, ..self }
    }

    /// The gain of the difference. The default is 2; a negative one finds light lines on dark.
    pub fn t(self, t: f64) -> Self {
        Self { t, ..self }
    }

    /// How strong the amplified difference must be to count as a line. The default is 0.01.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// How many deviations a blur reaches to each side. The default is 4.
    pub fn factor(self, factor: f64) -> Self {
        Self { factor, ..self }
    }

    /// Whether [`Mode::Dog`] is clipped to \[0, 1\]. By default it is not.
    pub fn clip(self, clip: bool) -> Self {
        Self { clip, ..self }
    }

    /// How quickly [`Mode::Nedt`] nears 1 away from a line. The default is 36.
    pub fn falloff(self, falloff: f64) -> Self {
        Self { falloff, ..self }
    }

    /// Checks all that does not depend on the picture. The other methods do so too.
    pub fn check(&self) -> Result<()> {
        let sigma = self.sigma.unwrap_or(1.0);
        let positive =
            [("sigma", sigma), ("k", self.k), ("factor", self.factor), ("falloff", self.falloff)];
        for (name, value) in positive {
            require(name, value, value > 0.0, " above 0")?;
        }
        require("t", self.t, self.t != 0.0, " other than 0")?;
        require("epsilon", self.epsilon, true, "")?;
        self.sigma.map_or(Ok(()), |sigma| self.blurs_of(sigma).map(drop))
    }

    /// Whether any picture of this height could have a line. With the default parameters none
    /// under 93 rows can, since both blurs then leave it nearly as it is.
    pub fn can_find_lines(&self, height: usize) -> Result<bool> {
        let [minuend, subtrahend] = self.blurs(height)?;
        let reach = minuend.radius.max(subtrahend.radius);
        let [a, b] = [minuend, subtrahend].map(|blur| {
            let margin = vec![0.0; reach - blur.radius];
            [&margin[..], &blur.taps(), &margin].concat()
        });
        // The response is largest for a picture that is white where the first kernel is larger.
        let pairs = || a.iter().zip(&b);
        let row = |(ay, by)| pairs().map(move |(ax, bx)| f64::max(ay * ax - by * bx, 0.0));
        Ok(self.t.abs() * pairs().flat_map(row).sum::<f64>() > self.epsilon)
    }

    /// A map of each picture.
    #[cfg(feature = "cpu")]
    pub fn map(&self, pictures: &Pictures<'_, impl Sample>, mode: Mode) -> Result<Maps> {
        self.map_on(&crate::Cpu::new(None)?, pictures, mode)
    }

    /// A map of each picture, made on a given back end.
    pub fn map_on(
        &self,
        backend: &dyn Backend,
        pictures: &Pictures<'_, impl Sample>,
        mode: Mode,
    ) -> Result<Maps> {
        pictures.grey()?.through(backend, |builder, grey| self.build(builder, grey, mode))
    }

    /// Adds the nodes that make maps of `grey`, which is `[count, height, width]`. Compile the
    /// graph with [`full_precision`](inkwash_ops::CompileOptions::full_precision).
    pub fn build(&self, builder: &mut GraphBuilder, grey: Value, mode: Mode) -> Result<Value> {
        let [_, height, width] = builder.dims(grey);
        let blurs = self.blurs(height)?;
        let rate = Unary::Scale((-self.falloff / height.max(width) as f64) as f32);
        // Lines are read off the difference itself, which spares two passes over the maps.
        let threshold = (self.epsilon / self.t.abs()) as f32;
        Ok(builder.scoped("lineart", |b| {
            let blurred = blurs.map(|blur| b.apply(blur, &[grey]));
            let difference = b.apply(Binary::Sub, &blurred);
            let edt =
                |b: &mut GraphBuilder| b.apply(DistanceTransform { threshold }, &[difference]);
            let soft = |b: &mut GraphBuilder| {
                [rate, Unary::Exp].into_iter().fold(edt(b), |x, function| b.unary(x, function))
            };
            match mode {
                Mode::Dog => self.dog(b, difference),
                Mode::Lines => with_number(b, Compare::Greater, difference, threshold),
                Mode::Edt => edt(b),
                Mode::Soft => soft(b),
                Mode::Nedt => {
                    let operands = [b.scalar(1.0), soft(b)];
                    b.apply(Binary::Sub, &operands)
                }
            }
        }))
    }

    fn dog(&self, builder: &mut GraphBuilder, difference: Value) -> Value {
        let amplified = builder.unary(difference, Unary::Scale(self.t.abs() as f32));
        let dog = with_number(builder, Binary::Add, amplified, (0.5 - self.epsilon) as f32);
        if !self.clip {
            return dog;
        }
        let raised = with_number(builder, Binary::Max, dog, 0.0);
        with_number(builder, Binary::Min, raised, 1.0)
    }

    /// The blurs, in the order in which the first minus the second is positive on a line.
    fn blurs(&self, height: usize) -> Result<[GaussianBlur; 2]> {
        self.check()?;
        self.blurs_of(self.sigma.unwrap_or(height as f64 / ROWS_PER_SIGMA))
    }

    fn blurs_of(&self, sigma: f64) -> Result<[GaussianBlur; 2]> {
        let blur = |sigma: f64| {
            let (radius, most) = ((self.factor * sigma) as usize, GaussianBlur::MAX_RADIUS);
            if radius > most {
                let problem = format!(
                    "a blur would reach {radius} pixels, and the limit is {most}; \
                     lower sigma, k or factor"
                );
                return Err(Error::Setting { name: "sigma", problem });
            }
            let sigma = (sigma as f32).clamp(f32::MIN_POSITIVE, f32::MAX);
            Ok(GaussianBlur { sigma, radius: radius.max(1) })
        };
        let (wide, narrow) = (blur(self.k * sigma)?, blur(sigma)?);
        Ok(if self.t > 0.0 { [wide, narrow] } else { [narrow, wide] })
    }
}

fn with_number(
    builder: &mut GraphBuilder,
    op: impl Into<inkwash_ops::op::Operation>,
    maps: Value,
    number: f32,
) -> Value {
    let number = builder.scalar(number);
    builder.apply(op, &[maps, number])
}
