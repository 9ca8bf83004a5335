//! The most that a client may ask for, besides the library's own limits.

/// Of a request's body, in bytes.
pub(crate) const LARGEST_BODY: usize = 64 << 20;
/// In all of a request's pictures together: a phone's largest photo, and its mask.
pub(crate) const MOST_PIXELS: usize = 110_000_000;
/// That one job makes.
pub(crate) const MOST_PICTURES: usize = 100;
/// Of jobs that have not begun.
pub(crate) const LONGEST_QUEUE: usize = 100;
/// In one of a request's lists. The library has lower limits for most.
pub(crate) const MOST_VALUES: usize = 1000;
/// In one page of the gallery.
pub(crate) const LONGEST_PAGE: usize = 500;
