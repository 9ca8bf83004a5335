//! The flags of `generate` that bring further files of weights.

use std::path::{Path, PathBuf};

use clap::Args;
use inkwash_diffusion::Request;

use crate::parsers::set;

#[derive(Args)]
pub(crate) struct Adapters {
    /// A file or a folder; repeatable, in any order [default: the model's, else one in a --model-dir]
    #[arg(long, help_heading = "Adapters", value_name = "MODEL")]
    text_encoder: Vec<PathBuf>,
    /// A folder or a tokenizer.json [default: the model's, else its family's from the hub]
    #[arg(long, help_heading = "Adapters", value_name = "PATH")]
    tokenizer: Option<PathBuf>,
    /// Another VAE, or TAESD [default: the model's, else one in a --model-dir]
    #[arg(long, help_heading = "Adapters", value_name = "MODEL")]
    vae: Option<PathBuf>,
    /// A LoRA or one of its relatives; repeatable [default scale: 1]
    #[arg(long, help_heading = "Adapters", value_name = "PATH[:SCALE]")]
    lora: Vec<PathBuf>,
    /// A textual inversion, whose word is the file's stem; repeatable
    #[arg(long, help_heading = "Adapters", value_name = "PATH")]
    embedding: Vec<PathBuf>,
    /// Where weights are looked for by name, and the parts that a lone transformer lacks; repeatable
    #[arg(long, help_heading = "Adapters", value_name = "FOLDER")]
    pub model_dir: Vec<PathBuf>,
}

impl Adapters {
    pub(crate) fn add_to(&self, request: Request) -> Request {
        let request = set(request, self.vae.clone(), Request::vae);
        let request = set(request, self.tokenizer.clone(), Request::tokenizer);
        let request = self.text_encoder.iter().fold(request, Request::text_encoder);
        let loras = self.lora.iter().map(|given| path_and_scale(given));
        let request = loras.fold(request, |request, (path, scale)| request.lora(path, scale));
        self.embedding.iter().fold(request, Request::embedding)
    }
}

/// A path may have colons of its own, as `C:\ink.safetensors` does.
fn path_and_scale(given: &Path) -> (&Path, f32) {
    let bytes = given.as_os_str().as_encoded_bytes();
    let split = |colon: usize| {
        Some((path_of(&bytes[..colon])?, str::from_utf8(&bytes[colon + 1..]).ok()?.parse().ok()?))
    };
    let colon = bytes.iter().rposition(|&byte| byte == b':').filter(|_| !given.exists());
    colon.and_then(split).unwrap_or((given, 1.0))
}

#[cfg(unix)]
fn path_of(bytes: &[u8]) -> Option<&Path> {
    Some(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).as_ref())
}

#[cfg(not(unix))]
fn path_of(bytes: &[u8]) -> Option<&Path> {
    str::from_utf8(bytes).ok().map(Path::new)
}
