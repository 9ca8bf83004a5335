//! How bright the bare paper would be at each place, on a grid of cells.

use super::plane::{Plane, deviation_below, median, quantile, sampling_step};
use super::sheet;

/// Cells along the longer side, at most.
const CELLS: usize = 500;
/// The widest stroke, as a share of the longer side. Anything broader is shadow, unless it is filled.
const WIDEST_STROKE: f32 = 1.0 / 25.0;
/// A filled area is at most this bright beside its surroundings. A shadow is seldom so deep.
const FILL: f32 = 0.45;
/// Below this, light says nothing.
const BLACK: f32 = 0.02;
/// A cell that is darker than the usual one by more than this share has some stroke in it.
const BARE: f32 = 0.04;

pub(super) struct Paper {
    /// The side of a cell in pixels.
    cell: usize,
    brightness: Plane,
    /// Whether each cell is on the sheet.
    is_inside: Vec<bool>,
}

impl Paper {
    pub(super) fn of(picture: &Plane<&mut [f32]>, is_clean: bool) -> Self {
        let cell = picture.longer_side().div_ceil(CELLS);
        let [means, peaks] = cells(picture, cell);
        // By its peaks, even a densely hatched cell shows its paper.
        let radius = (peaks.longer_side() as f32 * WIDEST_STROKE / 2.0) as usize;
        let ceiling = without_fills(peaks.closed(radius.max(3)), is_clean);
        let shortfall = means.map(|at| 1.0 - means.values[at] / ceiling.values[at]);
        let is_inside = sheet::find(&ceiling, &shortfall, is_clean);

        // Grain lifts the ceiling above the paper. By how much is read from the bare cells nearby.
        let inside = (0..is_inside.len()).filter(|&at| is_inside[at]);
        let usual = median(inside.map(|at| shortfall.values[at])).unwrap_or(0.0);
        let usual = if is_clean { 0.0 } else { usual };
        let is_bare = |at| is_inside[at] && shortfall.values[at] < usual + BARE;
        let weights = means.map(|at| if is_bare(at) { 1.0 } else { 0.001 });
        let bare = |at| if is_bare(at) { shortfall.values[at] } else { usual };
        let sums = means.map(|at| weights.values[at] * bare(at)).blurred(5);
        let weights = weights.blurred(5);
        // Beside a shadow's edge the darker side counts, or the edge would be a stroke.
        let ceiling = ceiling.eroded(1);
        let level = |at: usize| ceiling.values[at] * (1.0 - sums.values[at] / weights.values[at]);
        Self { cell, brightness: means.map(|at| level(at).max(BLACK)), is_inside }
    }

    /// Turns lightness into the share of light that is taken away, which is 0 off the sheet, and gives
    /// that share's deviation on bare paper.
    pub(super) fn darken(&self, picture: &mut Plane<&mut [f32]>) -> Grain<'_> {
        let (Self { cell, brightness, .. }, width) = (self, picture.width);
        let between = |pixel: usize, cells: usize| {
            let at = ((pixel as f32 + 0.5) / *cell as f32 - 0.5).clamp(0.0, (cells - 1) as f32);
            (at as usize, (at as usize + 1).min(cells - 1), at.fract())
        };
        let columns = Vec::from_iter((0..width).map(|x| between(x, brightness.width)));
        let widened = |row: &[f32]| {
            let gain = |&(a, b, t): &(usize, usize, f32)| (row[a] + t * (row[b] - row[a])).recip();
            Vec::from_iter(columns.iter().map(gain))
        };
        let gains = Vec::from_iter(brightness.values.chunks(brightness.width).map(widened));
        for (y, row) in picture.values.chunks_mut(width).enumerate() {
            let (above, below, t) = between(y, brightness.height);
            for (value, (a, b)) in row.iter_mut().zip(gains[above].iter().zip(&gains[below])) {
                *value = 1.0 - *value * (a + t * (b - a));
            }
            let cells = row.chunks_mut(*cell).zip(&self.is_inside[y / cell * brightness.width..]);
            cells.filter(|(_, is_inside)| !**is_inside).for_each(|(pixels, _)| pixels.fill(0.0));
        }
        Grain::of(self, picture)
    }

    fn cell_of(&self, at: usize, width: usize) -> usize {
        at / width / self.cell * self.brightness.width + at % width / self.cell
    }

    /// Which of [`Grain`]'s levels of light a cell has.
    fn level(&self, cell: usize) -> usize {
        ((self.brightness.values[cell] * LEVELS as f32) as usize).min(LEVELS - 1)
    }
}

/// A camera's noise is a larger share of dim light, so grain is measured at so many levels.
const LEVELS: usize = 10;

/// The deviation of bare paper's darkness.
pub(super) struct Grain<'a> {
    paper: &'a Paper,
    width: usize,
    deviations: [f32; LEVELS],
}

impl<'a> Grain<'a> {
    fn of(paper: &'a Paper, darkness: &Plane<&mut [f32]>) -> Self {
        const ENOUGH_SAMPLES: usize = 500;
        let mut samples: [Vec<f32>; LEVELS] = Default::default();
        for at in (0..darkness.values.len()).step_by(sampling_step(darkness.values.len())) {
            let cell = paper.cell_of(at, darkness.width);
            samples[paper.level(cell)].extend(paper.is_inside[cell].then(|| darkness.values[at]));
        }
        let overall = deviation_below(0.0, samples.iter().flatten().copied()).unwrap_or(0.0);
        let deviations = samples.map(|own| {
            let is_enough = own.len() >= ENOUGH_SAMPLES;
            deviation_below(0.0, own.into_iter()).filter(|_| is_enough).unwrap_or(overall)
        });
        Self { paper, width: darkness.width, deviations }
    }

    pub(super) fn at(&self, pixel: usize) -> f32 {
        self.deviations[self.paper.level(self.paper.cell_of(pixel, self.width))]
    }

    pub(super) fn least(&self) -> f32 {
        self.deviations.into_iter().fold(f32::MAX, f32::min)
    }
}

/// Each cell's mean and its highest value.
fn cells(picture: &Plane<&mut [f32]>, cell: usize) -> [Plane; 2] {
    let (mut means, mut peaks) = (Vec::new(), Vec::new());
    for band in picture.values.chunks(cell * picture.width) {
        let (mut sums, mut highest) = (vec![0.0; picture.width], vec![BLACK; picture.width]);
        for row in band.chunks(picture.width) {
            for ((sum, highest), &value) in sums.iter_mut().zip(&mut highest).zip(row) {
                (*sum, *highest) = (*sum + value, if value > *highest { value } else { *highest });
            }
        }
        let rows = band.len() / picture.width;
        means.extend(
            sums.chunks(cell).map(|sums| sums.iter().sum::<f32>() / (sums.len() * rows) as f32),
        );
        peaks.extend(highest.chunks(cell).map(|values| values.iter().copied().fold(0.0, f32::max)));
    }
    let [width, height] = [picture.width, picture.height].map(|side| side.div_ceil(cell));
    [means, peaks].map(|values| Plane { width, height, values })
}

/// Raises each very dark area that paper encloses to that paper's brightness. One that reaches the
/// border is the desk, but for clean art, where only a frame around most of the picture is.
fn without_fills(mut ceiling: Plane, is_clean: bool) -> Plane {
    /// How far a fill's edge is blurred, in cells.
    const EDGE: usize = 2;
    let bright = quantile(ceiling.values.iter().copied(), 0.9).unwrap_or(1.0);
    let mut is_filled = ceiling.map(|_| 0.0);
    // In a shadow the paper itself may be this dark, and its fills darker still.
    for limit in [FILL, FILL / 2.0, FILL / 4.0] {
        for region in ceiling.regions(|at| ceiling.values[at] < limit * bright) {
            let on_border = region.iter().filter(|&&at| ceiling.is_on_border(at)).count();
            if on_border == 0 || is_clean && on_border < ceiling.width + ceiling.height {
                region.into_iter().for_each(|at| is_filled.values[at] = 1.0);
            }
        }
    }
    let (is_filled, beside) = (is_filled.dilated(EDGE), ceiling.dilated(1));
    for region in ceiling.regions(|at| is_filled.values[at] > 0.0) {
        let is_rim = |&&at: &&usize| ceiling.around(at).any(|at| is_filled.values[at] == 0.0);
        let rim = median(region.iter().filter(is_rim).map(|&at| beside.values[at]));
        let inner = median(region.iter().map(|&at| ceiling.values[at]));
        if let Some((rim, _)) = rim.zip(inner).filter(|&(rim, inner)| inner < FILL * rim) {
            region.into_iter().for_each(|at| ceiling.values[at] = rim);
        }
    }
    ceiling
}
