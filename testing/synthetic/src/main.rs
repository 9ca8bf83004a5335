//! Writes a synthetic checkpoint: `cargo run -p inkwash-synthetic -- NAME FOLDER [EXTRAS]`.
//! [`Checkpoint::write_extras`] fills the second folder, if there is one.

use std::process::ExitCode;

use inkwash_synthetic::Checkpoint;

fn main() -> ExitCode {
    let known = [
        ("sd15-f16", Checkpoint::sd15_f16()),
        ("tiny-sd1", Checkpoint::tiny_sd1()),
        ("tiny-sd2", Checkpoint::tiny_sd2()),
        ("tiny-sdxl", Checkpoint::tiny_sdxl()),
        ("tiny-lcm", Checkpoint::tiny_lcm()),
        ("tiny-inpaint", Checkpoint::tiny_inpaint()),
        ("tiny-ddpm", Checkpoint::tiny_ddpm()),
    ];
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let named = known.iter().find(|(name, _)| arguments.first().is_some_and(|given| given == name));
    let (Some((_, checkpoint)), [_, folder, extras @ ..]) = (named, &arguments[..]) else {
        let names = known.map(|(name, _)| name).join("|");
        eprintln!("usage: inkwash-synthetic {names} FOLDER [EXTRAS]");
        return ExitCode::from(2);
    };
    let extras = || extras.iter().try_for_each(|folder| checkpoint.write_extras(folder.as_ref()));
    if let Err(cause) = checkpoint.write(folder.as_ref()).and_then(|()| extras()) {
        eprintln!("cannot write the checkpoint: {cause}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
