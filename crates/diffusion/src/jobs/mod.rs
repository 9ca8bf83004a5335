//! Settings that people write as text: job files, the axes of a comparison, and `config.toml`.
//!
//! A program lists the settings that it takes as [`Columns`]. Each reader here gives back
//! [`Values`] under those names, spelt as a command line would spell them. [`Given`] takes those of
//! the command's own flags, and [`Defaults`] and [`Batch`] make a [`Job`] of them.
//!
//! ```
//! use inkwash_diffusion::jobs::{Column, Columns, JobFile, ValueKind};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("jobs.csv");
//! std::fs::write(&path, "Foxes\n\nPrompt;Guidance\na fox, in snow;7,5\n")?;
//! let columns = [("prompt", ValueKind::Text), ("guidance", ValueKind::Decimal)];
//! let columns = Columns::from_iter(columns.map(|(name, kind)| Column::new(name, kind)));
//! let jobs = JobFile::open(&path, &columns)?;
//! let row = &jobs.rows()[0];
//! assert_eq!((row.number, row.values.get("guidance")), (4, Some("7.5".as_ref())));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod check;
mod columns;
mod config;
mod defaults;
mod file;
mod flag_values;
mod flags;
mod given;
mod job;
mod order;
mod row;
mod sheet;
mod size;
mod variations;
mod warm;

pub use batch::{Batch, BatchPlan};
pub use check::BatchCheck;
pub use columns::{Column, Columns, ValueKind, Values};
pub use config::Config;
pub use defaults::Defaults;
pub use file::{JobFile, read_prompt};
pub use flags::Flags;
pub use given::Given;
pub use job::Job;
pub use order::LoadOrder;
pub use row::Row;
pub use size::MemorySize;
pub use variations::{Variation, Variations};
pub use warm::WarmPipeline;
