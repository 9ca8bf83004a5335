//! The tests of the CPU back end, in one binary.

mod conformance;
mod conversions;
mod narrow;
mod patches;
mod threads;
