use std::fs;

use super::*;
use crate::process;

const RELEASED: &str = "
    mod a { #[derive(Clone)] pub struct Moved(u8); impl Moved { pub fn new(x: u8) -> Self { Self(x) } } }
    pub use a::Moved;
    pub fn takes(_: &Moved, _: impl Into<String>) {}
    pub const fn constant() {}
    pub struct Closed { pub a: u8 }
    pub struct Shared(u8);
    pub enum Shut { A }
    #[non_exhaustive] pub enum Open { A, B }
    pub trait Duty { fn one(&self); }
    mod seal { pub trait Seal {} }
    pub trait Sealed: seal::Seal {}
    pub mod inner { pub fn removed() {} }";

fn breaks_in(source: &str) -> Vec<String> {
    let describe = |source: &str| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("c.rs"), source).unwrap();
        let mut rustdoc = rustdoc::unlocked(rustdoc::real());
        rustdoc.args(rustdoc::FLAGS.split(' ')).args(["--edition", "2024", "c.rs"]);
        process::capture(rustdoc.current_dir(&folder)).unwrap();
        [rustdoc::read(&folder.path().join("doc/c.json")).unwrap()]
    };
    let [before, after] = promises(&describe(RELEASED), &describe(source));
    breaks(&before, &after)
}

#[test]
fn moving_renaming_and_adding_break_nothing() {
    let found = breaks_in(
        "mod b {
             #[derive(Clone, Debug)] pub struct M(u8, u8);
             impl M { pub fn new(y: u8) -> M { M(y, y) } pub fn more() {} }
             pub fn removed() {}
         }
         pub use b::{M, M as Moved};
         pub const fn takes(_: &b::M, text: impl Into<std::string::String>) { std::mem::forget(text) }
         pub const fn constant() {}
         pub struct Closed { pub a: u8 }
         pub struct Shared(u16);
         pub enum Shut { A }
         #[non_exhaustive] pub enum Open { A, B, C }
         pub trait Duty { fn one(&self) {} fn two(&self) {} }
         mod elsewhere { pub trait Seal {} }
         pub trait Sealed: elsewhere::Seal { fn more(&self); }
         pub mod inner { pub use crate::b::*; }",
    );
    assert_eq!(found, [""; 0]);
}

#[test]
fn each_kind_of_break_is_named() {
    let found = breaks_in(
        "pub struct Moved(u8); impl Moved { pub fn new(x: u16) -> Self { Self(0) } }
         pub fn takes(_: &mut Moved, _: impl Into<String>) {}
         pub fn constant() {}
         pub struct Closed { pub a: u8, pub b: u8 }
         pub struct Shared(*const u8);
         pub enum Shut { A, B }
         #[non_exhaustive] pub enum Open { A, C, B }
         pub trait Duty { fn one(&self); fn two(); }
         mod seal { pub trait Seal {} }
         pub trait Sealed: seal::Seal {}
         pub mod inner {}",
    );
    let wanted = [
        "dyn c::Duty is gone",
        "function c::Moved::new has changed",
        "function c::inner::removed is gone",
        "function c::takes has changed",
        "impl core::clone::Clone for c::Moved is gone",
        "impl core::marker::Send for c::Shared is gone",
        "impl core::marker::Sync for c::Shared is gone",
        "the `const` of c::constant is gone",
        "the closed list of fields of c::Closed has changed",
        "the closed list of variants of c::Shut has changed",
        "the number of c::Open::B has changed",
        "c::Duty::two must now be implemented",
    ];
    assert_eq!(Vec::from_iter(found.iter().filter_map(|fault| fault.lines().next())), wanted);
}
