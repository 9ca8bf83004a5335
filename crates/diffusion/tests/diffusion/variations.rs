//! Variation seeds and wildcards.

use std::collections::HashSet;
use std::fs;

use inkwash_diffusion::{Event, Picture, Recipe, Settings};

use crate::events::events;
use crate::passes::*;

fn settings(picture: &Picture) -> Settings {
    Settings::parse(picture.settings())
}

#[test]
fn a_variation_runs_from_one_seed_to_the_other() {
    on_both(|pipeline| {
        for request in [fox().width(16).height(16), fox().init_image(photo(16, 16))] {
            let toward = |share| request.clone().variation_seed(7).variation_strength(share);
            let [own, other] = [1, 7].map(|seed| one(pipeline, request.clone().seed(seed)));
            let [none, half, all] = [0.0, 0.5, 1.0].map(|share| one(pipeline, toward(share)));
            assert_eq!([none.rgb(), all.rgb()], [own.rgb(), other.rgb()]);
            assert!(half.rgb() != own.rgb() && half.rgb() != other.rgb());
        }
    });
}

#[test]
fn several_variations_share_their_seed_and_each_is_made_again() {
    let mut pipeline = unet().pipeline();
    let request = fox().width(16).height(16).variation_strength(0.3).count(2).batch(1);
    let pictures = pipeline.generate(&request).unwrap();
    let number = |i: usize, key| settings(&pictures[i]).get(key).unwrap().parse::<u64>().unwrap();
    assert_eq!(
        [number(1, "Seed"), number(1, "Variation seed")],
        [1, number(0, "Variation seed") + 1]
    );
    let again = Recipe::new(&settings(&pictures[1])).request().unwrap();
    assert_eq!(one(&mut pipeline, again), pictures[1]);
}

#[test]
fn wildcards_equal_the_prompts_that_the_pictures_record() {
    let folder = unet();
    fs::write(folder.path("animal.txt"), "fox\n{red|grey} heron\n").unwrap();
    let mut pipeline = folder.builder().model_dir(folder.0.path()).one_shot(true).build().unwrap();
    let request = fox().prompt("a __animal__").negative_prompt("{blurry|}").width(8).height(8);
    let (request, mut pictures) = (request.guidance(2.0).steps(1), Vec::new());
    for event in events(&mut pipeline, &request.clone().wildcards(true).count(5)) {
        match event {
            Event::Step { done, total, .. } => assert!(total == 5 && done >= pictures.len() as u64),
            Event::Picture { index, picture, .. } => pictures.insert(index, picture),
            _ => {}
        }
    }
    let prompts: HashSet<_> =
        pictures.iter().map(|one| settings(one).prompt().to_owned()).collect();
    let known = ["a fox", "a red heron", "a grey heron"];
    assert!(prompts.len() > 1 && prompts.iter().all(|one| known.contains(&&**one)), "{prompts:?}");
    let last = settings(&pictures[4]);
    assert_eq!([last.get("Seed"), last.get("Template")], [Some("5"), Some("a __animal__")]);
    assert_eq!(one(&mut pipeline, request.clone().seed(5).wildcards(true)), pictures[4]);
    let longhand = request.prompt(last.prompt()).negative_prompt(last.negative_prompt().unwrap());
    assert_eq!(one(&mut pipeline, longhand.seed(5)).rgb(), pictures[4].rgb());
    assert_eq!(one(&mut pipeline, Recipe::new(&last).request().unwrap()), pictures[4]);
    let mut recipe = Recipe::new(&last);
    recipe.model = None;
    let anew = recipe.fill_in(inkwash_diffusion::Request::default().wildcards(true).seed(1));
    assert_eq!(one(&mut pipeline, anew.unwrap()), pictures[0]);
}

#[test]
fn word_lists_are_read_as_people_save_them_and_mistakes_are_named() {
    let folder = unet();
    let mut pipeline = folder.builder().model_dir(folder.0.path()).build().unwrap();
    let mut chosen = |prompt: &str, list: &[u8]| {
        fs::write(folder.path("word.txt"), list).unwrap();
        let dry = pipeline.dry_run(&fox().prompt(prompt).width(8).height(8).wildcards(true));
        dry.map_or_else(|error| error.to_string(), |dry| dry.settings.prompt().into())
    };
    let utf16 = Vec::from_iter("\u{feff}café\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    for list in ["\u{feff}café\r\n\r\n".as_bytes(), "# drinks\r  café \r".as_bytes(), &utf16] {
        assert_eq!(chosen("a __word__.", list), "a café.");
    }
    let text = r#"{"a": {b|b}} \{c\|d\} e|f __ g__"#;
    assert_eq!(chosen(text, b""), r#"{"a": b} {c|d} e|f __ g__"#);
    for (prompt, list, words) in [
        ("{a|b", &b""[..], "is not closed"),
        ("{2$$a|b}", b"", "not implemented"),
        ("{a|__absent__}", b"", "no model folder has absent.txt"),
        ("__word__", b"\n", "no line to choose"),
        ("__word__", b"a\n__word__", "line 2: word.txt leads back to itself"),
        (&"{".repeat(99), b"", "nested more than"),
        (&"__word__".repeat(99), &[b'a'; 999], "pass 65536 bytes"),
    ] {
        let message = chosen(prompt, list);
        assert!(message.starts_with("prompt: ") && message.contains(words), "{message}");
    }
}
