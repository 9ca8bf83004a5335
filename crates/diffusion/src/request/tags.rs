//! `<lora:name:scale>` tags, which every family reads in a prompt.

use std::fmt;

use inkwash_weights::excerpt;

/// In bytes. Long prompts have some thousands.
pub(crate) const LONGEST_PROMPT: usize = 1 << 16;
/// Each is searched for, and mapped.
pub(super) const MOST_TAGS: usize = 100;
const LORA_KINDS: [&str; 2] = ["lora", "lyco"];

/// How strongly a LoRA changes the text encoders, and the denoiser.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scales {
    pub text: f32,
    pub denoiser: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tag {
    pub name: String,
    pub scales: Scales,
}

impl Scales {
    pub(crate) fn both(scale: f32) -> Self {
        Self { text: scale, denoiser: scale }
    }

    /// From what stands between a tag's colons, as the web UI reads it: the first number or `te=` is
    /// the text encoders' and is 1 by default, and the second or `unet=` is that one by default.
    pub(super) fn parse<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let (mut scales, mut places) = ([None; 2], 0..2);
        for argument in arguments {
            let (place, number) = match argument.split_once('=') {
                Some((key, number)) => {
                    let is_key = |known: &&str| key.trim().eq_ignore_ascii_case(known);
                    (["te", "unet"].iter().position(is_key)?, number)
                }
                None => (places.next()?, argument),
            };
            // Much of the world writes a decimal comma.
            scales[place] = Some(number.trim().replace(',', ".").parse().ok()?);
        }
        let text = scales[0].unwrap_or(1.0);
        Some(Self { text, denoiser: scales[1].unwrap_or(text) })
    }
}

impl fmt::Display for Scales {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { text, denoiser } = self;
        if text == denoiser { write!(f, "{text}") } else { write!(f, "{text}:{denoiser}") }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<lora:{}:{}>", self.name, self.scales)
    }
}

/// An error is the cause and the remedy.
pub(super) fn require_short(prompt: &str) -> Result<(), String> {
    match prompt.len() {
        ..=LONGEST_PROMPT => Ok(()),
        len => Err(format!("it has {len} bytes, and the limit is {LONGEST_PROMPT}; shorten it")),
    }
}

/// The prompt without its `<lora:…>` tags, whose names may hold brackets; and the tags. What is no
/// whole tag stays. An error is the cause and the remedy.
pub(crate) fn take_tags(prompt: &str) -> Result<(String, Vec<Tag>), String> {
    require_short(prompt)?;
    let mut parts = prompt.split('<');
    let (mut text, mut loras) = (parts.next().unwrap_or_default().to_owned(), Vec::new());
    for part in parts {
        let (kind, arguments) = part.split_once(':').unwrap_or_default();
        match arguments.split_once('>').filter(|(tag, _)| !tag.is_empty()) {
            Some(_) if is_lora(kind) && loras.len() == MOST_TAGS => {
                return Err(format!("it names more than {MOST_TAGS} LoRAs; remove some"));
            }
            Some((tag, after)) if is_lora(kind) => {
                loras.push(lora(tag)?);
                text += after;
            }
            Some((tag, _)) if kind.eq_ignore_ascii_case("hypernet") => {
                let tag = excerpt(tag);
                return Err(format!("hypernetworks are not implemented; remove <{kind}:{tag}>"));
            }
            _ => text.extend(["<", part]),
        }
    }
    Ok((text, loras))
}

/// The first thing in `text` that starts as a LoRA's tag does, for a message.
pub(super) fn stray_tag(text: &str) -> Option<String> {
    let part = text.split('<').skip(1).find(|part| starts_as_lora(part))?;
    let tag = part.split_inclusive('>').next().filter(|tag| tag.ends_with('>'));
    Some(format!("<{}", excerpt(tag.or(part.split([' ', ',']).next())?)))
}

/// For the text after a `<`.
pub(super) fn starts_as_lora(text: &str) -> bool {
    text.split_once(':').is_some_and(|(kind, _)| is_lora(kind))
}

fn is_lora(kind: &str) -> bool {
    LORA_KINDS.iter().any(|known| kind.eq_ignore_ascii_case(known))
}

fn lora(tag: &str) -> Result<Tag, String> {
    let mut arguments = tag.split(':');
    let name = arguments.next().unwrap_or_default().trim();
    if name.contains(char::is_control) {
        return Err(format!("the LoRA name {} has a control code; remove it", excerpt(name)));
    }
    match Scales::parse(arguments) {
        Some(scales) if (scales.text + scales.denoiser).is_finite() && !name.is_empty() => {
            Ok(Tag { name: name.into(), scales })
        }
        _ => Err(format!(
            "<lora:{}> is not understood; write <lora:name:0.8> with one number, or \
             <lora:name:te=0.5:unet=1>",
            excerpt(tag)
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_has_the_web_uis_two_scales() {
        for (given, text, denoiser) in [
            ("", 1.0, 1.0),
            (":0.5", 0.5, 0.5),
            (":0,8", 0.8, 0.8),
            (":1:0.5", 1.0, 0.5),
            (":te=0.5:unet=1", 0.5, 1.0),
            (": UNET = -2 :te=0", 0.0, -2.0),
            (":te=0.5", 0.5, 0.5),
            (":unet=0.5", 1.0, 0.5),
            (":0.3:unet=2", 0.3, 2.0),
        ] {
            let (rest, tags) = take_tags(&format!("a<lora:ink{given}>b")).unwrap();
            let wanted = Tag { name: "ink".into(), scales: Scales { text, denoiser } };
            assert_eq!((&*rest, &tags), ("ab", &vec![wanted.clone()]), "{given}");
            assert_eq!(take_tags(&wanted.to_string()).unwrap().1, tags);
        }
        for given in [":1:1:8", ":1:dyn=8", ":1:lbw=0,1,1", ":", ":1:inf"] {
            let refusal = take_tags(&format!("<lora:ink{given}>")).unwrap_err();
            assert!(refusal.contains(&format!("<lora:ink{given}> is not understood")), "{refusal}");
        }
    }

    #[test]
    fn what_is_no_whole_tag_is_text() {
        for (prompt, stray) in [
            ("a <lora:ink:1, b", Some("<lora:ink:1")),
            ("<lora:> a", Some("<lora:>")),
            ("<hypernet:x <lora", None),
        ] {
            assert_eq!(take_tags(prompt), Ok((prompt.into(), vec![])));
            assert_eq!(stray_tag(prompt).as_deref(), stray);
        }
    }
}
