//! Which commit a branch means, and which files that has.

use std::fs;

use super::{CONFIG, Setup, WEIGHTS, load};
use crate::files::{assert_says, scalar};
use crate::mock_hub::{COMMIT, ID, LATER_COMMIT, Mishap};

impl Setup {
    /// Makes a commit that adds or replaces one file.
    fn push(&self, name: &str, bytes: &[u8]) {
        let mut state = self.server.state();
        state.files.retain(|file| file.0 != name);
        state.files.push((name.into(), bytes.into()));
        state.commit = LATER_COMMIT;
        state.requests.clear();
    }

    fn main(&self) -> String {
        fs::read_to_string(self.cached("refs/main")).unwrap()
    }
}

#[test]
fn a_file_that_is_added_later_is_found_and_the_others_are_kept() {
    let setup = Setup::new();
    let hub = setup.hub();
    load(&hub).unwrap();
    let name = format!("{ID}/new.safetensors");
    assert_says(hub.fetch(&name), &["new.safetensors", "404"]);
    setup.push("new.safetensors", &scalar("w", 7.0));
    assert_eq!(fs::read(hub.fetch(&name).unwrap()).unwrap(), scalar("w", 7.0));
    assert_eq!(setup.main(), LATER_COMMIT);
    assert_eq!(load(&setup.hub().offline(true)).unwrap(), 2.0);
    assert_eq!(setup.server.downloads(), [("new.safetensors".into(), 0)]);
}

#[test]
fn a_cached_commit_gives_way_only_when_the_new_weights_are_here() {
    let setup = Setup::new();
    load(&setup.hub()).unwrap();
    setup.push(WEIGHTS, &scalar("w", 7.0));
    setup.hub().open(ID).unwrap().config("unet", "config.json").unwrap();
    setup.server.befall(1, WEIGHTS, Mishap::refusal(403));
    assert_says(load(&setup.hub()), &["403"]);
    assert_eq!((&*setup.main(), load(&setup.hub().offline(true)).unwrap()), (COMMIT, 2.0));
    assert_eq!(load(&setup.hub()).unwrap(), 7.0);
    assert_eq!(setup.main(), LATER_COMMIT);
}

#[test]
fn a_hub_and_its_clones_keep_to_the_commit_that_they_found() {
    let (setup, name) = (Setup::new(), format!("{ID}/{CONFIG}"));
    let hub = setup.hub();
    let first = hub.fetch(&name).unwrap();
    setup.push(CONFIG, b"[]");
    assert_eq!(hub.clone().fetch(&name).unwrap(), first);
    assert_eq!(fs::read(setup.hub().fetch(&name).unwrap()).unwrap(), b"[]");
}

#[test]
fn a_cached_model_is_used_after_one_try_that_fails() {
    for mishap in [Mishap::HangUp, Mishap::refusal(503), Mishap::refusal(401)] {
        let setup = Setup::new();
        load(&setup.hub()).unwrap();
        setup.server.state().requests.clear();
        setup.server.befall(20, "", mishap);
        assert_eq!(load(&setup.hub()).unwrap(), 2.0);
        assert_eq!(setup.server.state().requests.len(), 1);
    }
}

#[test]
fn every_page_of_the_tree_is_read_and_a_mirror_may_have_none() {
    let names = Vec::from_iter((0..8).map(|number| format!("{number}.json")));
    let files = Vec::from_iter(names.iter().map(|name| (name.as_str(), name.as_bytes())));
    let setup = Setup::serving(&files);
    setup.server.befall(1, "page=2", Mishap::HangUp);
    assert_eq!(fs::read(setup.hub().fetch(format!("{ID}/7.json")).unwrap()).unwrap(), b"7.json");

    let mirror = Setup::new();
    mirror.server.befall(1, "/tree/", Mishap::refusal(404));
    assert_eq!(load(&mirror.hub()).unwrap(), 2.0);
}
