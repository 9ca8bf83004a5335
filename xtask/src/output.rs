//! Prints lines, or holds a thread's back, so that steps which run at once do not mix theirs.

use std::cell::RefCell;

thread_local!(static HELD: RefCell<Option<String>> = const { RefCell::new(None) });

pub(crate) fn say(line: &str) {
    HELD.with_borrow_mut(|held| match held {
        Some(held) => held.extend([line, "\n"]),
        None => println!("{line}"),
    });
}

pub(crate) fn is_held() -> bool {
    HELD.with_borrow(Option::is_some)
}

/// Gives what `work` said, instead of printing it.
pub(crate) fn hold<T>(work: impl FnOnce() -> T) -> (T, String) {
    HELD.set(Some(String::new()));
    (work(), HELD.take().unwrap_or_default())
}
