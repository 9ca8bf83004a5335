//! Keeps the process alive when a mapped file is cut short, as `cp` does before it writes.
//!
//! Reading past a file's new end raises SIGBUS. The handler puts zeros in the mapping's place and
//! marks it, so that whoever read it can report an error. Any other SIGBUS goes to the former handler.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{iter, mem, ptr};

/// A link of a list that only grows, so that the handler can walk it without a lock.
#[derive(Default)]
struct Slot {
    is_taken: AtomicBool,
    /// 0 while it guards nothing.
    start: AtomicUsize,
    length: AtomicUsize,
    was_cut: AtomicBool,
    next: OnceLock<Box<Slot>>,
}

static FIRST: OnceLock<Box<Slot>> = OnceLock::new();
static FORMER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// It must be dropped before its bytes are unmapped.
pub(super) struct Guard(&'static Slot);

impl Guard {
    /// `bytes` are a whole read-only mapping.
    pub(super) fn new(bytes: &[u8]) -> Self {
        FORMER_ACTION.get_or_init(install);
        let mut slot: &'static Slot = FIRST.get_or_init(Box::default);
        while slot.is_taken.swap(true, SeqCst) {
            slot = slot.next.get_or_init(Box::default);
        }
        slot.was_cut.store(false, SeqCst);
        slot.length.store(bytes.len(), SeqCst);
        slot.start.store(bytes.as_ptr().addr(), SeqCst);
        Self(slot)
    }

    pub(super) fn was_cut(&self) -> bool {
        self.0.was_cut.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.start.store(0, SeqCst);
        self.0.is_taken.store(false, SeqCst);
    }
}

/// Returns the action that it replaces.
fn install() -> libc::sigaction {
    // SAFETY: all zeros are a valid action, the default one. The handler has the signature that
    // `SA_SIGINFO` asks for, and uses only atomics and system calls.
    unsafe {
        let [mut ours, mut former]: [libc::sigaction; 2] = mem::zeroed();
        ours.sa_sigaction = on_bus_error as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &ours, &mut former);
        former
    }
}

/// The read that failed is tried again when this returns.
extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the system gives a valid `info` to a handler with `SA_SIGINFO`.
    let address = unsafe { (*info).si_addr() }.addr();
    for slot in iter::successors(FIRST.get(), |slot| slot.next.get()) {
        let (start, length) = (slot.start.load(SeqCst), slot.length.load(SeqCst));
        // Another mapping may have taken the slot between the two loads.
        let is_whole = start != 0 && start == slot.start.load(SeqCst);
        if is_whole && address.wrapping_sub(start) < length {
            slot.was_cut.store(true, SeqCst);
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
            let start = ptr::without_provenance_mut(start);
            // SAFETY: the range is one whole mapping of ours, which the interrupted read keeps alive.
            // It stays readable, and is unmapped by its owner as before.
            if unsafe { libc::mmap(start, length, libc::PROT_READ, flags, -1, 0) } == start {
                return;
            }
        }
    }
    if let Some(former) = FORMER_ACTION.get() {
        // SAFETY: `former` came from the system.
        unsafe { libc::sigaction(signal, former, ptr::null_mut()) };
    }
}
