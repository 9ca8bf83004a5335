//! The flags of the line art commands.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use inkwash_diffusion::lineart::{Backend, Canny, LineArt, Mode};
use inkwash_diffusion::{Device, Precision, Result};

use super::map_file::Format;
use crate::parsers::set;

const CANNY: &str = "canny";
const SKETCH: &str = "sketch";

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Trace {
    /// A PNG, JPEG, WebP, TIFF or BMP picture, or a folder of them
    pub picture: PathBuf,
    /// The difference of Gaussians, the lines in it, the distance to them in pixels, that distance
    /// from 0 to 1, one minus that, Canny's edges, or the strokes of a scan or a photo of a sketch
    #[arg(long, default_value = "nedt", value_parser = maps())]
    pub mode: Map,
    /// A .png or .npy file, or a folder for a folder [default: NAME-MODE.png, never overwriting]
    #[arg(short, long)]
    pub output: Option<PathBuf>,
    /// The kind of file, where --output names none [default: png]
    #[arg(long)]
    pub format: Option<Format>,

    #[command(flatten)]
    lines: Lines,
    /// Clip dog to [0, 1] in a .npy file too
    #[arg(long, help_heading = "Lines")]
    clip: bool,
    /// How quickly nedt and soft fade away from a line [default: 36]
    #[arg(long, help_heading = "Lines")]
    falloff: Option<f64>,
    /// An edge goes on while the gradient is above this [default: 100]
    #[arg(long, help_heading = "Canny")]
    low: Option<f32>,
    /// An edge is kept if its gradient is above this somewhere [default: 200]
    #[arg(long, help_heading = "Canny")]
    high: Option<f32>,

    #[command(flatten)]
    pub computing: Computing,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Distance {
    /// The drawing, which is fitted to B's size as `generate` fits it
    pub a: PathBuf,
    /// The picture that should follow it
    pub b: PathBuf,
    /// Print a report with the distance each way too
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub lines: Lines,
    #[command(flatten)]
    pub computing: Computing,
}

#[derive(Args)]
pub(crate) struct Lines {
    /// The narrower blur, in pixels; more finds broader lines [default: the height over 540]
    #[arg(long, help_heading = "Lines")]
    sigma: Option<f64>,
    /// How many times wider the other blur is [default: 1.6]
    #[arg(long, help_heading = "Lines")]
    k: Option<f64>,
    /// The gain of their difference; a negative one finds light lines on dark [default: 2]
    #[arg(long, help_heading = "Lines")]
    t: Option<f64>,
    /// How strong a line must be; more drops faint ones and paper grain [default: 0.01]
    #[arg(long, help_heading = "Lines")]
    epsilon: Option<f64>,
    /// How many deviations a blur reaches to each side [default: 4]
    #[arg(long, help_heading = "Lines")]
    factor: Option<f64>,
}

#[derive(Args)]
pub(crate) struct Computing {
    /// auto, cpu, vulkan or cuda; the last two may have an index, as in cuda:1
    #[arg(long, help_heading = "Computing", default_value_t = Device::Auto)]
    device: Device,
    /// How many CPU threads [default: all cores]
    #[arg(long, help_heading = "Computing")]
    threads: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Map {
    LineArt(Mode),
    Canny,
    Sketch,
}

impl fmt::Display for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LineArt(mode) => mode.name(),
            Self::Canny => CANNY,
            Self::Sketch => SKETCH,
        })
    }
}

fn maps() -> impl TypedValueParser<Value = Map> {
    let names = Mode::ALL.iter().map(|mode| mode.name()).chain([CANNY, SKETCH]);
    PossibleValuesParser::new(names).map(|name| match name.parse() {
        Ok(mode) => Map::LineArt(mode),
        Err(_) if name == SKETCH => Map::Sketch,
        Err(_) => Map::Canny,
    })
}

impl Trace {
    pub(super) fn line_art(&self) -> LineArt {
        set(self.lines.line_art().clip(self.clip), self.falloff, LineArt::falloff)
    }

    pub(super) fn canny(&self) -> Canny {
        set(set(Canny::new(), self.low, Canny::low), self.high, Canny::high)
    }

    /// The flags that were given and that the mode does not read.
    pub(super) fn idle(&self) -> impl Iterator<Item = &'static str> {
        let (canny, lines) = (self.mode == Map::Canny, &self.lines);
        let no_blurs = !matches!(self.mode, Map::LineArt(_));
        let fades = matches!(self.mode, Map::LineArt(Mode::Nedt | Mode::Soft));
        let flags = [
            ("sigma", lines.sigma.is_some() && no_blurs),
            ("k", lines.k.is_some() && no_blurs),
            ("t", lines.t.is_some() && no_blurs),
            ("epsilon", lines.epsilon.is_some() && no_blurs),
            ("factor", lines.factor.is_some() && no_blurs),
            ("clip", self.clip && self.mode != Map::LineArt(Mode::Dog)),
            ("falloff", self.falloff.is_some() && !fades),
            ("low", self.low.is_some() && !canny),
            ("high", self.high.is_some() && !canny),
        ];
        flags.into_iter().filter_map(|(flag, idle)| idle.then_some(flag))
    }
}

impl Lines {
    pub(super) fn line_art(&self) -> LineArt {
        let mut line_art = set(LineArt::new(), self.sigma, LineArt::sigma);
        line_art = set(line_art, self.k, LineArt::k);
        line_art = set(line_art, self.t, LineArt::t);
        line_art = set(line_art, self.epsilon, LineArt::epsilon);
        set(line_art, self.factor, LineArt::factor)
    }
}

impl Computing {
    pub(super) fn open(&self) -> Result<Arc<dyn Backend>> {
        self.device.open(Precision::F32, self.threads)
    }
}
