//! The tests of the CPU back end, in one binary.

mod conformance;
mod conversions;
mod patches;
mod threads;
