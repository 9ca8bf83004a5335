//! The tests of the CPU back end, in one binary.

mod conformance;
mod patches;
mod threads;
