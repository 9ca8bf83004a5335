/// What a file or a folder is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A whole model.
    Checkpoint,
    /// A VAE or TAESD.
    Vae,
    /// A ControlNet.
    ControlNet,
    /// A LoRA or one of its relatives.
    Lora,
    /// A textual inversion.
    Embedding,
    /// Nothing that can be used.
    Other,
}

impl Kind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Checkpoint => "a checkpoint",
            Self::Vae => "a VAE",
            Self::ControlNet => "a ControlNet",
            Self::Lora => "a LoRA",
            Self::Embedding => "an embedding",
            Self::Other => "something else",
        }
    }

    /// What to do with a file of this kind that was given as another.
    pub(crate) fn remedy(self) -> String {
        match self {
            Self::Other => "use another file".into(),
            _ => format!("use it as {}", self.noun()),
        }
    }
}
