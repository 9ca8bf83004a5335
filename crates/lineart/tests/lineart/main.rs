//! Line art on the CPU back end, against brute force, the f64 reference and OpenCV.

mod canny;
mod distances;
mod line_art;
mod sketch;

/// Repeatable bytes. `tests/data/README.md` has the same in Python.
fn noise(seed: u32) -> impl Iterator<Item = u8> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(seed), next).skip(1).map(|state| (state >> 24) as u8)
}
