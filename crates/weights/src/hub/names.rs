//! Checks the names that become paths in the cache.

/// Whether `name` is `owner/name` by the hub's rules, which also make it safe as a folder name.
pub(crate) fn is_hub_id(name: &str) -> bool {
    let is_word = |word: &str| {
        (1..=96).contains(&word.len())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            && word.trim_matches(['-', '.']) == word
    };
    !name.contains("--")
        && !name.contains("..")
        && name.split_once('/').is_some_and(|(owner, model)| is_word(owner) && is_word(model))
}

/// A mistyped path such as `models/x.safetensors` is not worth asking the hub about.
pub(crate) fn is_file_name(name: &str) -> bool {
    [".safetensors", ".ckpt", ".pt", ".pth", ".bin"].iter().any(|ending| name.ends_with(ending))
}

/// Whether `text` is a digest of `digits` hex digits, and so safe as a file name.
pub(super) fn is_digest(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_not_hub_ids() {
        assert!(is_hub_id("SimianLuo/LCM_Dreamshaper_v7") && is_hub_id("a/sd-1.5"));
        for path in ["sd15", "./sd15", "../sd15", "/sd15", "a/b/c", "a/", "~/a", "a--b/c", "a/b c"]
            .into_iter()
            .chain(["a/..", "../..", "a/..\\b", "C:/a", "a\\b/c", "a/b.", "a/%2e%2e", "a/b?c"])
        {
            assert!(!is_hub_id(path), "{path}");
        }
    }
}
