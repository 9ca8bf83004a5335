//! Job files.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use inkwash_synthetic::Checkpoint;

use crate::{Desk, read_png, succeed, texts};

fn batch(desk: &Desk, flags: &str) -> Command {
    desk.command(&format!("batch --model ../model --size 16 --steps 1 {flags}"))
}

#[test]
fn a_spreadsheets_file_gives_the_pictures_of_the_longhand_commands() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    let small = "--size 16 --steps 1";
    succeed(desk.generate(&format!("fox,snow {small} --seed 3 --guidance 2.5 -n blur -o 1.png")));
    succeed(desk.generate(&format!("café {small} --seed 9 --sampler euler-a -W 24 -o 2.png")));
    let sheet = "\u{feff}Foxes;;;\r\n\r\n Prompt ;SEED;CFG scale;Negative_Prompt;Sampler;size;Output;# notes;\r\n\
        fox,snow;3.0;2,5;blur;;;;good;\r\n;;;;;;;;\r\n\"café\";;;;Euler a;24x16;b;;\r\n";
    let objects = r#"{"prompt": "fox,snow", "seed": 3, "guidance": 2.5, "negative-prompt": "blur"}

        {"Prompt": "café", "sampler": "euler-a", "width": 24, "output": "b.png", "lora": [], "vae": null}"#;
    desk.write("a.CSV", sheet);
    let unicode_text = sheet.replace("Foxes;;;", "").replace(';', "\t");
    desk.write("b.txt", Vec::from_iter(unicode_text.encode_utf16().flat_map(u16::to_le_bytes)));
    desk.write("c.jsonl", objects);
    for file in ["a.CSV", "b.txt", "c.jsonl"] {
        succeed(batch(&desk, &format!("{file} --seed 9 -o {file}-out")));
        assert_eq!(desk.files_in(&format!("{file}-out")), ["0001-fox-snow.png", "b.png"]);
        assert_eq!(desk.bytes(&format!("{file}-out/0001-fox-snow.png")), desk.bytes("1.png"));
        assert_eq!(desk.bytes(&format!("{file}-out/b.png")), desk.bytes("2.png"));
    }
}

#[test]
fn every_mistake_is_named_by_its_row_before_anything_is_made() {
    let desk = Desk::with(Checkpoint::tiny_sd1());
    let rows = "prompt,steps,width,output,fast\nfine\n\n\"two\nlines\",many\nb,,100\nc,,,../c.png\n\
        d,,,same\ne,,,SAME.png\nf,,,,perhaps\ng,1.000";
    let mistakes = [
        "row 4: --steps: invalid value 'many'",
        "row 5: --width",
        "row 6: --output: \"../c.png\" leads out",
        "SAME.png is also written by row 7",
        "row 9: --fast: invalid value 'perhaps'; give true or false",
        "row 10: --steps: invalid value '1.000'",
        "6 of 8 rows",
    ];
    for (name, contents, mentions) in [
        ("a.csv", rows.as_bytes(), &mistakes[..]),
        ("a.csv", b"prompt,stpes\na,1", &["row 1: \"stpes\" is no setting"]),
        ("a.csv", b"prompt,seed\na,1\nb, c,2", &["row 3: \"2\" is in column 3"]),
        ("a.csv", b"prompt,seed\n\"a,1\nb,2", &["row 2: a quote is never closed"]),
        ("a.csv", b"prompt,cfg,guidance\na,1,2", &["two columns give guidance"]),
        ("a.csv", b"a fox\na hare", &["no row names the columns"]),
        ("a.csv", b"prompt,steps\nfox,2\nTotal,2", &["row 3", "sums"]),
        ("a.txt", b"fox\r\nc\0a\0", &["line 2 is not text"]),
        ("a.txt", b"\n \n", &["no jobs"]),
        ("a.jsonl", b"{}\n{\"steps\": [1, 2]}", &["row 2: steps has several values"]),
        ("a.jsonl", b"{\"prompt\": ", &["row 1: ", "one JSON object on each line"]),
        ("a.xlsx", b"PK", &["no .txt, .csv or .jsonl"]),
    ] {
        desk.write(name, contents);
        let output = batch(&desk, &format!("{name} -o out")).output().unwrap();
        assert!(!output.status.success() && !desk.path("out").exists(), "{output:?}");
        let [_, said] = texts(output);
        assert!(mentions.iter().all(|text| said.contains(text)), "{said}");
    }
}

#[test]
fn rows_of_one_model_run_together_and_one_that_fails_does_not_stop_the_rest() {
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    Checkpoint::tiny_ddpm().write(&desk.path("jobs/other")).unwrap();
    let rows = "output,model,prompt,init-image\na\nb,other\nc,,takes no text\nd,absent\ne\nf,other\ng,,,absent.png";
    desk.write("jobs/a.csv", rows);
    let output = batch(&desk, "jobs/a.csv -o . --quiet").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let [paths, said] = texts(output);
    assert_eq!(paths.replace(['/', '\\'], ""), ".a.png\n.e.png\n.b.png\n.f.png\n");
    let starts = [
        "row 5: there is no folder or file absent",
        "row 8: cannot read",
        "row 4: the prompt",
        "3 of 7 rows",
    ];
    assert_eq!(said.lines().count(), starts.len(), "{said}");
    assert!(said.lines().zip(starts).all(|(line, start)| line[7..].starts_with(start)), "{said}");
}

#[test]
fn a_killed_batch_resumes() {
    const ROWS: usize = 24;
    let desk = Desk::with(Checkpoint::tiny_ddpm());
    desk.write(
        "a.csv",
        (0..ROWS).fold("seed\n".to_owned(), |rows, seed| format!("{rows}{seed}\n")),
    );
    let command = || batch(&desk, "a.csv -o out/{index}.png --skip-existing");
    let mut child = command().stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    let finished = desk.files_in("out").iter().filter(|name| name.ends_with(".png")).count();
    assert!(finished >= 2);
    assert_eq!(succeed(command())[0].lines().count(), ROWS - finished);
    for seed in 0..ROWS {
        let (_, settings) = read_png(&desk.path(&format!("out/{:04}.png", seed + 1)));
        assert!(settings.contains(&format!("Seed: {seed},")), "{settings}");
    }
}
