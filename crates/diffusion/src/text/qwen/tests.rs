use std::sync::Arc;

use inkwash_ops::CompileOptions;
use inkwash_synthetic::ZImage;
use tempfile::TempDir;

use super::*;

struct Narrow(TempDir);

impl Narrow {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        ZImage::narrow().write(folder.path()).unwrap();
        Self(folder)
    }

    /// How many tokens the network ran on, and each prompt's states, token by token.
    fn encode(&self, reading: Reading<'_>, texts: &[&str]) -> Result<(usize, Vec<Vec<Vec<f32>>>)> {
        let model = Model::from_path(self.0.path())?;
        let encoder = QwenEncoder::new(&model, reading)?;
        let texts = texts.iter().map(|&text| Text { setting: "prompt", text: Some(text) });
        let prompts = Prompts { texts: &Vec::from_iter(texts), ..Prompts::default() };
        let Tokenized { runs, lengths, finish, .. } = encoder.tokenize(prompts, &mut Vec::new())?;
        let (Run { graph, inputs }, cpu) = (&runs[0], inkwash_cpu::Cpu::new(None)?);
        let weights = Arc::new(model.tensors("text_encoder")?);
        let outputs = graph.run_once(&cpu, CompileOptions::default(), weights, &[&inputs[0]])?;
        let states = Vec::from_iter(finish(&[outputs])?.iter().map(|encoding| {
            Vec::from_iter(encoding.context.values().chunks(encoder.width()).map(Vec::from))
        }));
        assert_eq!(Vec::from_iter(states.iter().map(Vec::len)), lengths);
        Ok((inputs[0].shape()[1], states))
    }
}

fn assert_near(a: &[Vec<f32>], b: &[Vec<f32>]) {
    assert_eq!(a.len(), b.len());
    assert!(a.concat().iter().zip(b.concat()).all(|(a, b)| (a - b).abs() < 1e-4));
}

#[test]
fn prompts_together_give_what_they_give_alone_and_share_their_start() {
    let (model, texts) = (Narrow::new(), ["a red fox in the snow", "", "a red storm", ""]);
    for padding in [Padding::None, Padding::Full, Padding::Multiple(5)] {
        let reading = Reading { layers: &[1, -1], padding, most_tokens: 24, ..Reading::CHAT };
        let (tokens, together) = model.encode(reading, &texts).unwrap();
        let mut tokens_alone = 0;
        for (text, states) in texts.iter().zip(&together) {
            let (tokens, alone) = model.encode(reading, &[text]).unwrap();
            assert_near(states, &alone[0]);
            tokens_alone += tokens;
        }
        // `<|im_start|>`, `user` and the line break run once, and not four times.
        assert_eq!(tokens, tokens_alone - 3 * 3);
    }
}

#[test]
fn padding_follows_the_prompt_and_does_not_change_it() {
    let model = Narrow::new();
    let encode = |padding| {
        let reading = Reading { padding, most_tokens: 30, ..Reading::CHAT };
        let (tokens, mut states) = model.encode(reading, &["a fox"]).unwrap();
        (tokens, states.remove(0))
    };
    let (valid, plain) = encode(Padding::None);
    for (padding, tokens, length, is_uniform) in [
        (Padding::Full, 30, 30, false),
        (Padding::Multiple(20), valid + 1, 20, true),
        (Padding::Multiple(40), valid + 1, 30, true),
        (Padding::Multiple(valid), valid, valid, true),
    ] {
        let (found, states) = encode(padding);
        assert_eq!((found, states.len()), (tokens, length));
        assert_near(&states[..valid], &plain);
        assert_eq!(states[valid..].iter().all(|state| *state == states[valid]), is_uniform);
    }
}

#[test]
fn the_limit_counts_the_tokens_that_are_kept() {
    let model = Narrow::new();
    let (valid, whole) = model.encode(Reading::CHAT, &["a fox"]).unwrap();
    let within = |most_tokens| {
        let reading = Reading { dropped: Dropped::Tokens(3), most_tokens, ..Reading::CHAT };
        model.encode(reading, &["a fox"])
    };
    assert_near(&within(valid - 3).unwrap().1[0], &whole[0][3..]);
    let message = within(valid - 4).unwrap_err().to_string();
    assert!(message.contains(&format!("it makes {} tokens", valid - 3)), "{message}");
}

#[test]
fn a_model_that_lacks_a_layer_that_is_read_is_refused() {
    let model = Narrow::new();
    for layers in [&[27][..], &[1, -27], &[]] {
        let error = model.encode(Reading { layers, ..Reading::CHAT }, &["a fox"]).unwrap_err();
        assert!(error.to_string().contains("num_hidden_layers"), "{error}");
    }
}

#[test]
fn a_tokenizer_with_other_rules_is_refused() {
    let (model, padded) = (Narrow::new(), Reading { padding: Padding::Full, ..Reading::CHAT });
    for (key, value) in [("padding_side", "\"left\""), ("add_prefix_space", "true")] {
        let file = model.0.path().join("tokenizer/tokenizer_config.json");
        std::fs::write(file, format!("{{\"{key}\": {value}}}")).unwrap();
        assert!(model.encode(padded, &["a fox"]).unwrap_err().to_string().contains(key));
    }
}

#[test]
fn a_pictures_tokens_count_rows_and_columns_and_the_text_goes_on_after_them() {
    let (tokens, shown) =
        references::place(&[1, 7, 2, 7, 3], Some(7), &[Grid([2, 3]), Grid([2, 1])]);
    let first = [[1, 1, 1], [1, 1, 2], [1, 1, 3], [1, 2, 1], [1, 2, 2], [1, 2, 3]];
    let expected = [&[[0; 3]][..], &first, &[[4; 3], [5, 5, 5], [5, 6, 5], [7; 3]]].concat();
    assert_eq!(Vec::from_iter(tokens.iter().map(|token| token.position)), expected);
    assert_eq!(Vec::from_iter(shown.into_iter().map(Shown::span)), [1..7, 8..10]);
}
