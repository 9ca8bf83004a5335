//! `Tensors::is_current`. Only Unix lets a mapped file be replaced.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::SystemTime;

use inkwash_weights::{Model, Tensors};

use crate::files::{folder, scalar};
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
