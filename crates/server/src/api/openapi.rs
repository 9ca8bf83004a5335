//! The OpenAPI description of our own API. The request's schema comes from the library's table of settings.

use inkwash_diffusion::{Request, Setting, SettingKind};
use serde_json::{Value, json};

use crate::form::Object;
use crate::limits::LONGEST_PAGE;

/// The method and the path, the schemas of the body and of the reply, and what it does. A reply that
/// is no JSON has its media type in place of a schema.
const ROUTES: [(&str, &str, &str, &str); 19] = [
    (
        "get /server",
        "",
        "Server",
        "The version, the device, the folders, the defaults and the limits",
    ),
    ("get /settings", "", "Settings", "The settings of a request"),
    ("get /models", "", "Models", "The weights that a request may name"),
    ("post /downloads", "Download", "Job", "Queues the download of a suggested model"),
    ("get /jobs", "", "Jobs", "The jobs that wait or run, and the latest that have ended"),
    ("post /jobs", "Request", "Job", "Queues a request for pictures"),
    ("get /jobs/{id}", "", "Job", "One job"),
    ("post /jobs/{id}/cancel", "", "Job", "Cancels a job; its finished pictures are kept"),
    ("post /upscales", "Upscale", "Job", "Queues the enlargement of a picture"),
    (
        "get /events",
        "",
        "text/event-stream",
        "The event `jobs` with all Jobs, and then `job` with a Job at each change",
    ),
    ("get /gallery", "", "Page", "The output folder's pictures, newest first"),
    (
        "get /gallery/{name}",
        "",
        "Details",
        "One picture, with the request and the command that make it again",
    ),
    ("delete /gallery/{name}", "", "Trash", "Moves a picture to the trash"),
    ("get /gallery/{name}/file", "", "image/*", "A picture's file"),
    ("get /gallery/{name}/thumbnail", "", "image/jpeg", "A small copy of a picture"),
    ("post /trash/{id}/restore", "", "Item", "Puts a deleted picture back"),
    ("post /recipes", "Source", "Recipe", "The request in a picture's settings, or in pasted ones"),
    (
        "post /strokes",
        "Sketch",
        "image/png",
        "The strokes of a scan or a photo of a drawing, white on black",
    ),
    ("get /openapi.json", "", "application/json", "This description"),
];

pub(super) fn description() -> Value {
    let mut paths = json!({});
    for (route, body, reply, summary) in ROUTES {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        paths[format!("/api{path}")][method] = operation(route, body, reply, summary);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "inkwash", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "security": [{}, {"bearer": []}, {"basic": []}],
        "components": {
            "schemas": schemas(),
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "basic": {"type": "http", "scheme": "basic"},
            },
        },
    })
}

fn operation(route: &str, body: &str, reply: &str, summary: &str) -> Value {
    let content = |schema: &str| match schema.contains('/') {
        true => json!({schema: {}}),
        false => json!({"application/json": {"schema": of(schema)}}),
    };
    let query = |name, schema, about| json!({"name": name, "in": "query", "schema": schema, "description": about});
    let in_path = route.split(['{', '}']).skip(1).step_by(2);
    let mut parameters =
        Vec::from_iter(in_path.map(
            |name| json!({"name": name, "in": "path", "required": true, "schema": of("string")}),
        ));
    let mut operation = json!({"summary": summary, "responses": {
        "200": {"description": "Done", "content": content(reply)},
        "default": {"description": "Refused, or failed", "content": content("Error")},
    }});
    if !body.is_empty() {
        operation["requestBody"] = json!({"required": true, "content": content(body)});
    }
    if !body.is_empty() && reply == "Job" {
        let about = "Reply once the job has ended, and cancel it if the client leaves";
        parameters.push(query("wait", of("boolean"), about));
        operation["responses"]["202"] = json!({"description": "Queued", "content": content(reply)});
    }
    match route {
        "get /gallery" => parameters.extend([
            query("search", of("string"), "Words that must all be in the name or the settings"),
            query("offset", of("integer"), "How many to pass over"),
            query(
                "limit",
                json!({"type": "integer", "maximum": LONGEST_PAGE, "default": 100}),
                "How many",
            ),
        ]),
        "post /recipes" => {
            let about = "What will run it if the server lacks its own; else the default model";
            parameters.push(query("model", of("string"), about))
        }
        "get /gallery/{name}/file" => {
            parameters.push(query("download", of("boolean"), "As an attachment"))
        }
        _ => {}
    }
    operation["parameters"] = parameters.into();
    operation
}

/// The schema of `string`, of `Job`, of a list as in `Job[]`, or of what may be null as in `Job?`.
fn of(name: &str) -> Value {
    match (name.strip_suffix('?'), name.strip_suffix("[]")) {
        (Some(name), _) => json!({"anyOf": [of(name), of("null")]}),
        (_, Some(name)) => json!({"type": "array", "items": of(name)}),
        _ if name.starts_with(char::is_lowercase) => json!({"type": name}),
        _ => json!({"$ref": format!("#/components/schemas/{name}")}),
    }
}

/// From `key:type` for each key. Those after a `|` may be absent.
fn object(fields: &str) -> Value {
    let pairs = |fields: &str| {
        let pairs = fields.split_whitespace().filter_map(|field| field.split_once(':'));
        Object::from_iter(pairs.map(|(key, kind)| (key.into(), of(kind))))
    };
    let required = pairs(fields.split('|').next().unwrap_or_default());
    json!({"type": "object", "properties": pairs(fields), "required": Vec::from_iter(required.keys())})
}

fn setting(setting: &Setting) -> Value {
    let one = match setting.kind() {
        SettingKind::Whole => json!({"type": "integer"}),
        SettingKind::Decimal => of("number"),
        SettingKind::Switch => of("boolean"),
        SettingKind::Choice(names) => json!({"type": "string", "enum": names}),
        SettingKind::Weights => of("Name"),
        SettingKind::Lora => object("file:Name | scale:number text-scale:number"),
        SettingKind::Picture => of("Picture"),
        SettingKind::Sides => {
            json!({"type": "array", "items": of("integer"), "minItems": 4, "maxItems": 4})
        }
        _ => of("string"),
    };
    let mut schema =
        if setting.is_repeatable() { json!({"type": "array", "items": one}) } else { one };
    schema["description"] = setting.help().into();
    schema
}

fn schemas() -> Value {
    let settings = Request::settings().iter().map(|it| (it.name().to_owned(), setting(it)));
    let names = |names: &[&str]| json!({"type": "string", "enum": names});
    json!({
        "Request": {
            "type": "object",
            "description": "The command's long flags, with its help. Weights are a Name, and never a path.",
            "properties": Object::from_iter(settings),
            "additionalProperties": false,
        },
        "Name": {"type": "string", "description": "A name that /api/models lists"},
        "Picture": {"type": "string", "description": "A file in base64, as a data: URL or bare, or gallery:NAME"},
        "Problem": object("message:string setting:string?"),
        "Error": object("error:Problem"),
        "Server": object("version:string device:string output:string model_dirs:string[] defaults:Request limits:Limits"),
        "Limits": object("body_bytes:integer picture_pixels:integer count:integer queue:integer"),
        "Settings": object("settings:Setting[]"),
        "Setting": object("name:string help:string heading:string? kind:string repeatable:boolean choices:string[] weights:string?"),
        "Models": object("default:Name? models:Model[] suggested:Suggestion[]"),
        "Model": object("name:Name setting:string? family:string? kind:string | defaults:Request multiple:integer unsupported:string[] samplers:string[] problem:string"),
        "Suggestion": object("name:string about:string gigabytes:number installed:boolean"),
        "Download": object("model:string"),
        "Upscale": object("picture:Picture upscaler:Name"),
        "Jobs": object("jobs:Job[]"),
        "Job": object("id:string kind:Kind state:State request:object created:number progress:Progress? preview:string? pictures:Item[] notes:string[] error:Problem? seconds:number?"),
        "Kind": names(&["generate", "upscale", "download"]),
        "State": names(&["queued", "running", "done", "failed", "cancelled"]),
        "Progress": object("stage:string done:integer total:integer seconds_left:number? file:string?"),
        "Page": object("total:integer pictures:Item[]"),
        "Item": object("name:string picture:Picture url:string thumbnail:string width:integer height:integer modified:number prompt:string model:string? seed:integer?"),
        "Recipe": object("request:Request? settings:string? command:string? warnings:string[]"),
        "Details": {"allOf": [of("Item"), of("Recipe"), object("before:Item?")]},
        "Trash": object("trash:string"),
        "Source": {"oneOf": [object("picture:Picture"), object("text:string")]},
        "Sketch": object("picture:Picture"),
    })
}
