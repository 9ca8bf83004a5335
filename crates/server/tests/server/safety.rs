//! Who is let in, and what a request can reach.

use std::net::{Ipv4Addr, TcpListener};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use inkwash_diffusion::weights::Hub;
use inkwash_diffusion::{Device, Request, SettingKind};
use inkwash_synthetic::Checkpoint;
use serde_json::json;

use crate::running::{Running, builder, data_url, folder, folder_with_sd, png, quick};

#[test]
fn another_sites_page_is_refused() {
    let folder = folder();
    let server = Running::new(folder.path());
    let body = quick(1).to_string();
    for (headers, status) in [
        (&[("origin", &*server.url)][..], 202),
        (&[("host", "localhost:1"), ("origin", "http://localhost:1")], 202),
        (&[("host", "[::1]:1"), ("authorization", "Basic ")], 202),
        (&[("origin", "http://example.org")], 403),
        (&[("origin", "http://127.0.0.1:1")], 403),
        (&[("origin", "null")], 403),
        (&[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")], 403),
        (&[("host", "example.org"), ("origin", "http://example.org")], 403),
        (&[("host", "localhost.example.org")], 403),
        (&[("host", "example.org@localhost")], 403),
    ] {
        assert_eq!(
            server.send("POST /api/jobs", headers, body.as_bytes()).status,
            status,
            "{headers:?}"
        );
    }
    let fetched = |kind| {
        server.send("GET /", &[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", kind)], b"")
    };
    assert_eq!([fetched("image").status, fetched("iframe").status], [403; 2]);
    let page = fetched("document");
    assert_eq!(page.status, 200);
    assert!(
        page.headers["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'")
    );
}

#[test]
fn a_token_guards_every_route_and_another_address_needs_one() {
    let folder = folder();
    let open = builder(folder.path()).address((Ipv4Addr::UNSPECIFIED, 0).into());
    assert!(open.build().unwrap_err().to_string().contains("`token`"));
    assert!(builder(folder.path()).token("").build().is_err());

    let server = Running::of(folder.path(), builder(folder.path()).token("se:cret"));
    let basic = |pair| format!("Basic {}", BASE64_STANDARD.encode(pair));
    for path in ["/", "/api/jobs", "/v1/models", "/sdapi/v1/samplers"] {
        let get = |given: &str| {
            server.send(
                &format!("GET {path}"),
                &[("authorization", given), ("host", "studio.example")],
                b"",
            )
        };
        for given in [
            "Bearer se:cret".into(),
            "bearer se:cret".into(),
            basic("me:se:cret"),
            basic("se:cret"),
        ] {
            assert_eq!(get(&given).status, 200, "{path} {given}");
        }
        for given in [
            "".into(),
            "Bearer ".into(),
            "Bearer se:cre".into(),
            "se:cret".into(),
            basic(":"),
            basic("me:se:crets"),
        ] {
            let reply = get(&given);
            assert!(
                reply.status == 401 && reply.headers.contains_key("www-authenticate"),
                "{path} {given}"
            );
        }
    }
}

#[test]
fn no_setting_reaches_a_path_the_hub_or_a_url() {
    let folder = folder_with_sd();
    let hub = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    hub.set_nonblocking(true).unwrap();
    let url = format!("http://{}", hub.local_addr().unwrap());
    let online = Hub::new(folder.path().join("hub")).endpoint(&url);
    let server = Running::of(folder.path(), builder(folder.path()).hub(online));
    let outside = folder.path().join("private.png");
    std::fs::write(&outside, png(32, 1, "")).unwrap();
    Checkpoint::tiny_sd1().write_lora(&folder.path().join("private.safetensors"), 2).unwrap();
    let inside = folder.path().join("models/ink.safetensors");
    let names = [
        outside.to_str().unwrap(),
        inside.to_str().unwrap(),
        "../private",
        "gallery:../private.png",
        "owner/model",
        "owner/model/ink.safetensors",
        &format!("{url}/picture.png"),
    ];
    let init = data_url(&png(32, 1, ""));
    let names_a_file =
        |kind| matches!(kind, SettingKind::Weights | SettingKind::Lora | SettingKind::Picture);
    let settings = Request::settings().iter().filter(|it| names_a_file(it.kind()));
    let settings = Vec::from_iter(settings.map(|it| it.name()));
    assert!(["model", "lora", "mask"].iter().all(|name| settings.contains(name)), "{settings:?}");
    for setting in settings {
        for name in names {
            let mut request =
                json!({"model": "sd", "hires": 1, "init-image": init, "controlnet": "controlnet"});
            request[setting] = name.into();
            let (status, blamed) = server.post("/api/jobs", &request).refusal();
            assert!([404, 422].contains(&status) && blamed == setting, "{setting}: {name}");
        }
    }
    for name in names {
        assert_eq!(server.post("/api/downloads", &json!({"model": name})).status, 422);
        assert_eq!(
            server.post("/api/upscales", &json!({"picture": init, "upscaler": name})).status,
            422
        );
        assert_eq!(server.post("/api/strokes", &json!({"picture": name})).status, 422);
        assert_eq!(
            server.post("/sdapi/v1/options", &json!({"sd_model_checkpoint": name})).status,
            404
        );
        let ours = format!(
            "a fox\nSteps: 1, Seed: 1, Model hash: 0123456789, Model: \"{name}\", Version: inkwash 0.1.0"
        );
        let recipe = server.post("/api/recipes", &json!({"text": ours})).ok();
        assert!(recipe["request"]["steps"] == 1 && recipe["request"]["model"] != name, "{recipe}");
    }
    for prompt in ["<lora:../private:1>", "<lora:owner/model:1>", "__a/../../private__"] {
        let request = json!({"model": "sd", "prompt": prompt, "wildcards": true});
        assert_eq!(server.post("/api/jobs?wait=true", &request).refusal(), (422, "prompt".into()));
    }
    assert_eq!(
        server.post("/api/jobs", &json!({"origin": [["Model", "a"]]})).refusal(),
        (422, "origin".into())
    );
    assert!(hub.accept().is_err());
}

#[test]
fn models_are_found_in_the_hubs_cache_and_under_one_name_in_two_folders() {
    let folder = folder();
    let server = Running::new(folder.path());
    let (repository, commit) = (folder.path().join("hub/models--owner--dots"), "a".repeat(40));
    Checkpoint::tiny_ddpm().write(&repository.join("snapshots").join(&commit)).unwrap();
    std::fs::create_dir(repository.join("refs")).unwrap();
    std::fs::write(repository.join("refs/main"), commit).unwrap();
    Checkpoint::tiny_ddpm().write(&folder.path().join("models/more/dots")).unwrap();
    for (name, recorded) in
        [("owner/dots", "owner/dots"), ("more/dots", "dots"), ("DOTS [0a1b]", "dots")]
    {
        assert_eq!(
            server.make(&json!({"model": name, "steps": 1}))["pictures"][0]["model"],
            recorded
        );
    }
    let models = server.get("/v1/models").ok();
    let names = Vec::from_iter(models["data"].as_array().unwrap().iter().map(|it| &it["id"]));
    assert_eq!(names, ["dots", "more/dots", "owner/dots"]);
}

#[test]
fn what_is_past_a_limit_is_refused_before_it_is_read() {
    let folder = folder();
    let server = Running::new(folder.path());
    assert_eq!(server.send("POST /api/jobs", &[], &vec![b' '; (64 << 20) + 1]).status, 413);
    // A JPEG has no checksum over its size, so a small file can claim any.
    let mut jpeg = Vec::new();
    let dot = inkwash_diffusion::Picture::from_rgb(8, 8, vec![0; 192]).unwrap();
    dot.write(&mut jpeg, inkwash_diffusion::PictureFormat::JPEG).unwrap();
    let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    jpeg[frame + 5..frame + 9].copy_from_slice(&[8000u16.to_be_bytes(); 2].concat());
    let reply =
        server.post("/api/jobs", &json!({"init-image": data_url(&jpeg), "mask": data_url(&jpeg)}));
    assert!(reply.json()["error"]["message"].as_str().unwrap().contains("110 million pixels"));
    let small = inkwash_diffusion::Engine::builder().device(Device::Cpu).max_memory(200 << 20);
    let small = Running::of(folder.path(), builder(folder.path()).engine(small));
    let reply = small.post("/api/jobs", &json!({"init-image": data_url(&jpeg)}));
    assert!(reply.json()["error"]["message"].as_str().unwrap().contains("`max-memory`"));
    assert_eq!(server.get("/api/gallery?limit=501").status, 422);
    assert_eq!(server.get("/api/gallery?limit=some").refusal(), (400, String::new()));
}
