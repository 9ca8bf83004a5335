//! What other tools call our flags and their values.

use clap::{Arg, Command};

/// Each long flag, and its other names.
const ALIASES: [(&str, &[&str]); 9] = [
    ("guidance", &["cfg", "cfg-scale", "guidance-scale"]),
    ("strength", &["denoise", "denoising-strength"]),
    ("mask-feather", &["mask-blur"]),
    ("count", &["batch-size", "num-images"]),
    ("negative-prompt", &["negative"]),
    ("steps", &["num-inference-steps"]),
    ("sampler", &["sampler-name", "sampling-method"]),
    ("init-image", &["init-img"]),
    ("model-dir", &["model-dirs"]),
];

/// Adds the aliases, and `--size`, which stands for two flags.
pub(super) fn add_to(command: Command) -> Command {
    let with_aliases = |arg: Arg| {
        let aliases = ALIASES.iter().find(|(name, _)| arg.get_long() == Some(name));
        arg.visible_aliases(aliases.map_or(&[][..], |(_, aliases)| aliases).iter().copied())
    };
    let size = Arg::new("size").long("size").value_name("WxH").value_parser(size);
    let size = size.help("The width and the height, such as 512x768").display_order(4);
    command.mut_args(with_aliases).arg(size)
}

/// One number is a square.
pub(super) fn size(text: &str) -> Result<[usize; 2], &'static str> {
    let (width, height) = text.split_once(['x', 'X', '×', '*']).unwrap_or((text, text));
    match [width, height].map(|side| side.trim().parse()) {
        [Ok(width), Ok(height)] => Ok([width, height]),
        _ => Err("give a width and a height, such as 512x768"),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seed {
    Fixed(u64),
    /// `-1`, which also overrides a picture's seed or a default.
    Random,
}

pub(super) fn seed(text: &str) -> Result<Seed, &'static str> {
    match text {
        "-1" | "random" => Ok(Seed::Random),
        _ => {
            text.parse().map(Seed::Fixed).map_err(|_| "give a whole number, or -1 for a random one")
        }
    }
}
