//! The output folder as clients see it.

use std::fs;

use inkwash_diffusion::{InputPicture, PictureHeader, Settings};
use inkwash_synthetic::Checkpoint;
use serde_json::{Value, json};

use crate::running::{Running, data_url, folder, folder_with_sd, png, quick};

fn names(server: &Running, query: &str) -> Vec<String> {
    let page = server.get(&format!("/api/gallery?{query}")).ok();
    page["pictures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn it_survives_a_restart_and_sees_other_programs_files() {
    let folder = folder();
    Running::new(folder.path()).make(&quick(7));
    let server = Running::new(folder.path());
    assert_eq!(server.make(&quick(8))["pictures"][0]["name"], "inkwash-0002.png");
    assert_eq!(names(&server, ""), ["inkwash-0002.png", "inkwash-0001.png"]);
    fs::create_dir(server.output.join("old")).unwrap();
    fs::write(
        server.output.join("old/a.png"),
        png(640, 3, "A Red fox\nSteps: 4, Seed: 9, Size: 8x8"),
    )
    .unwrap();
    fs::write(server.output.join("damaged.png"), "not a picture").unwrap();
    assert_eq!(names(&server, "search=FOX+red"), ["old/a.png"]);
    assert_eq!(names(&server, "search=inkwash-&offset=1&limit=1"), ["inkwash-0001.png"]);
    assert_eq!(server.get("/api/gallery/damaged.png").ok()["request"], Value::Null);

    let side = || {
        PictureHeader::from_bytes(&server.get("/api/gallery/old%2Fa.png/thumbnail").body)
            .unwrap()
            .size()
    };
    assert_eq!([side(), side()], [[320; 2]; 2]);
    fs::write(server.output.join("old/a.png"), png(16, 3, "")).unwrap();
    assert_eq!(side(), [16; 2]);
}

#[test]
fn a_deleted_picture_comes_back_and_replaces_nothing() {
    let folder = folder();
    let server = Running::new(folder.path());
    let (path, file) = (server.output.join("a.png"), png(8, 1, ""));
    fs::write(&path, &file).unwrap();
    let trash = server.send("DELETE /api/gallery/a.png", &[], b"").ok()["trash"].take();
    assert_eq!(names(&server, ""), [""; 0]);
    fs::write(&path, "newer").unwrap();
    let restore =
        || server.post(&format!("/api/trash/{}/restore", trash.as_str().unwrap()), &json!({}));
    assert_eq!(server.get(restore().ok()["url"].as_str().unwrap()).body, file);
    assert_eq!((fs::read(&path).unwrap(), restore().status), (b"newer".to_vec(), 404));
}

#[cfg(unix)]
#[test]
fn names_stay_text_and_lead_nowhere_else() {
    let folder = folder();
    let server = Running::new(folder.path());
    fs::write(folder.path().join("private.png"), png(8, 1, "")).unwrap();
    std::os::unix::fs::symlink(folder.path().join("private.png"), server.output.join("link.png"))
        .unwrap();
    std::os::unix::fs::symlink(folder.path(), server.output.join("up")).unwrap();
    fs::write(server.output.join("notes.txt"), "private").unwrap();
    let absolute = folder.path().join("private.png").to_str().unwrap().replace('/', "%2F");
    for name in ["..%2Fprivate.png", "link.png", "up%2Fprivate.png", "notes.txt", &absolute] {
        assert_eq!(server.get(&format!("/api/gallery/{name}/file")).status, 404, "{name}");
        assert_eq!(server.send(&format!("DELETE /api/gallery/{name}"), &[], b"").status, 404);
    }
    assert_eq!(server.post("/api/trash/..%2F../restore", &json!({})).status, 404);

    fs::write(server.output.join("\"é\r\nx: <b>.png"), png(8, 1, "")).unwrap();
    let page = server.get("/api/gallery").ok();
    assert_eq!(page["total"], 1);
    let reply =
        server.get(&format!("{}&download=true", page["pictures"][0]["url"].as_str().unwrap()));
    let expected = "attachment; filename*=UTF-8''%22%C3%A9%0D%0Ax%3A%20%3Cb%3E.png";
    assert_eq!(reply.headers["content-disposition"], expected);
}

#[test]
fn a_pictures_details_make_it_again_and_lead_to_what_it_came_from() {
    let folder = folder_with_sd();
    inkwash_synthetic::write_tiny_upscalers(&folder.path().join("models")).unwrap();
    let server = Running::new(folder.path());
    let init = png(32, 90, "");
    let job = server.make(&json!({
        "model": "sd", "prompt": "a fox's den", "steps": 2, "prediction": "v",
        "lora": [{"file": "ink", "scale": 0.8}], "controlnet": ["controlnet"], "control-scale": [0.5],
        "init-image": data_url(&init), "strength": 0.6, "mask": data_url(&png(32, 255, "")),
    }));
    let details = server.get("/api/gallery/inkwash-0001.png").ok();
    assert_eq!(details["warnings"], json!([]));
    let pixels = |job| InputPicture::from_bytes(&server.file_of(job)).unwrap().to_rgb();
    assert!(pixels(&server.make(&details["request"])) == pixels(&job));
    assert_eq!(server.get(details["before"]["url"].as_str().unwrap()).body, init);

    let upscale = json!({"picture": details["picture"], "upscaler": "compact-x3"});
    let large = server.post("/api/upscales?wait=true", &upscale).ok()["pictures"][0].take();
    let large = server.get(&format!("/api/gallery/{}", large["name"].as_str().unwrap())).ok();
    assert_eq!((&large["width"], &large["before"]["name"]), (&json!(96), &details["name"]));

    fs::remove_dir_all(server.output.join("inputs")).unwrap();
    let recipe =
        server.post("/api/recipes", &json!({"picture": data_url(&server.file_of(&job))})).ok();
    assert_eq!(recipe["request"]["lora"], json!([{"file": "ink", "scale": 0.8}]));
    assert!(
        recipe["request"]["strength"].is_null()
            && recipe["warnings"].to_string().contains("init-image")
    );
}

#[test]
fn another_programs_settings_are_given_as_the_model_reads_them() {
    let folder = folder_with_sd();
    Checkpoint::tiny_sdxl().write(&folder.path().join("models/xl")).unwrap();
    let server = Running::new(folder.path());
    for (named, chosen, skip) in [
        ("sd", "xl", json!(2)),
        ("xl", "sd", json!(null)),
        ("gone", "xl", json!(null)),
        ("gone", "sd", json!(2)),
    ] {
        let text =
            format!("a fox\nSteps: 2, Sampler: Euler, Seed: 1, Clip skip: 2, Model: {named}");
        let recipe =
            server.post(&format!("/api/recipes?model={chosen}"), &json!({"text": text})).ok();
        assert_eq!(recipe["request"]["clip-skip"], skip, "{named} with {chosen}");
    }
}

#[test]
fn a_sketchs_strokes_are_white_on_black() {
    let folder = folder();
    let server = Running::new(folder.path());
    let paper =
        (0..96 * 96).flat_map(|at| [if (47..49).contains(&(at % 96)) { 20 } else { 230 }; 3]);
    let mut file = Vec::new();
    inkwash_diffusion::Picture::from_rgb(96, 96, paper.collect())
        .unwrap()
        .write_png(&mut file)
        .unwrap();
    let reply = server.post("/api/strokes", &json!({"picture": data_url(&file)}));
    let levels = InputPicture::from_bytes(&reply.body).unwrap().to_rgb();
    let at = |x: usize| levels[3 * (48 * 96 + x)];
    assert!(at(48) > 0.8 && at(20) < 0.1, "{} {}", at(48), at(20));
}

#[test]
fn settings_that_are_pasted_as_the_prompt_give_their_picture() {
    let folder = folder_with_sd();
    let server = Running::new(folder.path());
    let lora = json!([{"file": "ink", "scale": 1, "text-scale": 0.5}]);
    let typed = json!({"prompt": "a fox", "steps": 1, "seed": 7, "size": "16x24", "lora": lora});
    let first = server.file_of(&server.make(&typed));
    let settings = Settings::from_png_bytes(&first).unwrap().unwrap().to_string();
    let job = server.make(&json!({"prompt": settings}));
    assert!(job["notes"].to_string().contains("is read as those"), "{job}");
    assert!(server.file_of(&job) == first);
}
