//! `<lora:name:scale>` tags, which every family reads in a prompt.

use inkwash_weights::excerpt;

/// In bytes. Long prompts have some thousands.
pub(crate) const LONGEST_PROMPT: usize = 1 << 16;
/// Each is searched for, and mapped.
pub(super) const MOST_TAGS: usize = 100;

/// The prompt without its `<lora:…>` tags, whose names may hold brackets; and each tag's name and
/// scale. An error is the cause and the remedy.
pub(crate) fn take_tags(prompt: &str) -> Result<(String, Vec<(String, f32)>), String> {
    if prompt.len() > LONGEST_PROMPT {
        let len = prompt.len();
        return Err(format!("it has {len} bytes, and the limit is {LONGEST_PROMPT}; shorten it"));
    }
    let mut parts = prompt.split('<');
    let (mut text, mut loras) = (parts.next().unwrap_or_default().to_owned(), Vec::new());
    for part in parts {
        let (kind, arguments) = part.split_once(':').unwrap_or_default();
        match (kind.to_ascii_lowercase().as_str(), arguments.split_once('>')) {
            ("lora" | "lyco", _) if loras.len() == MOST_TAGS => {
                return Err(format!("it names more than {MOST_TAGS} LoRAs; remove some"));
            }
            ("lora" | "lyco", Some((tag, after))) => {
                loras.push(lora(tag)?);
                text += after;
            }
            ("lora" | "lyco", None) => return Err(format!("<{kind}: is not closed; add a >")),
            ("hypernet", Some((tag, _))) => {
                let tag = excerpt(tag);
                return Err(format!("hypernetworks are not implemented; remove <{kind}:{tag}>"));
            }
            _ => text.extend(["<", part]),
        }
    }
    Ok((text, loras))
}

fn lora(tag: &str) -> Result<(String, f32), String> {
    let (name, scale) = tag.split_once(':').unwrap_or((tag, "1"));
    if name.trim().contains(char::is_control) {
        return Err(format!("the LoRA name {} has a control code; remove it", excerpt(name)));
    }
    match scale.trim().parse::<f32>() {
        Ok(scale) if scale.is_finite() && !name.trim().is_empty() => {
            Ok((name.trim().into(), scale))
        }
        _ => {
            let tag = excerpt(tag);
            Err(format!("<lora:{tag}> is not understood; write <lora:name:scale> with one number"))
        }
    }
}
