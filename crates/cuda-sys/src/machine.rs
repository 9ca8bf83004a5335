//! Which of NVIDIA's releases the driver and the GPUs can run.

use crate::{Device, driver};

/// The CUDA releases that we support, the newest first.
const RELEASES: [u32; 2] = [13, 12];
/// The oldest architecture of CUDA 13, and of cuDNN from `CUDNN_SINCE_TURING` on.
const TURING: usize = 75;
const CUDNN_SINCE_TURING: usize = 91100;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Machine {
    /// The newest release that it can run.
    release: u32,
    is_before_turing: bool,
}

impl Machine {
    pub(crate) fn here() -> Self {
        let devices = (0..Device::count().unwrap_or(0)).filter_map(|index| Device::new(index).ok());
        Self::new(driver::release().ok(), devices.map(|device| device.architecture()).max())
    }

    /// Descriptors need neither a driver nor a GPU, so without them any release will do.
    pub(crate) fn new(driver: Option<u32>, best_architecture: Option<usize>) -> Self {
        // Driver 580 still serves those cards, and says that it runs CUDA 13.
        let is_before_turing = best_architecture.is_some_and(|best| best < TURING);
        let newest = RELEASES[usize::from(is_before_turing)];
        Self { release: driver.map_or(newest, |release| release.min(newest)), is_before_turing }
    }

    pub(crate) fn release(self) -> u32 {
        self.release
    }

    /// The newest first.
    pub(crate) fn releases(self) -> Vec<u32> {
        RELEASES.into_iter().filter(|&release| release <= self.release).collect()
    }

    /// All builds of cuDNN 9 have one file name, so each must be asked what it is.
    pub(crate) fn check_cudnn(self, version: usize, release: u32) -> Result<(), String> {
        if release > self.release {
            Err(format!("it is built for CUDA {release}, which the driver or the GPU cannot run"))
        } else if self.is_before_turing && version >= CUDNN_SINCE_TURING {
            Err("cards before Turing need cuDNN 9.10 or older".into())
        } else {
            Ok(())
        }
    }

    /// What to give `pip install`.
    pub(crate) fn packages(self) -> &'static str {
        match (self.release, self.is_before_turing) {
            (_, true) => "nvidia-cudnn-cu12~=9.10.0 nvidia-cublas-cu12 nvidia-cuda-nvrtc-cu12",
            (12, _) => "nvidia-cudnn-cu12~=9.7 nvidia-cublas-cu12 nvidia-cuda-nvrtc-cu12",
            _ => "nvidia-cudnn-cu13~=9.0 nvidia-cublas~=13.0 nvidia-cuda-nvrtc~=13.0",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_suits_both_the_driver_and_the_best_card() {
        assert_eq!(Machine::new(None, None).releases(), [13, 12]);
        assert_eq!(Machine::new(Some(14), Some(75)).releases(), [13, 12]);
        assert_eq!(Machine::new(Some(12), Some(120)).releases(), [12]);
        assert!(Machine::new(Some(12), Some(90)).check_cudnn(91100, 13).is_err());
        assert!(Machine::new(Some(13), Some(90)).check_cudnn(91100, 12).is_ok());

        let pascal = Machine::new(Some(13), Some(61));
        assert_eq!(pascal.releases(), [12]);
        assert!(pascal.check_cudnn(91002, 12).is_ok() && pascal.check_cudnn(91100, 12).is_err());
        assert!(pascal.packages().contains("cudnn-cu12~=9.10.0"));
        assert!(Machine::new(Some(12), Some(120)).packages().contains("cudnn-cu12~=9.7"));
    }
}
