//! The conformance suite, on the best instruction set and on the portable one.

use std::num::NonZeroUsize;

use inkwash_cpu::Cpu;
use inkwash_linalg::simd::Isa;

mod best {
    use super::*;

    // Three threads cut work unevenly, whatever the machine.
    inkwash_conformance::conformance_tests!(Cpu::new(NonZeroUsize::new(3)).unwrap(); all);
}

mod portable {
    use super::*;

    inkwash_conformance::conformance_tests!(
        Cpu::with_isa(Isa::PORTABLE, NonZeroUsize::new(1)).unwrap(); all
    );
}
