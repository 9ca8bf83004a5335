//! The syntax of prompts.
#![no_main]

use inkwash_diffusion::Request;
use inkwash_fuzz::checked;

libfuzzer_sys::fuzz_target!(|prompt: &str| {
    checked(Request::new(prompt).check());
});
