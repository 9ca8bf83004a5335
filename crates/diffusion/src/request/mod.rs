//! What is asked for, as plain data with its limits.

mod catalogue;
mod check;
mod choice;
mod control;
mod default_model;
mod fields;
pub(crate) mod limits;
mod pictures;
mod setters;
mod source;
pub(crate) mod syntax;
pub(crate) mod tags;

pub use catalogue::{Precision, Prediction, Preprocess, Sampler, Schedule};
pub(crate) use check::Texts;
pub use control::Control;
pub use fields::Request;
pub(crate) use source::PictureSource;
