//! Textual inversion: a word that stands for trained vectors.

use std::path::Path;

use crate::{Error, Kind, Model, Result, Tensors, embedding_keys, stable_diffusion};

/// A textual-inversion file.
#[derive(Debug, Clone)]
pub struct Embedding {
    word: String,
    tensors: Tensors,
    /// For each text encoder, its tensor's name and width.
    per_encoder: Vec<(String, usize)>,
}

impl Embedding {
    /// Opens a safetensors or PyTorch file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let tensors = Model::open_adapter(path, Kind::Embedding)?;
        let word = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { word, per_encoder: embedding_keys::find(&tensors).unwrap_or_default(), tensors })
    }

    /// `None` if `tensors` are no embedding's.
    pub(crate) fn of(word: &str, tensors: Tensors) -> Option<Self> {
        Some(Self { word: word.into(), per_encoder: embedding_keys::find(&tensors)?, tensors })
    }

    /// What it reads its vectors from.
    pub fn tensors(&self) -> &Tensors {
        &self.tensors
    }

    /// See [`Tensors::detached`].
    pub fn detached(&self) -> Result<Self> {
        Ok(Self { tensors: self.tensors.detached()?, ..self.clone() })
    }

    /// The file.
    pub fn path(&self) -> &Path {
        self.tensors.path()
    }

    /// The trigger word: the file's stem, or its name inside a LoRA.
    pub fn word(&self) -> &str {
        &self.word
    }

    /// See [`Tensors::fingerprint`].
    pub fn fingerprint(&self) -> String {
        self.tensors.fingerprint()
    }

    /// The concatenated vectors for each of a model's text encoders, given their widths.
    /// Every encoder gets the same number of vectors, and at least one.
    pub fn vectors(&self, widths: &[usize]) -> Result<Vec<Vec<f32>>> {
        let refuse = |problem| Error::Adapter { path: self.path().into(), problem };
        let own: Vec<usize> = self.per_encoder.iter().map(|(_, width)| *width).collect();
        if own != widths {
            let (own, model) = (described(&own), described(widths));
            return Err(refuse(format!(
                "is an embedding for {own}, but the model is {model}; use one for that family"
            )));
        }
        let read = |(name, _): &(String, usize)| Ok(self.tensors.read(name)?.to_f32());
        let vectors = self.per_encoder.iter().map(read).collect::<Result<Vec<_>>>()?;
        self.tensors.check_intact()?;
        let count = |index: usize| vectors[index].len() / own[index];
        if (1..own.len()).any(|index| count(index) != count(0)) {
            let counts =
                format!("{} vectors for one encoder and {} for the other", count(0), count(1));
            return Err(refuse(format!("has {counts}; download it again")));
        }
        if vectors.iter().flatten().any(|value| !value.is_finite()) {
            return Err(refuse("has values that are not numbers; train it again".into()));
        }
        Ok(vectors)
    }
}

fn described(widths: &[usize]) -> String {
    let name = stable_diffusion::embedding_family(widths).unwrap_or("another family");
    match Vec::from_iter(widths.iter().map(usize::to_string)).join(" + ") {
        none if none.is_empty() => "one with no text encoder".into(),
        widths => format!("{name} ({widths} wide)"),
    }
}
