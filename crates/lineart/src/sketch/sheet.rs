//! Tells the sheet of paper from the desk around it.

use super::plane::{Plane, deviation_below, median};

/// The paper's brightness changes by more than this factor among neighbouring cells only at an edge.
const STEP: f32 = 1.07;
const LINED_STEP: f32 = 1.03;
/// A part of the sheet in a hard shadow is at least this bright beside the rest.
const DEEPEST_SHADOW: f32 = 0.4;
/// How far inside the sheet's edge strokes begin, in cells. The edge casts a shadow of its own.
const MARGIN: usize = 4;
/// The radius over which roughness is judged, in cells.
const NEIGHBOURHOOD: usize = 5;

/// Whether each cell is on the sheet. `ceiling` is the brightness without strokes, and `shortfall` the
/// share by which a cell is darker than that.
///
/// The sheet is the convex hull of its even regions, so whatever is drawn between those is on it.
pub(super) fn find(ceiling: &Plane, shortfall: &Plane, is_clean: bool) -> Vec<bool> {
    let cells = ceiling.values.len();
    if is_clean {
        return vec![true; cells];
    }
    let edges = edges(ceiling, shortfall);
    let is_rough = rough_surround(shortfall);
    let regions = ceiling.regions(|at| edges.values[at] == 0.0 && !is_rough[at]);
    let regions = Vec::from_iter(regions.iter().filter(|region| region.len() >= cells / 50));
    let mean = |region: &[usize], of: &dyn Fn(usize) -> f32| {
        region.iter().map(|&at| of(at)).sum::<f32>() / region.len() as f32
    };
    let brightness = |region: &[usize]| mean(region, &|at| ceiling.values[at]);
    let weight = |region: &[usize]| {
        region.len() as f32 * mean(region, &|at| centrality(ceiling, at)) * brightness(region)
    };
    let main = regions.iter().max_by(|a, b| weight(a).total_cmp(&weight(b)));
    // With so little bare paper, nothing can be told about a desk.
    let Some(main) = main.filter(|main| main.len() >= cells / 10) else { return vec![true; cells] };
    let (light, [first, last]) = (brightness(main), ceiling.bounds(main));
    let is_paper = |region: &&&Vec<usize>| {
        let [least, most] = ceiling.bounds(region);
        let sides =
            [0, 1].map(|i| usize::from(least[i] < first[i]) + usize::from(most[i] > last[i]));
        let surrounds_main = sides[0] + sides[1] >= 3 && main.len() >= cells / 4;
        brightness(region) >= DEEPEST_SHADOW * light && !surrounds_main
    };
    let paper = regions.iter().filter(is_paper).flat_map(|region| region.iter().copied());
    hull(ceiling, paper).eroded(MARGIN).values.iter().map(|&inside| inside > 0.0).collect()
}

/// 1 where the paper's brightness steps, and 0 elsewhere. On a white desk the step is small, but the
/// sheet's shadow lines it.
fn edges(ceiling: &Plane, shortfall: &Plane) -> Plane {
    let (highest, lowest) = (ceiling.dilated(1), ceiling.eroded(1));
    let lined = median(shortfall.values.iter().copied()).unwrap_or(0.0) + 0.05;
    let is_lined = |at: usize| shortfall.values[at] > lined;
    let step = |at: usize| if is_lined(at) { LINED_STEP } else { STEP };
    let steps = ceiling.map(|at| f32::from(highest.values[at] >= step(at) * lowest.values[at]));
    // A shadow that crosses the edge can cancel its step, so the line bridges short gaps.
    let near = steps.dilated(8);
    let bridged = steps.map(|at| if is_lined(at) { near.values[at] } else { steps.values[at] });
    // Widened, so that no region leaks through a weak spot.
    bridged.dilated(2)
}

/// 1 in the middle and 0 on the border.
fn centrality(plane: &Plane, at: usize) -> f32 {
    let along = |at: usize, length: usize| 1.0 - ((2 * at + 1) as f32 / length as f32 - 1.0).abs();
    along(at % plane.width, plane.width).min(along(at / plane.width, plane.height))
}

/// The cells of a desk that is told by its texture, such as pale wood. Hatching is rough too, so
/// roughness counts only if it runs along much of the border.
fn rough_surround(shortfall: &Plane) -> Vec<bool> {
    let cells = 0..shortfall.values.len();
    let middle = cells.clone().filter(|&at| centrality(shortfall, at) > 0.3);
    let middle = middle.map(|at| shortfall.values[at]);
    let usual = median(middle.clone()).unwrap_or(0.0);
    let limit = usual + (3.0 * deviation_below(usual, middle).unwrap_or(0.0)).max(0.015);
    let share = shortfall.map(|at| f32::from(shortfall.values[at] > limit)).blurred(NEIGHBOURHOOD);
    // Smooth patches within a texture are part of it.
    let is_smooth = share.map(|at| f32::from(share.values[at] < 0.3));
    let is_smooth = is_smooth.eroded(NEIGHBOURHOOD).dilated(NEIGHBOURHOOD);
    let is_rough = |at: usize| is_smooth.values[at] == 0.0;
    let on_border = cells.clone().filter(|&at| is_rough(at) && shortfall.is_on_border(at)).count();
    let surrounds = 5 * on_border >= 4 * (shortfall.width + shortfall.height);
    cells.map(|at| surrounds && is_rough(at)).collect()
}

/// 1 within the convex hull of some cells, and 0 outside it.
fn hull(plane: &Plane, cells: impl Iterator<Item = usize>) -> Plane {
    // Each row's first column, and its last one negated, so that both outlines are lower hulls.
    let mut ends = [vec![None; plane.height], vec![None; plane.height]];
    for at in cells {
        let (x, y) = ((at % plane.width) as f32, at / plane.width);
        for (ends, x) in ends.iter_mut().zip([x, -x]) {
            ends[y] = Some(ends[y].map_or(x, |end: f32| end.min(x)));
        }
    }
    let [left, right] = ends.map(|ends| lower_hull(&ends));
    plane.map(|at| {
        let (x, y) = ((at % plane.width) as f32, at / plane.width);
        f32::from(x + 0.5 >= left[y] && 0.5 - x >= right[y])
    })
}

/// The highest convex function that is nowhere above `values`. It is infinite beyond their ends.
fn lower_hull(values: &[Option<f32>]) -> Vec<f32> {
    let slope = |(i, a): (usize, f32), (j, b): (usize, f32)| (b - a) / (j - i) as f32;
    let mut corners: Vec<(usize, f32)> = Vec::new();
    for point in values.iter().enumerate().filter_map(|(i, value)| Some((i, (*value)?))) {
        while matches!(corners[..], [.., a, b] if slope(a, b) >= slope(b, point)) {
            corners.pop();
        }
        corners.push(point);
    }
    let mut hull = vec![f32::INFINITY; values.len()];
    corners.iter().for_each(|&(i, value)| hull[i] = value);
    for (&from, &to) in corners.iter().zip(corners.iter().skip(1)) {
        (from.0..to.0).for_each(|i| hull[i] = from.1 + slope(from, to) * (i - from.0) as f32);
    }
    hull
}
