//! AUTOMATIC1111's prompt syntax: weights in brackets, and `BREAK`. Only CLIP reads it.

use std::collections::BTreeSet;

use inkwash_weights::excerpt;
use unicode_normalization::char::is_combining_mark;

use super::tags::starts_as_lora;

/// In bytes. The tokenizer's work on one word grows with the square of its length.
const LONGEST_WORD: usize = 1024;
/// The most brackets that may be open at once. So many round ones weigh 13,781.
const DEEPEST: usize = 100;
const EMPHASIS: f64 = 1.1;
const BREAK: &str = "BREAK";
/// A backslash before anything else is dropped.
const ESCAPED: [char; 5] = ['(', ')', '[', ']', '\\'];

/// A prompt with its syntax read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Prompt {
    pub pieces: Vec<Piece>,
    /// Syntax of other programs that is plain text to us.
    pub foreign_syntax: BTreeSet<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    /// Text with its weight. Neighbours differ in weight.
    Text(String, f32),
    Break,
}

impl Prompt {
    /// `text` has had its LoRA tags removed. An error is the cause and the remedy.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut reader = Reader::default();
        let mut rest = text;
        while !rest.is_empty() {
            rest = reader.read(rest)?;
        }
        let prompt = reader.finish()?;
        for piece in &prompt.pieces {
            if let Piece::Text(text, _) = piece {
                refuse_long_words(text)?;
            }
        }
        Ok(prompt)
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Text(_, weight) if *weight != 1.0))
    }
}

/// A prompt that means today what `text` did to the first release, which kept a lone backslash. A
/// LoRA's tag stays as it is.
pub(crate) fn keeping_backslashes(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(['\\', '<']) {
        let after = &rest[at + 1..];
        let (length, addition) = match rest.as_bytes()[at] {
            b'<' => (after.find(['<', '>']).filter(|_| starts_as_lora(after)).unwrap_or(0), ""),
            _ if after.starts_with(ESCAPED) => (1, ""),
            _ => (0, "\\"),
        };
        kept.extend([&rest[..=at + length], addition]);
        rest = &after[length..];
    }
    kept + rest
}

/// To the tokenizer, a word is a run of letters or a run of symbols.
fn refuse_long_words(text: &str) -> Result<(), String> {
    let (mut start, mut former) = (0, None);
    for (at, c) in text.char_indices() {
        let is_in_word = !c.is_whitespace() && !c.is_numeric();
        let is_letter = is_in_word.then(|| c.is_alphabetic() && !is_combining_mark(c));
        if !is_in_word || is_letter != former {
            (start, former) = (at, is_letter);
        }
        if at + c.len_utf8() - start > LONGEST_WORD {
            let word = excerpt(&text[start..at]);
            return Err(format!(
                "the word {word} is over the limit of {LONGEST_WORD} bytes; add spaces"
            ));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Reader {
    /// Text with its weight so far. `None` is a `BREAK`.
    runs: Vec<(Option<String>, f64)>,
    /// The first run inside each open bracket.
    round: Vec<usize>,
    square: Vec<usize>,
    foreign_syntax: BTreeSet<&'static str>,
}

impl Reader {
    /// Takes one bracket, escape or run of text from the front.
    fn read<'a>(&mut self, text: &'a str) -> Result<&'a str, String> {
        let after = text.get(1..).unwrap_or_default();
        match text.as_bytes()[0] {
            b'\\' if after.starts_with(ESCAPED) => {
                self.add_text(&after[..1]);
                return Ok(&after[1..]);
            }
            b'\\' => {}
            b'(' | b'[' if self.round.len() + self.square.len() == DEEPEST => {
                return Err(format!(
                    "more than {DEEPEST} brackets are open at once; write (text:weight) instead"
                ));
            }
            b'(' => self.round.push(self.runs.len()),
            b'[' => self.square.push(self.runs.len()),
            b')' if !self.round.is_empty() => self.close_round(EMPHASIS),
            b']' if !self.square.is_empty() => self.close_square(),
            b':' if !self.round.is_empty() && number_before(after, ')').is_some() => {
                let (number, rest) = number_before(after, ')').unwrap_or_default();
                let malformed =
                    |_| format!("{} is no weight; write one such as (text:1.2)", excerpt(number));
                self.close_round(number.parse().map_err(malformed)?);
                return Ok(rest);
            }
            b')' | b']' | b':' => {
                if text.starts_with(':') && self.in_square() && number_before(after, ']').is_some()
                {
                    self.foreign_syntax.insert("[from:to:when]");
                }
                self.add_text(&text[..1]);
            }
            _ => {
                let end = text.find(['\\', '(', ')', '[', ']', ':']).unwrap_or(text.len());
                self.add_words(&text[..end]);
                return Ok(&text[end..]);
            }
        }
        Ok(after)
    }

    fn in_square(&self) -> bool {
        !self.square.is_empty()
    }

    fn add_text(&mut self, text: &str) {
        self.runs.extend((!text.is_empty()).then(|| (Some(text.into()), 1.0)));
    }

    fn add_words(&mut self, text: &str) {
        if self.in_square() && text.contains('|') {
            self.foreign_syntax.insert("[this|that]");
        }
        if words(text, "AND").next().is_some() {
            self.foreign_syntax.insert("AND");
        }
        let mut start = 0;
        for at in words(text, BREAK) {
            self.add_text(text[start..at].trim_end());
            self.runs.push((None, 1.0));
            start = text.len() - text[at + BREAK.len()..].trim_start().len();
        }
        self.add_text(&text[start..]);
    }

    fn close_round(&mut self, factor: f64) {
        let first = self.round.pop();
        self.scale_from(first, factor);
    }

    fn close_square(&mut self) {
        let first = self.square.pop();
        self.scale_from(first, EMPHASIS.recip());
    }

    fn scale_from(&mut self, first: Option<usize>, factor: f64) {
        let first = first.unwrap_or(self.runs.len());
        self.runs[first..].iter_mut().for_each(|(_, weight)| *weight *= factor);
    }

    fn finish(mut self) -> Result<Prompt, String> {
        (0..self.round.len()).for_each(|_| self.close_round(EMPHASIS));
        (0..self.square.len()).for_each(|_| self.close_square());
        let mut pieces = Vec::new();
        for (text, weight) in self.runs {
            match (text, weight as f32, pieces.last_mut()) {
                (None, ..) => pieces.push(Piece::Break),
                (Some(text), weight, _) if !weight.is_finite() => {
                    let text = excerpt(&text);
                    return Err(format!("the weight of `{text}` is too large; try 0.5 to 1.5"));
                }
                (Some(text), weight, Some(Piece::Text(last, same))) if *same == weight => {
                    *last += &text;
                }
                (Some(text), weight, _) => pieces.push(Piece::Text(text, weight)),
            }
        }
        Ok(Prompt { pieces, foreign_syntax: self.foreign_syntax })
    }
}

/// What looks like a number, if `closer` follows it; and the text after that.
fn number_before(text: &str, closer: char) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let rest = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = &text[..text.len() - rest.len()];
    let rest = rest.trim_start().strip_prefix(closer)?;
    number.contains(|c: char| c.is_ascii_digit()).then_some((number, rest))
}

/// Where `word` stands by itself.
fn words<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(word).map(|(at, _)| at).filter(move |&at| {
        !text[..at].ends_with(in_word) && !text[at + word.len()..].starts_with(in_word)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::request::tags::{LONGEST_PROMPT, MOST_TAGS, take_tags};

    fn parse(prompt: &str) -> Result<Prompt, String> {
        Prompt::parse(&take_tags(prompt)?.0)
    }

    /// Each piece as `text=weight`, to four places.
    fn shown(prompt: &str) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text, weight) => format!("{text}={}", (weight * 1e4).round() / 1e4),
            Piece::Break => BREAK.into(),
        };
        parse(prompt).unwrap().pieces.iter().map(piece).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn brackets_weigh_their_text() {
        for (prompt, expected) in [
            ("", ""),
            ("a (red) [old] fox", "a =1|red=1.1| =1|old=0.9091| fox=1"),
            ("((a) b:1.5) ([c])", "a=1.65| b=1.5| c=1"),
            ("(a: -.5 )(b:+2.)(c:0)", "a=-0.5|b=2|c=0"),
            ("(a)(b)", "ab=1.1"),
            ("a (b [c", "a =1|b =1.1|c=1"),
            ("(a[b)c]", "a=1.1|b=1|c=0.9091"),
            (r"\(a\) \[b\] \\(c) \m/", r"(a) [b] \=1|c=1.1| m/=1"),
            (r"(ink\:wash:1.2)\", "ink:wash=1.2"),
            ("a) b] 1:2) :", "a) b] 1:2) :=1"),
            ("(a:b) (16:9:1.2) (so:...)", "a:b=1.1| =1|16:9=1.2| =1|so:...=1.1"),
            ("[a:1.5] 東京(é)", "a:1.5=0.9091| 東京=1|é=1.1"),
            ("(a BREAK b) BREAK BREAK c", "a=1.1|BREAK|b=1.1|BREAK|BREAK|c=1"),
            ("BREAKFAST break _BREAK", "BREAKFAST break _BREAK=1"),
        ] {
            assert_eq!(shown(prompt), expected, "{prompt}");
        }
    }

    #[test]
    fn an_early_prompt_keeps_its_backslashes() {
        let kept = keeping_backslashes(r"\m/ \(a\\ <lora:b\c:1> <d\é> \");
        assert_eq!(kept, r"\\m/ \(a\\ <lora:b\c:1> <d\\é> \\");
    }

    #[test]
    fn lora_tags_leave_the_text() {
        let prompt = "a <lora:ink (v2):0.8>(fox<LyCo:b>) <lora: c :-1><3 <cat-toy> <a:b>";
        assert_eq!(shown(prompt), "a =1|fox=1.1| <3 <cat-toy> <a:b>=1");
        let tags = Vec::from_iter(take_tags(prompt).unwrap().1.iter().map(ToString::to_string));
        assert_eq!(tags, ["<lora:ink (v2):0.8>", "<lora:b:1>", "<lora:c:-1>"]);
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_or_noted() {
        assert!(shown(&format!("{}a", "(".repeat(DEEPEST))).starts_with("a=13780.61"));
        for (prompt, cause) in [
            ("[(".repeat(DEEPEST).as_str(), "more than 100 brackets"),
            ("(a:1.2.3)", "1.2.3 is no weight"),
            (&format!("(a:{})", "9".repeat(40)), "too large"),
            ("<lora:a:much>", "one number"),
            ("<lora:a:nan>", "one number"),
            ("<lora::1>", "one number"),
            ("<hypernet:\x1b[2J:1>", r"not implemented; remove <hypernet:\u{1b}[2J"),
            ("<lora:a\x1b[2J>", "control code"),
            (&"a ".repeat(LONGEST_PROMPT), "the limit is 65536"),
            (&"<lora:a>".repeat(MOST_TAGS + 1), "more than 100 LoRAs"),
            (&"é".repeat(513), "over the limit of 1024"),
            (&"(a)".repeat(1025), "over the limit of 1024"),
            (&"!\u{345}".repeat(400), "over the limit of 1024"),
        ] {
            assert!(parse(prompt).unwrap_err().contains(cause), "{prompt}");
        }
        for (prompt, forms) in [
            ("[a:b:0.5]", &["[from:to:when]"][..]),
            ("[a|b AND c] [d::7]", &["AND", "[from:to:when]", "[this|that]"]),
            ("a|b [c:d] BAND", &[]),
        ] {
            assert_eq!(Vec::from_iter(parse(prompt).unwrap().foreign_syntax), forms);
        }
    }

    #[test]
    fn long_prompts_without_spaces_are_within_the_limits() {
        for piece in
            ["red_fox,", "雪の中の赤い狐、", "1234", " ", &format!("{} ", "a".repeat(1024))]
        {
            let prompt = piece.repeat(LONGEST_PROMPT / piece.len());
            assert_eq!(parse(&prompt).unwrap().pieces, [Piece::Text(prompt, 1.0)]);
        }
    }

    /// A well-formed prompt, and the weight of each `x` in it.
    fn nested() -> impl Strategy<Value = (String, Vec<f64>)> {
        Just(("x".to_owned(), vec![1.0])).prop_recursive(6, 40, 4, |inner| {
            let brackets = prop_oneof![
                Just(("(", ")".to_owned(), 1.1)),
                Just(("[", "]".to_owned(), 1.0 / 1.1)),
                (-20..20).prop_map(|n| f64::from(n) / 8.0).prop_map(|w| ("(", format!(":{w})"), w)),
            ];
            (prop::collection::vec(inner, 1..4), brackets).prop_map(|(parts, (open, close, by))| {
                let (texts, weights): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
                let weights = weights.concat().iter().map(|weight| weight * by).collect();
                (format!("{open}{}{close}", texts.concat()), weights)
            })
        })
    }

    fn symbols() -> impl Strategy<Value = String> {
        let symbol = prop::sample::select(r"()[]\:<>|.-1 xé".chars().collect::<Vec<_>>());
        prop::collection::vec(symbol, 1..30).prop_map(String::from_iter)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_weight_is_the_product_of_its_brackets((prompt, expected) in nested()) {
            let weights = parse(&prompt).unwrap().pieces.into_iter().flat_map(|piece| {
                let Piece::Text(text, weight) = piece else { panic!("{prompt} has no BREAK") };
                vec![weight; text.len()]
            });
            let expected: Vec<f32> = expected.iter().map(|&weight| weight as f32).collect();
            prop_assert_eq!(weights.collect::<Vec<_>>(), expected);
        }

        #[test]
        fn escaped_text_stays_as_it_is(text in symbols()) {
            let escape = |c| if r"()[]\".contains(c) { format!("\\{c}") } else { format!("{c}") };
            let escaped: String = text.chars().map(escape).collect();
            prop_assert_eq!(parse(&escaped).unwrap().pieces, [Piece::Text(text, 1.0)]);
        }

        #[test]
        fn a_refusal_has_no_control_codes(
            prompt in r"(<lora:|<hypernet:|[>:()\[\]1a\x1b\x9b\n]|:9{40}\)|BREAK){0,12}",
        ) {
            let refusal = parse(&prompt).err().unwrap_or_default();
            prop_assert!(!refusal.contains(char::is_control), "{refusal:?}");
        }

        #[test]
        fn no_letter_is_lost(text in symbols()) {
            let letters = |text: &str| text.matches(['x', 'é']).collect::<String>();
            if parse(&text).is_ok() {
                prop_assert_eq!(letters(&shown(&text)), letters(&text));
            }
        }
    }
}
