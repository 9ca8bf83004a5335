//! A server in this process, on synthetic models. Other programs' APIs are tested with their own
//! packages, in `testing/clients`.

mod gallery;
mod jobs;
mod running;
mod safety;
mod warm;
