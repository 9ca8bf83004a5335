//! Finds a picture's settings without decoding its pixels: in a PNG's text chunks, or in the EXIF
//! comment of any picture.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use inkwash_weights::excerpt;
use png::{DecodingError, Info};

use super::line;
use crate::PictureHeader;
use crate::image::{comment, header};

/// The web UI's chunk, and then ComfyUI's.
const KEYWORDS: [&str; 2] = ["parameters", "prompt"];
const REMEDY: &str = "settings are read from the original file only";
/// In bytes, after decompression. Ours stay below it whatever the prompts are.
pub(crate) const LONGEST_TEXT: usize = 2 << 20;
/// What the decoder may hold of all other chunks together.
const MOST_METADATA: usize = 64 << 20;

/// The chunk's text, and whether the chunk is of a kind that holds Latin-1.
pub(super) type Text = (String, bool);

/// An error is the cause and the remedy.
pub(super) fn read_file(path: &Path) -> Result<Option<Text>, String> {
    let unreadable = |error| format!("{error}; check the path");
    // Checked first, because opening a named pipe would wait for a writer.
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err("it is not a file; name a picture".into());
    }
    read(BufReader::new(File::open(path).map_err(unreadable)?))
}

pub(super) fn read(mut file: impl BufRead + Seek) -> Result<Option<Text>, String> {
    let unreadable = |error| format!("{error}; check the path");
    let start = file.fill_buf().map_err(unreadable)?;
    if [b"II", b"MM", b"BM"].iter().any(|mark| start.starts_with(*mark)) {
        // No program keeps settings in a TIFF or a BMP.
        return Ok(None);
    }
    if !(start.starts_with(b"\xff\xd8") || start.starts_with(b"RIFF")) {
        return read_png(file);
    }
    let mut bytes = Vec::new();
    Read::take(file, header::MOST_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    of_comment(PictureHeader::of_file(&bytes)?.comment)
}

fn of_comment(comment: Option<String>) -> Result<Option<Text>, String> {
    // Cameras and phones write comments too.
    let has_settings = |text: &String| {
        let last = text.trim_end().lines().last();
        last.and_then(line::parse).is_some()
            || ["Steps: ", "\"steps\""].iter().any(|key| text.contains(key))
    };
    match comment.filter(has_settings) {
        Some(text) if text.len() > LONGEST_TEXT => Err(too_long()),
        text => Ok(text.map(|text| (text, false))),
    }
}

fn read_png(file: impl BufRead + Seek) -> Result<Option<Text>, String> {
    let mut decoder = png::Decoder::new_with_limits(file, png::Limits { bytes: MOST_METADATA });
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(undecodable)?;
    let [parameters, prompt] = KEYWORDS;
    if let Some(text) = text_in(reader.info(), parameters)? {
        return Ok(Some(text));
    }
    // Other programs keep a plain prompt under ComfyUI's keyword.
    let graph = |info: &Info<'_>| {
        let text = text_in(info, prompt)?;
        Ok::<_, String>(text.filter(|(text, _)| text.contains("\"class_type\"")))
    };
    // Editors put text after the pixels.
    let finished = reader.finish().map_err(undecodable);
    let info = reader.info();
    match text_in(info, parameters)?.map_or_else(|| graph(info), |text| Ok(Some(text)))? {
        Some(text) => Ok(Some(text)),
        None => finished.and_then(|()| of_comment(info.exif_metadata.as_deref().and_then(comment))),
    }
}

fn undecodable(error: DecodingError) -> String {
    let cause = match error {
        DecodingError::LimitsExceeded => {
            format!("its metadata is over the limit of {} MiB", MOST_METADATA >> 20)
        }
        _ => {
            format!("it is not a whole PNG ({})", excerpt(error.to_string().trim_end_matches('.')))
        }
    };
    format!("{cause}; {REMEDY}")
}

fn text_in(info: &Info<'_>, keyword: &str) -> Result<Option<Text>, String> {
    let utf8 = info.utf8_text.iter().find(|chunk| chunk.keyword == keyword).cloned();
    let packed = info.compressed_latin1_text.iter().find(|chunk| chunk.keyword == keyword).cloned();
    let plain = info.uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == keyword);
    let is_latin1 = utf8.is_none();
    let text = match (utf8, packed, plain) {
        (Some(mut c), ..) => c.decompress_text_with_limit(LONGEST_TEXT).and_then(|()| c.get_text()),
        (_, Some(mut c), _) => {
            c.decompress_text_with_limit(LONGEST_TEXT).and_then(|()| c.get_text())
        }
        (.., Some(chunk)) => Ok(chunk.text.clone()),
        _ => return Ok(None),
    };
    let text = text.ok().filter(|text| text.len() <= LONGEST_TEXT).ok_or_else(too_long)?;
    Ok(Some((text, is_latin1)))
}

fn too_long() -> String {
    format!("its settings are damaged, or over the limit of {} MiB; {REMEDY}", LONGEST_TEXT >> 20)
}
