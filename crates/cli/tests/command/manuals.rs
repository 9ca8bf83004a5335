//! Completions and the manual page.

use crate::{Desk, succeed};

const SUBCOMMANDS: [&str; 12] = [
    "generate",
    "batch",
    "serve",
    "upscale",
    "models",
    "lineart",
    "lineart-distance",
    "export-coreml",
    "inspect",
    "devices",
    "completions",
    "man",
];

#[test]
fn the_manual_page_has_every_flag_of_every_subcommand() {
    let desk = Desk::new();
    let page = succeed(desk.command("man"))[0].replace("\\-", "-");
    assert_eq!(page.matches(".TH ").count(), 1);
    assert_eq!(page.matches(".SH \"INKWASH ").count(), SUBCOMMANDS.len());
    for name in SUBCOMMANDS {
        let (_, rest) =
            page.split_once(&format!(".SH \"INKWASH {}\"", name.to_uppercase())).unwrap();
        let section = rest.split(".SH ").next().unwrap();
        let [help, _] = succeed(desk.command(&format!("{name} -h")));
        for flag in help.split([' ', ',', ']', '\n']).filter(|word| word.starts_with("--")) {
            assert!(section.contains(flag), "{name} {flag}");
        }
    }
}

#[test]
fn every_shell_gets_a_script() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let [script, _] = succeed(Desk::new().command(&format!("completions {shell}")));
        assert!(script.contains("lineart-distance") && script.contains("mask-feather"), "{shell}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_subcommands_flags_and_values() {
    let [script, _] = succeed(Desk::new().command("completions bash"));
    for (words, expected) in [
        ("gen", "generate"),
        ("generate --mask-g", "--mask-grow"),
        ("generate --sampler eu", "euler euler-a euler-cfg++"),
        ("lineart-distance --j", "--json"),
        ("export-coreml --context-layout channels-f", "channels-first"),
    ] {
        let ask = format!(
            r#"COMP_WORDS=(inkwash {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _inkwash inkwash "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let mut bash = std::process::Command::new("bash");
        bash.arg("-c").arg(format!("{script}\n{ask}"));
        assert_eq!(succeed(bash)[0].trim(), expected);
    }
}
