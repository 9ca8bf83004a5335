//! Partial loads and stores, and prefetching.

use super::{MAX_LANES, Simd};

/// Loads `count` values, at most a vector's, and zeros after them.
///
/// # Safety
/// `from` must be valid for `count` reads.
#[inline(always)]
pub(crate) unsafe fn load_first<S: Simd>(s: S, from: *const f32, count: usize) -> S::F32 {
    // SAFETY: at most `count` values are read, and `lanes` holds a whole vector.
    unsafe {
        if count >= S::LANES {
            return s.load(from);
        }
        let mut lanes = [0.0; MAX_LANES];
        from.copy_to_nonoverlapping(lanes.as_mut_ptr(), count);
        s.load(lanes.as_ptr())
    }
}

/// Stores the first `count` lanes, at most all.
///
/// # Safety
/// `to` must be valid for `count` writes.
#[inline(always)]
pub(crate) unsafe fn store_first<S: Simd>(s: S, to: *mut f32, count: usize, value: S::F32) {
    // SAFETY: at most `count` values are written, and `lanes` holds a whole vector.
    unsafe {
        if count >= S::LANES {
            return s.store(to, value);
        }
        let mut lanes = [0.0; MAX_LANES];
        s.store(lanes.as_mut_ptr(), value);
        to.copy_from_nonoverlapping(lanes.as_ptr(), count);
    }
}

/// Starts fetching a cache line. Any address will do.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no state.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
