//! A LoRA that changes during a run. Only Unix lets that happen to a mapped file.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use inkwash_diffusion::InputPicture;
use inkwash_synthetic::Checkpoint;

use crate::Desk;
use crate::editing::draw;

#[test]
fn a_run_keeps_the_lora_that_it_began_with() {
    const FLAGS: &str = "--model ../model --steps 2 --seed 1 -W 16 -H 16 --threads 1";
    let desk = Desk::with(Checkpoint::tiny_sd1());
    (0..4).for_each(|i| draw(&desk, &format!("scans/{i}.png"), [16, 16], 9));
    desk.write("jobs.csv", "prompt,lora\na,ink:0.8\na,ink:0.8\na,ink:0.8\na,\"later:0,8\"\n");
    for (run, out) in [("generate a --init-image scans --lora ink", "a"), ("batch jobs.csv", "b")] {
        let [ink, later] = ["ink", "later"].map(|name| desk.path(&format!("{name}.safetensors")));
        [&ink, &later].iter().for_each(|file| Checkpoint::tiny_sd1().write_lora(file, 2).unwrap());
        let mut command = desk.command(&format!("{run} {FLAGS} --model-dir . -o {out}/"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut pictures = Vec::new();
        for path in BufReader::new(child.stdout.take().unwrap()).lines() {
            if pictures.is_empty() {
                Checkpoint::tiny_sd1().write_lora(&ink, 1).unwrap();
                fs::remove_file(&later).unwrap();
            }
            pictures.push(InputPicture::open(desk.path(&path.unwrap())).unwrap().to_rgba());
        }
        assert!(child.wait().unwrap().success(), "{run}");
        assert!(pictures.len() == 4 && pictures.iter().all(|own| *own == pictures[0]), "{run}");
    }
}
