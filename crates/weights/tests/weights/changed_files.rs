//! `Tensors::is_current`. Only Unix lets a mapped file be replaced.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::SystemTime;

use inkwash_weights::{Model, Tensors};

use crate::files::{assert_says, filled, float_file, folder, scalar, values};
use crate::single_files::checkpoint;

fn set_modified(path: &Path, time: SystemTime) {
    File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
}

/// Each change leaves as much as it can of the identity, the length and the time.
const CHANGES: [fn(&Path, SystemTime); 4] = [
    |path, _| fs::remove_file(path).unwrap(),
    |path, _| set_modified(path, SystemTime::UNIX_EPOCH),
    |path, time| {
        File::options().append(true).open(path).unwrap().write_all(b" ").unwrap();
        set_modified(path, time);
    },
    |path, time| {
        let copy = path.with_file_name("copy");
        fs::copy(path, &copy).unwrap();
        set_modified(&copy, time);
        fs::rename(copy, path).unwrap();
    },
];

#[test]
fn any_change_to_a_shard_or_the_index_is_noticed() {
    let index = br#"{"weight_map": {"a": "1", "b": "2"}}"#;
    for name in ["1", "2", "index.json"] {
        for (number, change) in CHANGES.iter().enumerate() {
            let folder = folder(&[
                ("1", &scalar("a", 1.0)),
                ("2", &scalar("b", 2.0)),
                ("index.json", index),
            ]);
            let tensors = Tensors::open(folder.path().join("index.json")).unwrap();
            assert!(tensors.is_current());
            let path = folder.path().join(name);
            change(&path, path.metadata().unwrap().modified().unwrap());
            assert!(!tensors.is_current(), "change {number} to {name}");
        }
    }
}

#[test]
fn a_single_files_part_follows_a_link_to_it() {
    let file = checkpoint(768, 4, vec![]);
    let folder = folder(&[("first", &file), ("second", &file)]);
    let link = folder.path().join("link");
    let point_to = |name| {
        drop(fs::remove_file(&link));
        symlink(name, &link).unwrap();
    };
    point_to("first");
    let unet = Model::from_path(&link).unwrap().tensors("unet").unwrap();
    point_to("second");
    assert!(!unet.is_current());
    point_to("first");
    assert!(unet.is_current());
    fs::remove_file(folder.path().join("first")).unwrap();
    assert!(!unet.is_current());
}

#[test]
fn only_a_change_in_place_spoils_the_tensors() {
    for (change, spoils) in CHANGES.iter().zip([false, true, true, false]) {
        let folder = folder(&[("a", &scalar("a", 1.0))]);
        let path = folder.path().join("a");
        let tensors = Tensors::open(&path).unwrap();
        change(&path, path.metadata().unwrap().modified().unwrap());
        assert_eq!(tensors.check_intact().is_err(), spoils);
    }
}

#[test]
fn a_file_that_is_cut_short_in_use_is_an_error_and_a_detached_copy_is_unharmed() {
    let file = float_file(&[filled("a", &[100_000], 1.0)]);
    let folder = folder(&[("a", &file)]);
    let path = folder.path().join("a");
    let (tensors, time) = (Tensors::open(&path).unwrap(), path.metadata().unwrap().modified());
    let copy = tensors.detached().unwrap();
    assert!(!copy.has_same_files(&tensors));

    fs::write(&path, "").unwrap();
    assert_eq!(values(&tensors, "a").len(), 100_000);
    // Even if nothing shows on the file afterwards.
    fs::write(&path, &file).unwrap();
    set_modified(&path, time.unwrap());
    assert_says(tensors.check_intact(), &["was rewritten while it was in use"]);
    assert!(!tensors.is_current() && !tensors.has_same_files(&Tensors::open(&path).unwrap()));
    assert!(copy.check_intact().is_ok() && values(&copy, "a") == [1.0; 100_000]);
}
