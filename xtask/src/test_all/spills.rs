//! Finds spilled registers in the GEMM tiles. A spill costs a third of the speed and changes no result.

use std::process::Command;

use super::built::Built;
use super::step::{Checked, without};
use crate::error::Problem;
use crate::{process, tools};

/// Each must be found in some tile, or the search has gone blind.
const MULTIPLY_ADDS: [&str; 4] = ["vfmadd231ps", "vdpbf16ps", "vpdpbusd", "vpmaddubsw"];
/// The smallest tile has 4 rows of 2 vectors.
const FEWEST_SUMS: usize = 8;
/// A loop with more for each multiply-add computes some function, and is no tile.
const MOST_INSTRUCTIONS_PER_SUM: usize = 7;

pub(super) fn check() -> Checked {
    tools::require_linux()?;
    if !process::is_on_path("objdump") {
        return Err(Problem::Missing("needs objdump: install binutils".into()));
    }
    let library = Built::workspace()?.library("inkwash_linalg")?;
    let listing =
        process::capture(Command::new("objdump").args(["-d", "--no-show-raw-insn"]).arg(library))?;
    let listing = String::from_utf8_lossy(&listing);
    let tiles = tiles(&listing);
    let has = |name: &&str| tiles.iter().flatten().any(|line| line.contains(name));
    let missing = MULTIPLY_ADDS.iter().filter(|name| !has(name));
    let mut faults = Vec::from_iter(missing.map(|name| format!("no tile was found with {name}")));
    let spilling = tiles.iter().filter(|tile| tile.iter().any(|line| is_spill(line)));
    faults.extend(spilling.map(|tile| format!("this loop spills:\n{}", tile.join("\n"))));
    without(&faults, format!("{} loops of x86-64", tiles.len()))
}

fn is_spill(instruction: &str) -> bool {
    instruction.contains("mm") && instruction.contains("(%rsp")
}

/// The instructions of each innermost loop that does little but multiply and add.
fn tiles(listing: &str) -> Vec<Vec<&str>> {
    let address = |text: &str| u64::from_str_radix(text.trim(), 16).ok();
    let (mut tiles, mut since_branch) = (Vec::new(), Vec::new());
    for line in listing.lines() {
        let Some((at, instruction)) = line.split_once(":\t") else {
            since_branch.clear();
            continue;
        };
        if !instruction.starts_with('j') {
            since_branch.push((address(at), instruction));
            continue;
        }
        let target = instruction.split_whitespace().nth(1).and_then(address);
        let body = since_branch.drain(..).skip_while(|(at, _)| *at != target);
        let body = Vec::from_iter(body.map(|(_, instruction)| instruction));
        let is_sum = |line: &&&str| MULTIPLY_ADDS.iter().any(|name| line.contains(name));
        let sums = body.iter().filter(is_sum).count();
        if sums >= FEWEST_SUMS && body.len() <= MOST_INSTRUCTIONS_PER_SUM * sums {
            tiles.push(body);
        }
    }
    tiles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spill_counts_only_inside_a_loop() {
        let spills = |start: usize| {
            let sums = (1..=8).map(|at| format!("  {at:x}:\tvpdpbusd %zmm1,%zmm2,%zmm3\n"));
            let listing = format!(
                "  0:\tvmovaps %zmm0,0x40(%rsp)\n{}  9:\tjne    {start} <f+0x1>\n",
                String::from_iter(sums)
            );
            Vec::from_iter(
                tiles(&listing).iter().map(|tile| tile.iter().any(|line| is_spill(line))),
            )
        };
        assert_eq!([spills(0), spills(1), spills(20)], [vec![true], vec![false], vec![]]);
    }
}
