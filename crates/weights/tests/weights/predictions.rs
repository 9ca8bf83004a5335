//! A single file's prediction, as its metadata or a YAML beside it states it.

use inkwash_weights::Model;
use serde_json::Value;

use crate::files::{filled, folder, with_metadata};
use crate::single_files::checkpoint;

const EPSILON: &str =
    "model:\n  params:\n    # parameterization: v\n    unet_config:\n      a: 1\n";
const V: &str = "model:\n  params:\n    parameterization: \"v\" # tuned\n    unet_config: {a: 1}\n";
const XL_V: &str = "model: {scaling_config: {target: sgm.denoiser_scaling.VScaling}}";

/// The scheduler's prediction type, and the note.
fn read(file: &[u8], stated: &str, yaml: &[u8]) -> (String, String) {
    let file = with_metadata(file, "modelspec.prediction_type", stated);
    let name = if yaml.is_empty() { "other.yaml" } else { "v1.5.yaml" };
    let folder = folder(&[("v1.5.safetensors", &file), (name, yaml)]);
    let model = Model::from_path(folder.path().join("v1.5.safetensors")).unwrap();
    let config: Value =
        model.config("scheduler", "scheduler_config.json").unwrap().parse().unwrap();
    (
        config["prediction_type"].as_str().unwrap().into(),
        model.prediction_note().unwrap_or("").into(),
    )
}

#[test]
fn a_marker_comes_before_a_yaml_and_that_before_the_metadata() {
    let (sd1, sd2) = (checkpoint(768, 4, vec![]), checkpoint(1024, 4, vec![]));
    let marked = checkpoint(768, 4, vec![filled("v_pred", &[0], 0.0)]);
    for (file, stated, yaml, prediction, note) in [
        (&sd1, "v", "", "v_prediction", "its metadata marks the file as predicting v"),
        (&sd1, "V-Prediction", EPSILON, "v_prediction", "its metadata"),
        (&sd1, "epsilon", "", "epsilon", ""),
        (&sd1, "epsilon", V, "v_prediction", "v1.5.yaml marks the file as predicting v"),
        (&sd1, "", XL_V, "v_prediction", "v1.5.yaml"),
        (&sd1, "", "parameterization: x0", "x0", "predicting x0"),
        (&sd1, "", "a:\r\tparameterization:\u{a0}'v'", "v_prediction", "v1.5.yaml"),
        (&sd1, "", "\n", "epsilon", "v1.5.yaml is empty; the model is taken to predict epsilon"),
        (&sd2, "", EPSILON, "epsilon", ""),
        (&sd2, "", "title: other", "epsilon", "its weights suggest"),
        (&marked, "epsilon", EPSILON, "v_prediction", "the file is marked"),
    ] {
        let found = read(file, stated, yaml.as_bytes());
        assert_eq!(
            (&*found.0, found.1.is_empty()),
            (prediction, note.is_empty()),
            "{stated} {yaml}"
        );
        assert!(found.1.contains(note), "{found:?}");
    }
}

#[test]
fn a_yaml_from_windows_is_read() {
    let text = format!("\u{feff}{}\r\n", V.replace('\n', "\r\n"));
    for bytes in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
        assert_eq!(read(&checkpoint(768, 4, vec![]), "", &bytes).0, "v_prediction");
    }
}
