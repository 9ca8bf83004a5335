/// What a file or a folder is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A whole model, or a diffusion transformer by itself.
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
    /// A text encoder.
    TextEncoder,
    /// A tokenizer.
    Tokenizer,
    /// An ESRGAN or Real-ESRGAN upscaler.
    Upscaler,
}

impl Kind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Checkpoint => "a checkpoint",
            Self::Vae => "a VAE",
            Self::ControlNet => "a ControlNet",
            Self::Lora => "a LoRA",
            Self::Embedding => "an embedding",
            Self::TextEncoder => "a text encoder",
            Self::Tokenizer => "a tokenizer",
            Self::Upscaler => "an upscaler",
            Self::Other => "something else",
        }
    }

    /// Whether a folder of this kind can be given for a `part` that it holds.
    pub(crate) fn can_hold(self, part: Self) -> bool {
        matches!(
            (self, part),
            (Self::Checkpoint, Self::Vae | Self::TextEncoder | Self::Tokenizer)
                | (Self::TextEncoder, Self::Tokenizer)
        )
    }

    /// What to do with a file of this kind that was given as another.
    pub(crate) fn remedy(self) -> String {
        match self {
            Self::Other => "use another file".into(),
            _ => format!("use it as {}", self.noun()),
        }
    }
}
