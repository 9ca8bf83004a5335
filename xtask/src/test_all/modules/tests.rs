use std::path::Path;

use super::tree::Tree;
use super::{circles, families, order, parse, resolve};

fn tree(files: &[(&str, &str)]) -> Tree {
    let read = |path: &Path| Some(files.iter().find(|file| Path::new(file.0) == path)?.1.into());
    parse::tree(Path::new("lib.rs"), &read).unwrap()
}

/// The circles of a crate in which `b.rs` uses `a.rs`, and `a.rs` holds this code too.
fn circles_with(code: &str) -> Vec<String> {
    let a = format!("pub struct A; {code}");
    let b = "pub struct B(crate::A); pub fn run() {} pub trait Extra {} pub enum Kind { One }
             macro_rules! shout { () => {} } generate!(Made);";
    let lib = "mod a; mod b; pub use a::A; pub use b::{B as Renamed, *};";
    circles::faults(&resolve::uses(&tree(&[("lib.rs", lib), ("a.rs", &a), ("b.rs", b)])))
}

#[test]
fn every_way_to_use_an_item_closes_a_circle() {
    for (code, item) in [
        ("use crate::b::B;", "B"),
        ("fn f(_: crate::Renamed) {}", "B"),
        ("fn f() { super::run() }", "run"),
        ("use crate::b::{self}; fn f() { b::Kind::One; }", "Kind"),
        ("use crate::b::Kind::*;", "Kind"),
        ("use crate::b::*; fn f() { run() }", "run"),
        ("use crate::b::Extra as _;", "Extra"),
        ("pub use crate::b::B; fn f(_: Vec<B>) {}", "B"),
        ("fn f() { use crate::b; println!(\"{}\", b::run()) }", "run"),
        ("macro_rules! m { () => { $crate::b::run() } }", "run"),
        ("fn f() { shout!() }", "shout!"),
        ("use crate::Made;", "Made"),
        ("mod inner { use super::super::b::B; }", "B"),
        ("#[cfg(not(test))] use crate::b::B;", "B"),
    ] {
        let wanted =
            format!("2 files form a circle:\n  a.rs uses b.rs: {item}\n  b.rs uses a.rs: A");
        assert_eq!(circles_with(code), [wanted], "{code}");
    }
}

#[test]
fn re_exports_docs_tests_and_namesakes_are_no_use() {
    for code in [
        "pub use crate::b::B;",
        "pub(crate) use crate::b::*;",
        "use crate::b;",
        "/// See [`crate::b::B`].\nfn f() {}",
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "#[cfg(all(test, unix))] mod absent;",
        "impl A { #[cfg(test)] fn f(_: crate::b::B) {} }",
        "pub use crate::b::run; fn f(run: u8) -> u8 { run }",
        "pub use crate::b::run; fn f() { assert!(A.run()) }",
        "use crate::b::*; use other::B; fn f(_: B) {}",
    ] {
        assert_eq!(circles_with(code), [""; 0], "{code}");
    }
}

#[test]
fn a_circle_may_run_through_several_files_and_leaves_out_those_beside_it() {
    let tree = tree(&[
        ("lib.rs", "mod a; mod d; struct Root(a::A);"),
        ("a/mod.rs", "mod c; pub struct A(c::C);"),
        ("a/c.rs", "pub struct C(crate::Root, crate::d::D);"),
        ("d.rs", "pub struct D;"),
    ]);
    let found = circles::faults(&resolve::uses(&tree));
    assert!(found.len() == 1 && found[0].starts_with("3 files"), "{found:?}");
    assert!(!found[0].contains(" d.rs"), "{found:?}");
}

#[test]
fn a_module_uses_only_lower_lines_and_needs_a_line() {
    let lib = "mod family { pub struct F(crate::text::T); }
               mod text; mod sampler { pub struct S; } mod stray {} pub use family::F;";
    let text = "pub struct T(crate::F, crate::sampler::S);";
    let tree = tree(&[("lib.rs", lib), ("text.rs", text)]);
    let found = order::faults(&tree, &resolve::uses(&tree));
    assert!(found[0].starts_with("`stray` has no line"), "{found:?}");
    let upward = [("family", "F"), ("sampler", "S")]
        .map(|(top, item)| format!("text.rs uses `{top}`, which is not below it: {item}"));
    assert_eq!(found[1..], upward);
}

#[test]
fn the_pipeline_may_name_the_trait_and_no_family() {
    for (code, named) in [
        ("fn f(_: &dyn crate::family::Family, _: crate::family::Defaults) {}", None),
        ("/// As in SDXL.\nfn tune_time(influx: u8) {}", None),
        ("#[cfg(test)] fn sdxl() {}", None),
        ("struct P { is_sdxl: bool }", Some("is_sdxl")),
        ("struct UNetStep;", Some("UNetStep")),
        ("fn f() { assert!(self.z_image) }", Some("z_image")),
        ("const BIG_OWL_STEPS: u8 = 4;", Some("BIG_OWL_STEPS")),
        ("fn for_hoot() {}", Some("for_hoot")),
        ("use crate::family::Wings;", Some("Wings")),
    ] {
        let family =
            "mod big_owl; pub use big_owl::Wings; pub trait Family {} pub struct Defaults;";
        let tree = tree(&[
            ("lib.rs", "mod family; mod pipeline;"),
            ("family.rs", family),
            ("family/big_owl.rs", "struct Hoot; pub struct Wings; impl super::Family for Hoot {}"),
            ("pipeline.rs", code),
        ]);
        let wanted =
            Vec::from_iter(named.map(|name| format!("pipeline.rs names a family: {name}")));
        assert_eq!(families::faults(&tree, &resolve::uses(&tree)), wanted, "{code}");
    }
}
