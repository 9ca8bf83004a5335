use crate::maps::check_shape;
use crate::{Error, Maps, Result};

/// The shares of red, green and blue in grey.
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];

/// One channel of a pixel: `u8`, `u16`, or `f32` from 0 to 1.
pub trait Sample: Copy {
    /// From 0 for black to 1 for white.
    fn level(self) -> f32;
}

impl Sample for u8 {
    #[inline]
    fn level(self) -> f32 {
        f32::from(self) / 255.0
    }
}

impl Sample for u16 {
    #[inline]
    fn level(self) -> f32 {
        f32::from(self) / 65_535.0
    }
}

impl Sample for f32 {
    #[inline]
    fn level(self) -> f32 {
        self
    }
}

/// A borrowed batch of pictures of one size: grey, RGB or RGBA, row by row, with a pixel's
/// channels together. Transparency is laid over white.
#[derive(Debug, Clone, Copy)]
pub struct Pictures<'a, T> {
    shape: [usize; 3],
    channels: usize,
    samples: &'a [T],
}

impl<'a, T: Sample> Pictures<'a, T> {
    /// One picture. The number of channels follows from the number of samples.
    pub fn single(width: usize, height: usize, samples: &'a [T]) -> Result<Self> {
        Self::batch([1, height, width], samples)
    }

    /// `[count, height, width]` pixels. The number of channels follows from the number of samples.
    pub fn batch(shape: [usize; 3], samples: &'a [T]) -> Result<Self> {
        let pixels = check_shape(shape)?;
        let fills = |&channels: &usize| pixels.checked_mul(channels) == Some(samples.len());
        let channels = [1, 3, 4].into_iter().find(fills).ok_or_else(|| {
            let count = samples.len();
            Error::Input(format!("{count} samples are not {pixels} pixels of 1, 3 or 4 channels"))
        })?;
        Ok(Self { shape, channels, samples })
    }

    /// `[count, height, width]`
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The brightness of each pixel.
    pub fn grey(&self) -> Result<Maps> {
        let luma = |[r, g, b]: [f32; 3]| LUMA[0] * r + LUMA[1] * g + LUMA[2] * b;
        let mut grey = vec![0.0; self.samples.len() / self.channels];
        self.convert(&mut grey, luma)?;
        Maps::from_vec(self.shape, grey)
    }

    /// Each picture by itself.
    pub(crate) fn each(&self) -> impl Iterator<Item = Self> {
        let (Self { shape: [_, height, width], channels, .. }, all) = (*self, self.samples);
        let one = move |samples| Self { shape: [1, height, width], channels, samples };
        all.chunks(height * width * channels).map(one)
    }

    /// The red, green and blue of every so many pixels.
    pub(crate) fn sampled(&self, step: usize) -> Result<Vec<[f32; 3]>> {
        let samples = Vec::from_iter(self.samples.chunks(self.channels).step_by(step)).concat();
        let mut colours = vec![[0.0; 3]; samples.len() / self.channels];
        Pictures { shape: [1, 1, colours.len()], channels: self.channels, samples: &samples }
            .convert(&mut colours, |rgb| rgb)?;
        Ok(colours)
    }

    /// Writes a function of each pixel's red, green and blue, as they look over white.
    pub(crate) fn convert<U>(&self, output: &mut [U], f: impl Fn([f32; 3]) -> U) -> Result<()> {
        match self.channels {
            1 => self.each_pixel(output, |[grey]| f([grey; 3])),
            3 => self.each_pixel(output, f),
            _ => self.each_pixel(output, |[r, g, b, alpha]| {
                f([r, g, b].map(|level| level * alpha + (1.0 - alpha)))
            }),
        }
    }

    fn each_pixel<U, const CHANNELS: usize>(
        &self,
        output: &mut [U],
        f: impl Fn([f32; CHANNELS]) -> U,
    ) -> Result<()> {
        let mut finite = true;
        for (result, pixel) in output.iter_mut().zip(self.samples.as_chunks().0) {
            let levels = pixel.map(T::level);
            finite &= levels.iter().sum::<f32>().is_finite();
            *result = f(levels);
        }
        let problem = "a sample is NaN or infinite; give levels from 0 to 1";
        if finite { Ok(()) } else { Err(Error::Input(problem.into())) }
    }
}
