//! The queue, its events, and what ends a job.

use std::io::{BufRead, BufReader};

use inkwash_diffusion::{Device, Pipeline, Request};
use serde_json::{Value, json};

use crate::running::{
    Running, builder, data_url, endless, folder, folder_with_sd, png, quick, rest_of,
};

fn file_of(pipeline: &mut Pipeline, request: &Request) -> Vec<u8> {
    let mut file = Vec::new();
    pipeline.generate(request).unwrap()[0].write_png(&mut file).unwrap();
    file
}

#[test]
fn fifty_clients_at_once_each_get_the_librarys_picture_for_their_seed() {
    let folder = folder();
    let server = &Running::new(folder.path());
    let files = std::thread::scope(|threads| {
        let client = |seed| threads.spawn(move || server.file_of(&server.make(&quick(seed))));
        let clients = Vec::from_iter((0..50).map(client));
        Vec::from_iter(clients.into_iter().map(|client| client.join().unwrap()))
    });
    let library = Pipeline::builder(folder.path().join("models/dots")).device(Device::Cpu);
    let mut library = library.build().unwrap();
    for (seed, file) in (0..).zip(files) {
        assert!(file == file_of(&mut library, &Request::default().steps(1).seed(seed)), "{seed}");
    }
    assert_eq!(server.get("/api/gallery").ok()["total"], 50);
}

#[test]
fn events_bring_progress_and_previews_and_a_cancelled_job_leaves_the_server_working() {
    let folder = folder();
    let server = Running::new(folder.path());
    let lines = BufReader::new(server.open("GET /api/events", &Value::Null)).lines();
    let data = lines.filter_map(|line| line.unwrap().strip_prefix("data: ")?.parse::<Value>().ok());
    let mut events = data.take(100_000);
    assert_eq!(events.next().unwrap(), json!({"jobs": []}));

    let [first, second] = [(); 2].map(|()| server.post("/api/jobs", &endless()).ok());
    let stepping = events.find(|job| job["progress"]["seconds_left"].is_f64()).unwrap();
    assert_eq!((&stepping["id"], &stepping["progress"]["total"]), (&first["id"], &json!(100_000)));
    assert!(stepping["preview"].as_str().unwrap().starts_with("data:image/png;base64,"));
    let cancel = |job: &Value| {
        server.post(&format!("/api/jobs/{}/cancel", job["id"].as_str().unwrap()), &json!({})).ok()
    };
    assert_eq!(cancel(&second)["state"], "cancelled");
    cancel(&first);
    assert!(events.any(|job| job["id"] == first["id"] && job["state"] == "cancelled"));
    assert_eq!(server.make(&quick(1))["state"], "done");
}

#[test]
fn a_client_that_leaves_stops_its_job_whether_that_runs_or_waits() {
    let folder = folder();
    let server = Running::new(folder.path());
    let openai = json!({"model": "dots", "prompt": "", "steps": 1000, "n": 100});
    let mut streaming = openai.clone();
    streaming["stream"] = true.into();
    let clients = [
        ("POST /api/jobs?wait=true", endless()),
        ("POST /v1/images/generations", openai),
        ("POST /v1/images/generations", streaming),
        ("POST /sdapi/v1/txt2img", json!({"steps": 1000, "n_iter": 100})),
    ];
    for (round, (route, body)) in clients.iter().enumerate() {
        let running = server.open(route, body);
        server.until(2 * round, "running");
        let waiting = server.open(route, body);
        server.until(2 * round + 1, "queued");
        drop(waiting);
        server.until(2 * round + 1, "cancelled");
        drop(running);
        server.until(2 * round, "cancelled");
    }
}

#[test]
fn a_full_queue_refuses_and_stopping_answers_every_client() {
    let folder = folder();
    let server = Running::new(folder.path());
    let waiting = server.open("POST /api/jobs?wait=true", &endless());
    server.until(0, "running");
    let listening = server.open("GET /api/events", &Value::Null);
    (0..100).for_each(|seed| assert_eq!(server.post("/api/jobs", &quick(seed)).status, 202));
    assert_eq!(server.post("/api/jobs", &quick(0)).status, 429);
    drop(server);
    assert!(rest_of(waiting).starts_with("HTTP/1.1 503"));
    assert!(rest_of(listening).ends_with("0\r\n\r\n"));
}

#[test]
fn an_error_names_its_setting_and_leaves_nothing_behind() {
    let folder = folder();
    let server = Running::new(folder.path());
    let picture = png(32, 9, "");
    let (whole, cut) = (data_url(&picture), data_url(&picture[..picture.len() - 30]));
    for (request, setting) in [
        (json!({"width": 500, "init-image": whole}), "width"),
        (json!({"steps": "many"}), "steps"),
        (json!({"steps": [1]}), "steps"),
        (json!({"count": 101}), "count"),
        (json!({"stepz": 1}), "stepz"),
        (json!({"init-image": whole, "mask": cut}), "mask"),
        (json!({"lora": [{"file": "absent"}]}), "lora"),
        // Only the model can tell this.
        (json!({"prompt": "a fox"}), "prompt"),
    ] {
        assert_eq!(server.post("/api/jobs?wait=true", &request).refusal(), (422, setting.into()));
    }
    assert_eq!(server.until(0, "failed")["error"]["setting"], "prompt");
    assert_eq!(server.output.read_dir().unwrap().count(), 0);
    assert_eq!(server.send("POST /api/jobs", &[], b"[").status, 400);
    // As Windows PowerShell saves a file.
    let text = format!("\u{feff}{}\r\n", quick(1));
    let saved = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(server.send("POST /api/jobs?wait=true", &[], &saved).ok()["state"], "done");
}

#[test]
fn a_file_that_does_not_suit_the_model_is_blamed_on_its_setting() {
    let folder = folder_with_sd();
    let other = inkwash_synthetic::Checkpoint::tiny_sdxl();
    other.write_lora(&folder.path().join("models/large.safetensors"), 2).unwrap();
    let server = Running::new(folder.path());
    let loras = json!(["large", "ink:unet=0,5", {"file": "wash", "scale": 2, "text-scale": 0}]);
    let request = json!({"model": "sd", "lora": loras});
    assert_eq!(server.post("/api/jobs?wait=true", &request).refusal(), (422, "lora".into()));
    let shown = json!([
        {"file": "large", "scale": 1},
        {"file": "ink", "scale": 0.5, "text-scale": 1},
        {"file": "wash", "scale": 2, "text-scale": 0},
    ]);
    assert_eq!(server.until(0, "failed")["request"]["lora"], shown);
}

#[test]
fn a_picture_that_cannot_be_written_fails_its_job_and_no_other() {
    let folder = folder();
    let server = Running::new(folder.path());
    std::fs::remove_dir(&server.output).unwrap();
    std::fs::write(&server.output, "in the way").unwrap();
    assert_eq!(server.post("/api/jobs?wait=true", &quick(1)).status, 500);
    std::fs::remove_file(&server.output).unwrap();
    assert_eq!(server.make(&quick(1))["state"], "done");
}

#[test]
fn defaults_may_be_any_path_and_a_models_own_parts_stay_with_it() {
    let folder = folder_with_sd();
    let [model, lora] = ["sd", "ink.safetensors"].map(|name| folder.path().join(name));
    std::fs::rename(folder.path().join("models/sd"), &model).unwrap();
    std::fs::rename(folder.path().join("models/ink.safetensors"), &lora).unwrap();
    let defaults = Request::default().model(&model).lora(&lora, 0.5).steps(1).width(32).height(32);
    let server = Running::of(folder.path(), builder(folder.path()).defaults(defaults.clone()));
    let file = server.file_of(&server.make(&json!({"prompt": "a fox", "seed": 3})));
    let mut library = Pipeline::builder(&model).device(Device::Cpu).build().unwrap();
    assert!(file == file_of(&mut library, &defaults.prompt("a fox").seed(3)));
    assert_eq!(server.make(&json!({"model": "dots"}))["request"]["lora"], Value::Null);

    let models = server.get("/api/models").ok();
    let find =
        |name| models["models"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    assert_eq!((&models["default"], &find("sd")["defaults"]["steps"]), (&json!("sd"), &json!(1)));
    let refuses = |name| find(name)["unsupported"].as_array().unwrap().contains(&json!("prompt"));
    assert_eq!([refuses("sd"), refuses("dots")], [false, true]);
    let absent =
        builder(folder.path()).defaults(Request::default().lora("absent.safetensors", 1.0));
    assert!(absent.build().unwrap_err().to_string().contains("absent.safetensors"));
}

#[test]
fn the_description_has_every_setting_and_only_routes_that_are_there() {
    let folder = folder();
    let server = Running::new(folder.path());
    let description = server.get("/api/openapi.json").ok();
    let schemas = &description["components"]["schemas"];
    for setting in Request::settings() {
        assert_eq!(schemas["Request"]["properties"][setting.name()]["description"], setting.help());
    }
    for reference in description.to_string().split("#/components/schemas/").skip(1) {
        assert!(schemas[reference.split('"').next().unwrap()].is_object(), "{reference}");
    }
    assert!(description["paths"]["/api/jobs"]["post"].is_object());
    for (path, methods) in description["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys().filter(|_| path != "/api/events") {
            let route = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            let reply = server.send(&route, &[], b"");
            let is_unknown = String::from_utf8_lossy(&reply.body).contains("no such route");
            assert!(reply.status != 405 && !is_unknown, "{route}");
        }
    }
    let job = server.make(&quick(1));
    for (schema, value) in [
        ("Job", &job),
        ("Item", &job["pictures"][0]),
        ("Server", &server.get("/api/server").ok()),
        ("Models", &server.get("/api/models").ok()),
        ("Setting", &server.get("/api/settings").ok()["settings"][0]),
    ] {
        let keys = |object: &Value| Vec::from_iter(object.as_object().unwrap().keys().cloned());
        assert_eq!(keys(&schemas[schema]["properties"]), keys(value), "{schema}");
    }
}

#[test]
fn a_panic_in_the_callers_question_ends_the_server() {
    let folder = folder();
    let server = builder(folder.path()).build().unwrap();
    assert_eq!(server.url(), format!("http://{}", server.address()));
    assert!(std::thread::spawn(|| server.run_until(|| panic!("on purpose"))).join().is_err());
}
