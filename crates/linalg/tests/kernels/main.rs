//! Every kernel against plain f64 loops, on every instruction set of this processor.
//!
//! Emulators leave out the tests with `slow` in their names, so the others must reach every kernel.

mod attention;
mod conv;
mod gemm;
mod harness;
mod linear;
mod maps;
mod merge;
mod misuse;
mod norms;
mod rotary;
