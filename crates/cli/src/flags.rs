//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::generate::Generate;

/// Makes pictures with diffusion models.
///
/// Standard output holds only the written paths, or the report; progress and warnings go to
/// standard error. No content filter is applied, and each model has its own licence.
#[derive(Parser)]
#[command(name = "inkwash", bin_name = "inkwash", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make pictures, and print their paths
    Generate(Box<Generate>),
    /// Enlarge pictures with an ESRGAN or Real-ESRGAN file, and print their paths
    Upscale(Box<crate::upscale::Upscale>),
    /// Find a picture's lines, or the distance to them, and print the paths of the maps
    Lineart(Box<crate::lineart::Trace>),
    /// Print the chamfer distance between two pictures' lines, in pixels
    LineartDistance(Box<crate::lineart::Distance>),
    /// Say what a checkpoint, an adapter or a PNG is, without loading any weights
    Inspect {
        /// A file, or a diffusers folder
        path: PathBuf,
    },
    /// List the devices, and say why one cannot be used
    Devices(crate::devices::Devices),
    /// Print a script with which a shell completes commands and flags
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Print the manual page, in roff
    Man,
}
