//! Splits a prompt of any length into the windows that CLIP reads.

use super::tokenizer::{Tokenizer, normalised};
use super::words::{CAPACITY, LearnedWord, first_word};
use crate::request::syntax::{Piece, Prompt};

/// A full chunk is cut after a comma that is at most this far from its end.
const COMMA_REACH: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token {
    Id(u16),
    /// One vector of a learned word, by the index of each.
    Learned {
        word: usize,
        vector: usize,
    },
}

/// Up to 75 tokens, each with its weight.
pub(super) type Chunk = Vec<(Token, f32)>;

/// The prompt's tokens, in one or more chunks.
pub(super) fn split(tokenizer: &Tokenizer, words: &[LearnedWord], prompt: &Prompt) -> Vec<Chunk> {
    let comma = Token::Id(tokenizer.encode(",")[0]);
    let mut chunks = Chunks { comma, closed: Vec::new(), open: Vec::new() };
    for piece in &prompt.pieces {
        let Piece::Text(text, weight) = piece else {
            chunks.close_at(chunks.open.len());
            continue;
        };
        let text = normalised(text);
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let found = first_word(words, rest);
            let (plain, after) = rest.split_at(found.map_or(rest.len(), |(at, _)| at));
            tokenizer
                .encode(plain)
                .into_iter()
                .for_each(|id| chunks.add(&[Token::Id(id)], *weight));
            let Some((_, word)) = found else { break };
            let vectors = (0..words[word].len()).map(|vector| Token::Learned { word, vector });
            chunks.add(&vectors.collect::<Vec<_>>(), *weight);
            rest = &after[words[word].spelling().len()..];
        }
    }
    if chunks.closed.is_empty() || !chunks.open.is_empty() {
        chunks.closed.push(chunks.open);
    }
    chunks.closed
}

struct Chunks {
    comma: Token,
    closed: Vec<Chunk>,
    open: Chunk,
}

impl Chunks {
    /// Adds tokens that must stay in one chunk.
    fn add(&mut self, tokens: &[Token], weight: f32) {
        if self.open.len() == CAPACITY && tokens != [self.comma] {
            let last_comma = self.open.iter().rposition(|(token, _)| *token == self.comma);
            if let Some(at) = last_comma.filter(|at| CAPACITY - at <= COMMA_REACH) {
                self.close_at(at + 1);
            }
        }
        if self.open.len() + tokens.len() > CAPACITY {
            self.close_at(self.open.len());
        }
        self.open.extend(tokens.iter().map(|&token| (token, weight)));
    }

    /// What follows `at` moves on to the next chunk.
    fn close_at(&mut self, at: usize) {
        let moved = self.open.split_off(at);
        self.closed.push(std::mem::replace(&mut self.open, moved));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;

    use super::*;

    static TOKENIZER: LazyLock<Tokenizer> = LazyLock::new(Tokenizer::standard);

    /// `inkblot` is three vectors, `inkblot-xl` is 70 and `<toy>` is one.
    fn chunks(prompt: &str) -> Vec<Chunk> {
        let word = |(name, len)| LearnedWord::new(name, len, vec![vec![0.0; len]]).unwrap();
        let words = [("Inkblot", 3), ("inkblot-xl", 70), ("<toy>", 1)].map(word);
        split(&TOKENIZER, &words, &Prompt::parse(prompt).unwrap())
    }

    #[test]
    fn chunks_close_when_full_at_a_late_comma_and_at_break() {
        let words = |count| "fox ".repeat(count);
        let cases = [
            (String::new(), vec![0]),
            (words(75), vec![75]),
            (words(76), vec![75, 1]),
            (words(200), vec![75, 75, 50]),
            (words(55) + ", " + &words(19), vec![75]),
            (words(55) + ", " + &words(20), vec![56, 20]),
            (words(54) + ", " + &words(21), vec![75, 1]),
            (words(74) + ", fox", vec![75, 1]),
            (words(60) + ", " + &words(14) + ",", vec![75, 1]),
            ("a fox BREAK snow".into(), vec![2, 1]),
            ("a fox BREAK".into(), vec![2]),
            ("BREAK a BREAK BREAK b".into(), vec![0, 1, 0, 1]),
            (words(72) + "inkblot", vec![75]),
            (words(73) + "inkblot", vec![73, 3]),
            (words(60) + ", " + &words(14) + "inkblot", vec![61, 17]),
            (words(60) + ", " + &words(14) + "inkblot-xl", vec![61, 14, 70]),
        ];
        for (prompt, lengths) in cases {
            assert_eq!(
                chunks(&prompt).iter().map(Vec::len).collect::<Vec<_>>(),
                lengths,
                "{prompt}"
            );
        }
    }

    #[test]
    fn learned_words_are_whole_words_in_any_case() {
        let id = |text| (Token::Id(TOKENIZER.encode(text)[0]), 1.0);
        let learned = |word, vector, weight| (Token::Learned { word, vector }, weight);
        let [first, second, third] = [0, 1, 2].map(|vector| learned(0, vector, 2.0));
        let expected = [id("a"), first, second, third, id(","), learned(2, 0, 1.0), id("s")];
        assert_eq!(chunks("a (INKBLOT:2),<toy>s"), [expected]);
        let plain = chunks("inkblots pinkblot").concat();
        assert!(plain.iter().all(|(token, _)| matches!(token, Token::Id(_))));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nothing_is_lost_and_no_learned_word_is_cut(
            parts in prop::collection::vec(prop_oneof![
                80 => prop::sample::select(&["fox", "(snowdrifts:2)", "東京", "inkblot"][..]),
                8 => Just(","),
                1 => prop::sample::select(&["BREAK", "inkblot-xl"][..]),
            ], 0..120),
        ) {
            let whole = chunks(&parts.join(" "));
            let apart: Chunk = parts.iter().flat_map(|part| chunks(part).concat()).collect();
            prop_assert_eq!(whole.concat(), apart);
            for chunk in whole {
                prop_assert!(chunk.len() <= CAPACITY);
                let is_cut = matches!(chunk.first(), Some((Token::Learned { vector: 1.., .. }, _)));
                prop_assert!(!is_cut);
            }
        }
    }
}
