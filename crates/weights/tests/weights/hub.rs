mod proxies;
mod revisions;
mod waits;

use std::fs;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use inkwash_weights::{Error, Hub, Result};
use proptest::prelude::*;
use serde_json::json;
use tempfile::TempDir;

use crate::files::{assert_says, folder, safetensors, scalar, seeded, values, write};
use crate::mock_hub::{COMMIT, Fault, ID, Mishap, MockHub, etag};

const WEIGHTS: &str = "unet/diffusion_pytorch_model.safetensors";
const HALF_WEIGHTS: &str = "unet/diffusion_pytorch_model.fp16.safetensors";
const CONFIG: &str = "unet/config.json";
const TOKEN: &str = "made-up-token";

fn weights() -> Vec<u8> {
    let filler: Vec<u8> = (0..1_000_000u32).map(|i| (i % 251) as u8).collect();
    safetensors(&[("filler", "U8", &[filler.len()], &filler), ("w", "F32", &[1], &[0, 0, 0, 64])])
}

struct Setup {
    server: MockHub,
    cache: TempDir,
}

impl Setup {
    fn new() -> Self {
        Self::serving(&[
            (CONFIG, b"{}"),
            (WEIGHTS, &weights()),
            (HALF_WEIGHTS, &scalar("w", 3.0)),
            ("safety_checker/model.safetensors", &scalar("w", 4.0)),
        ])
    }

    fn serving(files: &[(&str, &[u8])]) -> Self {
        Self { server: MockHub::serve(files), cache: folder(&[]) }
    }

    fn hub(&self) -> Hub {
        Hub::new(self.cache.path()).endpoint(&self.server.url).token(TOKEN)
    }

    fn cached(&self, path: &str) -> PathBuf {
        self.cache.path().join("models--owner--model").join(path)
    }

    fn in_snapshot(&self, file: &str) -> PathBuf {
        self.cached(&format!("snapshots/{COMMIT}/{file}"))
    }

    fn partial(&self) -> PathBuf {
        self.cached(&format!("blobs/{}.incomplete", etag(WEIGHTS, &weights())))
    }

    fn offsets(&self) -> Vec<usize> {
        self.server.downloads().iter().map(|download| download.1).collect()
    }
}

fn load(hub: &Hub) -> Result<f32> {
    Ok(values(&hub.open(ID)?.tensors("unet")?, "w")[0])
}

#[test]
fn only_what_is_asked_for_is_fetched_into_the_standard_layout() {
    let setup = Setup::new();
    assert_eq!(setup.hub().open(ID).unwrap().config("unet", "config.json").unwrap().text(), "{}");
    assert_eq!(load(&setup.hub()).unwrap(), 2.0);
    assert_eq!(setup.server.downloads(), [(CONFIG.into(), 0), (WEIGHTS.into(), 0)]);

    assert_eq!(fs::read_to_string(setup.cached("refs/main")).unwrap(), COMMIT);
    // The name is what `git hash-object` gives for "{}".
    let blob = "blobs/9e26dfeeb6e641a33dae4961196235bdb965b21b";
    assert_eq!(fs::read(setup.cached(blob)).unwrap(), b"{}");
    assert_eq!(fs::read_dir(setup.cached("blobs")).unwrap().count(), 2);
    #[cfg(unix)]
    assert_eq!(
        setup.in_snapshot(CONFIG).read_link().unwrap(),
        PathBuf::from("../../..").join(blob)
    );
}

#[test]
fn facts_download_no_weights() {
    let index = br#"{"unet": ["diffusers", "UNet2DModel"]}"#;
    let setup = Setup::serving(&[("model_index.json", index), (WEIGHTS, &scalar("w", 2.0))]);
    let unet = || setup.hub().open(ID).unwrap().facts().unwrap().remove(1).1;
    assert_eq!(unet(), "missing");
    assert_eq!(setup.server.downloads(), [("model_index.json".into(), 0)]);
    load(&setup.hub()).unwrap();
    assert_eq!(unet(), "1 tensor, 4 bytes, F32");
}

#[test]
fn a_cached_model_takes_one_request_even_for_what_it_lacks() {
    let setup = Setup::new();
    load(&setup.hub()).unwrap();
    setup.server.state().requests.clear();
    for hub in [setup.hub(), setup.hub().offline(true)] {
        assert_eq!(load(&hub).unwrap(), 2.0);
        assert!(hub.open(ID).unwrap().optional_config("unet", "extra.json").unwrap().is_none());
    }
    let offline = setup.hub().offline(true).open(ID).unwrap();
    assert_says(offline.optional_config("unet", "config.json"), &[CONFIG, "HF_HUB_OFFLINE"]);
    setup.hub().open(format!("{ID}@{COMMIT}")).unwrap().tensors("unet").unwrap();
    assert_eq!(setup.server.state().requests.len(), 1, "a hub asks once");
}

#[test]
fn the_python_clients_cache_is_used_and_its_variant_wins() {
    let setup = Setup::new();
    write(&setup.cached("refs/main"), COMMIT.as_bytes());
    write(&setup.in_snapshot(HALF_WEIGHTS), &scalar("w", 3.0));
    let offline = setup.hub().offline(true).open(ID).unwrap();
    assert!(offline.optional_config("unet", "extra.json").unwrap().is_none());
    // With the list of files that it keeps, a config that it left out is known to be missing.
    let tree = json!({"format_version": 1, "files": {CONFIG: {"size": 2, "blob_id": COMMIT}}});
    write(&setup.cached(&format!("trees/{COMMIT}.json")), tree.to_string().as_bytes());
    let offline = setup.hub().offline(true).open(ID).unwrap();
    assert_says(offline.optional_config("unet", "config.json"), &["HF_HUB_OFFLINE"]);
    assert_eq!(load(&setup.hub()).unwrap(), 3.0);
    assert!(setup.server.downloads().is_empty());
    assert_eq!(setup.hub().open(ID).unwrap().config("unet", "config.json").unwrap().text(), "{}");
}

#[test]
fn shards_and_models_without_subfolders_are_fetched() {
    let index = br#"{"weight_map": {"v": "1.safetensors", "w": "2.safetensors"}}"#;
    let setup = Setup::serving(&[
        ("model.safetensors.index.json", index),
        ("1.safetensors", &scalar("v", 1.0)),
        ("2.safetensors", &scalar("w", 5.0)),
    ]);
    assert_eq!(load(&setup.hub()).unwrap(), 5.0);
    let model = setup.hub().open(ID).unwrap();
    assert_says(model.config("vae", "config.json"), &["owner/model has no vae/config.json"]);
}

#[test]
fn a_name_is_checked_with_no_download_and_a_checkpoint_comes_with_its_yaml() {
    let file = crate::single_files::checkpoint(768, 4, vec![]);
    let setup = Setup::serving(&[("a/b.safetensors", &file), ("a/b.yaml", b"parameterization: v")]);
    let (hub, name) = (setup.hub(), format!("{ID}/a/b.safetensors"));
    hub.check(ID).and(hub.check(&name)).unwrap();
    assert_says(hub.check(format!("{ID}/a/c.safetensors")), &["cannot fetch a/c.safetensors"]);
    assert_says(hub.check("c.safetensors"), &["no folder or file c.safetensors"]);
    assert_eq!(setup.server.downloads(), []);
    assert!(hub.open(name).unwrap().prediction_note().unwrap().starts_with("b.yaml"));
}

#[test]
fn the_token_goes_to_the_hub_and_nowhere_else() {
    let setup = Setup::new();
    load(&setup.hub()).unwrap();
    let requests = setup.server.state().requests.clone();
    assert!(requests.iter().any(|request| request.is_storage));
    for request in requests {
        let expected = (!request.is_storage).then(|| format!("Bearer {TOKEN}"));
        assert_eq!(request.authorization, expected, "{}", request.path);
    }
    assert!(!format!("{:?} {:?}", setup.hub(), setup.hub().open(ID)).contains(TOKEN));
    let error = setup.hub().token(&format!("{TOKEN}\n2")).open("owner/other").unwrap_err();
    assert!(error.to_string().contains("HF_TOKEN") && !format!("{error:?}").contains(TOKEN));
}

#[test]
fn a_refusal_gives_its_remedy_and_does_not_hide_a_mistyped_path() {
    for (status, remedy) in [
        (401, "HF_TOKEN"),
        (403, "accept the model's terms"),
        (404, "check the name"),
        (429, "wait a while"),
        (503, "try again later"),
    ] {
        let setup = Setup::new();
        setup.server.befall(20, "", Mishap::refusal(status));
        let status_text = &status.to_string();
        assert_says(
            load(&setup.hub()),
            &["there is no folder or file owner/model", status_text, remedy],
        );
        assert_eq!(fs::read_dir(setup.cache.path()).unwrap().count(), 0);

        setup.server.state().mishaps.clear();
        let model = setup.hub().open(ID).unwrap();
        setup.server.befall(20, "", Mishap::refusal(status));
        assert_says(model.tensors("unet"), &[WEIGHTS, status_text, remedy]);
    }
}

#[test]
fn a_name_that_is_no_hub_id_is_never_sent() {
    let setup = Setup::new();
    assert_says(setup.hub().open("./owner/model"), &["there is no folder or file ./owner/model"]);
    assert_says(
        load(&setup.hub().offline(true)),
        &["no folder or file owner/model", "HF_HUB_OFFLINE"],
    );
    assert_says(load(&setup.hub().endpoint("not a url")), &["HF_ENDPOINT"]);
    assert!(setup.server.state().requests.is_empty());
}

#[test]
fn a_gated_model_names_its_page_and_what_the_token_needs() {
    for (path, status, token, remedy) in [
        ("/api/", 401, "", "set HF_TOKEN"),
        ("/resolve/", 401, "", "set HF_TOKEN"),
        ("/resolve/", 403, TOKEN, "that account's"),
    ] {
        let setup = Setup::new();
        setup.server.befall(1, path, Mishap::Status(status, "x-error-code: GatedRepo\r\n".into()));
        let message = load(&setup.hub().token(token)).unwrap_err().to_string();
        let terms = format!("gated; accept its terms at {}/{ID}", setup.server.url);
        assert!(message.contains(&terms) && message.contains(remedy), "{message}");
        assert!(!message.contains("there is no") && !setup.cached("refs/main").exists());
    }
}

const PARTS: [&str; 3] = ["vae", "text_encoder", "unet"];

fn three_parts() -> Setup {
    let [vae, text, unet] = [1.0, 2.0, 3.0].map(|value| scalar("w", value));
    let names = PARTS.map(|part| format!("{part}/model.safetensors"));
    Setup::serving(&[(&names[0], &vae), (&names[1], &text), (&names[2], &unet)])
}

#[test]
fn a_models_parts_download_together_and_report_on_the_calling_thread() {
    let (setup, caller) = (three_parts(), std::thread::current().id());
    setup.server.state().quorum = PARTS.len();
    let hub = setup.hub().on_progress(move |_| {
        assert_eq!(std::thread::current().id(), caller);
        ControlFlow::Continue(())
    });
    hub.open(ID).unwrap().download(&PARTS).unwrap();
    let model = setup.hub().offline(true).open(ID).unwrap();
    assert_eq!(PARTS.map(|part| values(&model.tensors(part).unwrap(), "w")[0]), [1.0, 2.0, 3.0]);
    assert_eq!(setup.offsets(), [0; 3]);
}

#[test]
fn nothing_is_fetched_unless_the_disk_holds_all_parts() {
    let setup = three_parts();
    setup.server.state().false_size = Some(1_000_000_000_000_000);
    let refusal = setup.hub().open(ID).unwrap().download(&PARTS);
    assert_says(refusal, &["needs 3000000000 MB", "MB free", "HF_HUB_CACHE"]);
    assert!(setup.server.downloads().is_empty());
}

#[test]
fn without_locks_a_download_still_resumes_and_rivals_do_no_harm() {
    let setup = Setup::new();
    write(&setup.cache.path().join(".locks"), b"");
    setup.server.state().faults.extend([1000, 0].map(Fault::DropAfter));
    assert_says(load(&setup.hub().patience(Duration::ZERO)), &["broke at byte 1000"]);
    setup.server.state().quorum = 4;
    std::thread::scope(|scope| {
        let rivals = [(); 2].map(|()| scope.spawn(|| load(&setup.hub()).unwrap()));
        assert_eq!(rivals.map(|rival| rival.join().unwrap()), [2.0; 2]);
    });
    let mut offsets = setup.offsets().split_off(2);
    offsets.sort();
    assert_eq!(offsets, [0, 1000]);
    assert!(fs::read(setup.in_snapshot(WEIGHTS)).unwrap() == weights());
    assert_eq!(fs::read_dir(setup.cached("blobs")).unwrap().count(), 1);
}

#[test]
fn a_dropped_connection_resumes_or_restarts_as_the_server_allows() {
    let setup = Setup::new();
    let faults = [Fault::DropAfter(1000), Fault::DropAfter(500), Fault::IgnoreRange];
    setup.server.state().faults.extend(faults);
    load(&setup.hub()).unwrap();
    assert_eq!(setup.offsets(), [0, 1000, 1500]);
    assert!(fs::read(setup.in_snapshot(WEIGHTS)).unwrap() == weights());
}

#[test]
fn a_later_run_resumes_a_download_that_gave_up() {
    let setup = Setup::new();
    setup.server.state().faults.extend([1000, 0].map(Fault::DropAfter));
    assert_says(load(&setup.hub().patience(Duration::ZERO)), &[WEIGHTS, "broke at byte 1000"]);
    assert!(!setup.in_snapshot(WEIGHTS).exists());
    assert_eq!(load(&setup.hub()).unwrap(), 2.0);
    assert_eq!(setup.offsets(), [0, 1000, 1000]);
}

#[test]
fn a_wrong_checksum_leaves_nothing_behind() {
    let setup = Setup::new();
    setup.server.state().faults.extend([Fault::FlipByte; 2]);
    assert_says(load(&setup.hub()), &[WEIGHTS, "checksum"]);
    assert_says(setup.hub().open(ID).unwrap().config("unet", "config.json"), &["checksum"]);
    assert_eq!(fs::read_dir(setup.cached("blobs")).unwrap().count(), 0);
    assert!(!setup.in_snapshot("").exists() && !setup.cached("refs/main").exists());
}

#[test]
fn a_damaged_partial_download_is_replaced() {
    for length in [100, weights().len(), weights().len() + 1] {
        let setup = Setup::new();
        write(&setup.partial(), &vec![9; length]);
        assert_eq!(load(&setup.hub()).unwrap(), 2.0);
        assert!(!setup.partial().exists());
    }
}

#[test]
fn a_checksum_cannot_name_a_path() {
    let setup = Setup::new();
    setup.server.state().false_etag = Some("../outside");
    assert_says(load(&setup.hub()), &["gives no checksum"]);
    assert!(!setup.cached("blobs").exists());
}

#[test]
fn cancelling_keeps_what_arrived_and_progress_goes_on_from_there() {
    let setup = Setup::new();
    let cancelling = setup.hub().on_progress(|download| match download.done {
        0 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    });
    assert!(matches!(load(&cancelling), Err(Error::Cancelled)));
    let (kept, total) = (setup.partial().metadata().unwrap().len(), weights().len() as u64);
    assert!(0 < kept && kept < total && !setup.in_snapshot(WEIGHTS).exists());

    let reports = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&reports);
    let reporting = setup.hub().on_progress(move |download| {
        if download.total > 0 {
            assert_eq!((download.file, download.total), (WEIGHTS, total));
            sink.lock().unwrap().push(download.done);
        }
        ControlFlow::Continue(())
    });
    assert_eq!(load(&reporting).unwrap(), 2.0);
    let reports = reports.lock().unwrap();
    assert!(reports.is_sorted() && reports[0] == kept && reports.last() == Some(&total));
}

#[test]
fn a_held_lock_is_waited_for_and_rivals_fetch_a_file_once() {
    let setup = Setup::new();
    let lock = format!(".locks/models--owner--model/{}.lock", etag(WEIGHTS, &weights()));
    let lock = setup.cache.path().join(lock);
    write(&lock, b"");
    let lock = fs::File::open(lock).unwrap();
    lock.lock().unwrap();

    let (waiting, waiters) = std::sync::mpsc::channel();
    let hub = setup.hub().on_progress(move |download| {
        if download.waiting.is_some_and(|reason| reason.contains("another download")) {
            waiting.send(std::thread::current().id()).unwrap();
        }
        ControlFlow::Continue(())
    });
    let rivals = [hub.clone(), hub].map(|hub| std::thread::spawn(move || load(&hub).unwrap()));
    let first = waiters.recv().unwrap();
    waiters.iter().find(|waiter| *waiter != first).unwrap();
    assert_eq!(setup.offsets(), [0; 0]);
    drop(lock);
    assert_eq!(rivals.map(|rival| rival.join().unwrap()), [2.0; 2]);
    assert_eq!(setup.offsets(), [0]);
}

#[test]
fn a_short_blob_that_another_client_left_is_fetched_again() {
    let setup = Setup::new();
    write(&setup.partial().with_extension(""), &weights()[..100]);
    assert_eq!(load(&setup.hub()).unwrap(), 2.0);
}

/// Runs the calling test again in a process of its own, after these commands of the shell. There,
/// [`hub_of_parent`] gives this setup's hub.
#[cfg(unix)]
fn spawn_child(setup: &Setup, commands: &str) -> std::process::Child {
    let thread = std::thread::current();
    std::process::Command::new("/bin/sh")
        .args(["-c", &format!("{commands} exec \"$@\""), "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", thread.name().unwrap(), "--nocapture"])
        .env_clear()
        .envs([("PARENTS_HUB", &setup.server.url), ("HF_ENDPOINT", &setup.server.url)])
        .envs(["HF_HUB_CACHE", "HF_HOME"].map(|name| (name, setup.cache.path())))
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap()
}

#[cfg(unix)]
fn hub_of_parent() -> Option<Hub> {
    std::env::var_os("PARENTS_HUB").map(|_| Hub::from_env())
}

#[cfg(unix)]
fn assert_passes(setup: &Setup, commands: &str) {
    let output = spawn_child(setup, commands).wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{commands} {output:?}");
}

#[cfg(unix)]
#[test]
fn a_rival_goes_on_where_a_killed_process_stopped() {
    use std::io::{BufRead, BufReader};
    if let Some(hub) = hub_of_parent() {
        let stalling = hub.on_progress(|download| {
            if download.done > 0 {
                println!("stalled");
                std::thread::sleep(Duration::from_secs(60));
            }
            ControlFlow::Continue(())
        });
        panic!("outlived the kill with {:?}", load(&stalling));
    }
    let setup = Setup::new();
    let mut child = spawn_child(&setup, "");
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("stalled")));
    let kept = setup.partial().metadata().unwrap().len() as usize;
    assert!(kept < weights().len() && !setup.in_snapshot(WEIGHTS).exists());

    // The first report comes while the child holds the lock.
    let child = Mutex::new(child);
    let killing = setup.hub().on_progress(move |_| {
        let mut child = child.lock().unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        ControlFlow::Continue(())
    });
    assert_eq!(load(&killing).unwrap(), 2.0);
    assert_eq!(setup.offsets(), [0, kept]);
    assert!(fs::read(setup.in_snapshot(WEIGHTS)).unwrap() == weights());
}

/// A limit on the size of files stands in for the disk: the write fails part of the way.
#[cfg(unix)]
#[test]
fn a_full_disk_leaves_only_what_the_next_run_resumes() {
    if let Some(hub) = hub_of_parent() {
        return assert_says(load(&hub), &["cannot write", "make room"]);
    }
    for blocks in [0, 100] {
        let setup = Setup::new();
        assert_passes(&setup, &format!("trap '' XFSZ; ulimit -f {blocks};"));
        let kept = setup.partial().metadata().map_or(0, |file| file.len() as usize);
        assert_eq!(kept > 0, blocks > 0);
        assert_says(load(&setup.hub().offline(true)), &["not in the cache"]);
        assert_eq!(load(&setup.hub()).unwrap(), 2.0);
        assert_eq!(setup.offsets().last(), Some(&kept));
    }
}

#[test]
fn a_listing_has_a_limit() {
    let setup = Setup::new();
    setup.server.state().false_listing = Some(vec![b' '; (32 << 20) + 1]);
    assert_says(load(&setup.hub()), &["limit of 32 MiB"]);
}

fn files_under(folder: &std::path::Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn nothing_that_the_hub_says_leads_out_of_the_models_folder() {
    let name = || {
        let pieces = ["..", "/", "\\", "C:", ".", "unet", "w.safetensors", "\x1b", "%2e", COMMIT];
        prop::collection::vec(prop::sample::select(pieces.to_vec()), 1..5).prop_map(|p| p.concat())
    };
    let commit = prop_oneof![3 => Just(COMMIT.to_owned()), 1 => name()];
    let change = prop::option::weighted(0.2, any::<(prop::sample::Index, u8)>());
    let server = MockHub::serve(&[]);
    let cases = ProptestConfig::default().cases / 4;
    proptest!(ProptestConfig { cases, ..seeded() }, |(commit in commit, shard in name(), change in change)| {
        let index = json!({"weight_map": {"w": shard}}).to_string().into_bytes();
        let files = [("unet/model.safetensors.index.json".into(), index), (format!("unet/{shard}"), scalar("w", 2.0))];
        let siblings = files.each_ref().map(|(name, _)| json!({"rfilename": name}));
        let mut listing = json!({"sha": commit, "siblings": siblings}).to_string().into_bytes();
        change.into_iter().for_each(|(place, byte)| *place.get_mut(&mut listing) = byte);
        server.state().files = files.into();
        server.state().false_listing = Some(listing);

        let top = folder(&[]);
        let cache = top.path().join("a/b/c");
        match load(&Hub::new(&cache).endpoint(&server.url)) {
            Ok(value) => prop_assert_eq!(value, 2.0),
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
        }
        let own = cache.join("models--owner--model");
        let places = ["refs", "blobs", ".inkwash", &format!("snapshots/{COMMIT}/unet")].map(|name| own.join(name));
        for file in files_under(top.path()).iter().filter(|file| !file.starts_with(cache.join(".locks")) && **file != cache.join("CACHEDIR.TAG")) {
            prop_assert!(places.iter().any(|place| file.parent() == Some(place)), "{file:?}");
        }
    });
}

#[test]
fn one_file_is_fetched_by_its_name_at_a_revision() {
    let setup = Setup::new();
    let name = format!("{ID}/{HALF_WEIGHTS}@{COMMIT}");
    assert_eq!(setup.hub().fetch(&name).unwrap(), setup.in_snapshot(HALF_WEIGHTS));
    assert!(!setup.cached("refs/main").exists());
    let name = format!("{ID}/{HALF_WEIGHTS}");
    let model = setup.hub().open(&name).unwrap();
    assert!(model.is_file() && model.name() == name);
    assert_eq!(setup.server.downloads(), [(HALF_WEIGHTS.into(), 0)]);
    assert_says(setup.hub().fetch(format!("{ID}/other.gguf")), &["other.gguf", "check the name"]);
}
