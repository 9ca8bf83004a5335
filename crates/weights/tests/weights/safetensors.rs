use inkwash_ops::ParameterSource;
use inkwash_weights::{Damage, Error, Tensors};
use proptest::prelude::*;

use crate::files::{assert_says, folder, opened, safetensors, scalar, values, with_header};

fn open(bytes: &[u8]) -> Result<Tensors, Error> {
    opened(bytes, Tensors::open)
}

fn damage(bytes: &[u8]) -> Damage {
    match open(bytes) {
        Err(Error::Damaged { damage, .. }) => damage,
        other => panic!("expected damage, got {other:?}"),
    }
}

#[test]
fn every_encoding_loads_at_any_offset_among_unused_tensors_and_trailing_bytes() {
    for padding in 0..8 {
        let mut file = safetensors(&[
            ("unused", "U8", &[padding], &vec![0; padding]),
            ("position_ids", "I64", &[1], &[0; 8]),
            ("future", "F4_NEW", &[usize::MAX, 7], &[]),
            ("f64", "F64", &[1], &(-1.5f64).to_le_bytes()),
            ("f32", "F32", &[1], &(-1.5f32).to_le_bytes()),
            ("f16", "F16", &[1], &[0x00, 0xbe]),
            ("bf16", "BF16", &[1], &[0xc0, 0xbf]),
            ("e4m3", "F8_E4M3", &[1], &[0xbc]),
            ("e5m2", "F8_E5M2", &[1], &[0xbe]),
            ("v_pred", "F32", &[0], &[]),
        ]);
        file.extend(b"trailing");
        let tensors = open(&file).unwrap();
        for name in ["f64", "f32", "f16", "bf16", "e4m3", "e5m2"] {
            assert_eq!(values(&tensors, name), [-1.5], "{name}");
        }
        assert_eq!(tensors.shape("v_pred"), Some(&[0][..]));
        assert_eq!(tensors.names().len(), 10);
    }
}

#[test]
fn old_names_resolve_and_the_current_name_wins() {
    for (asked, stored) in [
        ("mid.attentions.0.to_q.weight", "mid.attentions.0.query.weight"),
        ("mid.attentions.0.to_k.bias", "mid.attentions.0.key.bias"),
        ("mid.attentions.0.to_v.weight", "mid.attentions.0.value.weight"),
        ("mid.attentions.0.to_out.0.bias", "mid.attentions.0.proj_attn.bias"),
        ("text_model.final_layer_norm.bias", "final_layer_norm.bias"),
    ] {
        assert_eq!(values(&open(&scalar(stored, 3.0)).unwrap(), asked), [3.0]);
        let both = [(stored, "F32", &[1][..], &[0; 4][..]), (asked, "F32", &[1], &[0, 0, 0, 64])];
        assert_eq!(values(&open(&safetensors(&both)).unwrap(), asked), [2.0]);
    }
}

#[test]
fn a_tensor_that_cannot_be_used_is_named_with_its_file() {
    let tensors = open(&safetensors(&[
        ("ids", "I64", &[1], &[0; 8]),
        ("short", "F32", &[2], &[0; 4]),
        ("huge", "F32", &[usize::MAX / 2 + 1, 2], &[]),
        ("q.weight", "F8_E4M3", &[1], &[0]),
        ("q.weight_scale_inv", "F32", &[], &[0; 4]),
    ]))
    .unwrap();
    for (name, cause) in [
        ("ids", "I64"),
        ("short", "4 bytes"),
        ("huge", "0 bytes"),
        ("q.weight", "`weight_scale_inv`"),
    ] {
        assert_says(tensors.parameter(name), &[name, cause, "file.safetensors"]);
    }
    assert_says(tensors.parameter("absent"), &["`absent` is missing"]);
}

#[test]
fn a_cut_file_says_how_much_is_missing() {
    let file = safetensors(&[("w", "F32", &[25], &[0; 100])]);
    assert!(matches!(damage(&file[..file.len() - 37]), Damage::CutShort { missing: 37, .. }));
    assert!(matches!(damage(&file[..file.len() - 105]), Damage::HeaderCutShort { missing: 5, .. }));
    assert!(matches!(damage(&[]), Damage::HeaderCutShort { missing: 8, .. }));
    assert_says(open(&file[..file.len() - 37]), &["file.safetensors", "37 bytes are missing"]);
}

#[test]
fn impostors_are_recognised() {
    let pointer = b"version https://git-lfs.github.com/spec/v1\r\noid sha256:00\r\nsize 1234\r\n";
    assert!(matches!(damage(pointer), Damage::LfsPointer { size: Some(1234), .. }));
    assert_eq!(damage(b"\xef\xbb\xbf\n<!DOCTYPE html><title>403</title>"), Damage::HtmlPage);
    assert_says(open(b"GGUF\x01\0\0\0\0\0"), &["is a GGUF file"]);
    assert_says(open(br#"{"error":"Unauthorized"}"#), &["a server's error message"]);
    assert_says(open(b"just some text"), &["not a valid safetensors file"]);
}

#[test]
fn bad_headers_are_refused() {
    let entry = |offsets| format!(r#""w":{{"dtype":"F32","shape":[1],"data_offsets":{offsets}}}"#);
    let file = |entries: &str| with_header(&format!("{{{entries}}}"), &[0; 4]);
    assert_says(open(&file(&entry("[4,0]"))), &["ends before it starts"]);
    assert_says(open(&file(&[entry("[0,4]"), entry("[0,4]")].join(","))), &["listed twice"]);
    assert_says(open(&file(&entry("[0,18446744073709551615]"))), &["18446744073709551611 bytes"]);
    assert_says(open(b"\xff\xff\xff\xff\xff\xff\xff\xff{}"), &["100000000 bytes of header"]);

    let many: Vec<_> = (0..=100_000).map(|i| format!(r#""{i}{}"#, &entry("[0,4]")[1..])).collect();
    assert_says(open(&file(&many.join(","))), &["more than 100000 tensors"]);
    assert_says(open(&scalar(&"w".repeat(513), 0.0)), &["512 bytes in a tensor's name"]);
    let with_axes = |count| open(&safetensors(&[("w", "U8", &vec![1; count], &[0])]));
    assert_eq!(with_axes(16).unwrap().shape("w").unwrap().len(), 16);
    assert_says(with_axes(17), &["more than 16 axes"]);
    assert_says(with_axes(5000), &["4096 bytes of header for one tensor"]);
}

#[test]
fn the_fingerprint_follows_the_content() {
    let fingerprint = |value| open(&scalar("w", value)).unwrap().fingerprint();
    assert_ne!(fingerprint(1.0), fingerprint(1.5));
    // Pictures carry it, so it must stay as it is.
    assert_eq!(open(&with_header("{}", &[7; 10_000])).unwrap().fingerprint(), "9b695e9f68");
}

#[cfg(target_os = "linux")]
#[test]
fn releasing_frees_resident_memory_and_keeps_the_values() {
    let file = safetensors(&[("w", "F16", &[1 << 22], &[0x3c; 1 << 23])]);
    let folder = folder(&[("resident.safetensors", &file)]);
    let tensors = Tensors::open(folder.path().join("resident.safetensors")).unwrap();
    let resident_kib = || -> usize {
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let mut lines = maps.lines().skip_while(|line| !line.ends_with("resident.safetensors"));
        let line = lines.find(|line| line.starts_with("Rss:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    let before = values(&tensors, "w");
    assert!(resident_kib() >= 8192);
    tensors.release("w");
    assert!(resident_kib() < 64, "{} KiB are still resident", resident_kib());
    assert!(values(&tensors, "w") == before);
}

proptest! {
    #![proptest_config(crate::files::seeded())]

    #[test]
    fn a_changed_file_is_refused_or_stays_consistent(
        changes in prop::collection::vec((any::<prop::sample::Index>(), b','..=b'9'), 1..3),
    ) {
        let mut file = safetensors(&[("w", "F32", &[10, 12], &[0; 480])]);
        let header_end = file.len() - 480;
        for (place, byte) in changes {
            file[place.index(header_end)] = byte;
        }
        if let Ok(tensors) = open(&file) && let Ok(parameter) = tensors.parameter("w") {
            prop_assert_eq!(parameter.bytes().len(), 4 * parameter.shape().iter().product::<usize>());
        }
    }
}

#[test]
fn a_first_frame_meets_the_last_frame_of_each_kernel() {
    let counted = crate::files::bytes_of(&Vec::from_iter((0..12u8).map(f32::from)));
    let file = safetensors(&[
        ("conv.weight", "F32", &[2, 1, 3, 1, 2], &counted),
        ("flat.weight", "F32", &[2, 3, 1, 2], &counted),
        ("short.weight", "F32", &[2, 2, 3, 1, 2], &counted),
        ("empty.weight", "F32", &[2, 2, 0, 1, 2], &[]),
        ("up.time_conv.weight", "F32", &[2, 2, 3, 1, 1], &counted),
    ]);
    let tensors = open(&file).unwrap().for_first_frame();
    assert_eq!(tensors.shape("conv.weight"), Some(&[2, 1, 1, 2][..]));
    assert_eq!(values(&tensors, "conv.weight"), [4.0, 5.0, 10.0, 11.0]);
    assert_eq!(tensors.copied_bytes(), 4 * (4 + 8));
    assert_eq!(values(&tensors, "flat.weight").len(), 12);
    assert!(tensors.parameter("short.weight").is_err());
    assert_eq!(tensors.shape("up.time_conv.weight"), None);
}
