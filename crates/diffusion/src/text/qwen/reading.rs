//! How a family reads its language model, as plain data.

#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    /// The part that has the tokenizer's files.
    pub tokenizer: &'static str,
    /// The chat, with `{}` for the prompt.
    pub template: &'static str,
    /// What stands in for an empty prompt.
    pub empty_prompt: &'static str,
    pub dropped: Dropped,
    /// Indices into transformers' `hidden_states`: 0 is the embeddings, and -1 the last layer's
    /// output. The encoding has them side by side.
    pub layers: &'a [isize],
    /// Whether the last layer's output goes through the final norm, as it does in transformers.
    pub final_norm: bool,
    pub padding: Padding,
    /// Of an encoding, with the chat's markers and without the reference pictures.
    pub most_tokens: usize,
    /// Whether the reference pictures come before the prompt.
    pub sees_references: bool,
}

/// The start of the chat, which the model reads and the encoding leaves out.
#[derive(Clone, Copy)]
pub(crate) enum Dropped {
    Tokens(usize),
    SystemTurn,
}

/// Padding that the denoiser reads. It sees the prompt and no other padding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Padding {
    None,
    /// Up to the most tokens, at the positions that follow the prompt's.
    Full,
    /// Up to a multiple of this, all at position 1.
    Multiple(usize),
}

impl Reading<'_> {
    /// The prompt is the user's turn of a chat.
    pub(crate) const CHAT: Self = Self {
        tokenizer: "tokenizer",
        template: "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n",
        empty_prompt: "",
        dropped: Dropped::Tokens(0),
        layers: &[-1],
        final_norm: true,
        padding: Padding::None,
        most_tokens: 512,
        sees_references: false,
    };

    /// The chat of Qwen-Image, which Krea 2 took over.
    pub(crate) const DESCRIBING: Self = Self {
        template: "<|im_start|>system\nDescribe the image by detailing the color, shape, size, \
            texture, quantity, text, spatial relationships of the objects and background:<|im_end|>\n\
            <|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n",
        dropped: Dropped::Tokens(34),
        ..Self::CHAT
    };
}
