//! How many of the steps a strength runs. Tools round that differently.

/// The web UI takes no strength above this.
const WEB_UI_MOST: f64 = 0.999;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rounding {
    /// As diffusers' pipelines for UNets do.
    Down,
    /// As those for flow models do.
    Up,
    /// The web UI runs one step more than it counts.
    DownPlusOne,
}

impl Rounding {
    pub(super) fn running(self, steps: usize, strength: f64) -> usize {
        let all = steps as f64;
        let running = match self {
            Self::Up => steps - (all - all * strength) as usize,
            Self::DownPlusOne if strength > 0.0 => (all * strength.min(WEB_UI_MOST)) as usize + 1,
            Self::Down | Self::DownPlusOne => (all * strength) as usize,
        };
        running.min(steps)
    }

    /// How many steps a schedule needs for so many to be `running` at `strength`.
    pub(super) fn steps_to_run(self, running: usize, strength: f64) -> usize {
        if self == Self::DownPlusOne {
            return (running as f64 / strength.min(WEB_UI_MOST)) as usize;
        }
        let near = (running as f64 / strength) as usize;
        let runs = |&steps: &usize| self.running(steps, strength) == running;
        [near, near.saturating_add(1), near - 1].into_iter().find(runs).unwrap_or(near)
    }
}
