//! The keys that choose the sampler, its schedule and its noise.

use inkwash_weights::excerpt;

use super::reader::Reader;
use crate::metadata::settings::Program;
use crate::{Convention, NoiseSource, Request, Sampler, Schedule};

/// Before this version of the web UI, a sampler's name said if its schedule was not the uniform one.
const FIRST_WITH_SCHEDULES: [u32; 2] = [1, 9];
/// A part of the name of a schedule that we lack, and the nearest of ours.
const NEAREST: [(&str, Schedule); 8] = [
    ("karras", Schedule::Karras),
    ("exponential", Schedule::Exponential),
    ("align", Schedule::AlignYourSteps),
    ("ays", Schedule::AlignYourSteps),
    ("beta", Schedule::Beta),
    ("turbo", Schedule::SgmUniform),
    ("lcm", Schedule::SgmUniform),
    ("tcd", Schedule::SgmUniform),
];

/// A request with only these settings.
pub(super) fn read(reader: &mut Reader<'_>) -> Request {
    let mut request = Request {
        steps: reader.parsed("Steps"),
        shift: reader.parsed("Shift"),
        eta: reader.parsed("Eta").or_else(|| reader.parsed("Eta DDIM")),
        ensd: reader.parsed("ENSD"),
        noise: reader.parsed("RNG"),
        ..Request::default()
    };
    let name = reader.take("Sampler", Some);
    let apart = reader.take("Schedule type", Some).or_else(|| reader.take("Scheduler", Some));
    let (sampler, joined) = name.map(|name| sampler(name, reader)).unzip();
    let automatic = |name: &&str| name.eq_ignore_ascii_case("automatic");
    let named = apart.filter(|name| !automatic(name)).map(|name| schedule(name, reader));
    (request.sampler, request.schedule) = (sampler, named.or(joined.flatten()));
    let name = name.unwrap_or_default();
    match reader.settings.program() {
        Program::Inkwash => ours(reader, request),
        // Nothing was sampled, as in a picture that was only enlarged.
        _ if request.steps.is_none() && sampler.is_none() => request,
        Program::WebUi | Program::Forge => web_uis(reader, request, name, apart.is_some()),
        Program::ComfyUi => comfy_uis(reader, request, name),
    }
}

/// With the schedule that its name ends in, as it does in older files.
fn sampler(name: &str, reader: &mut Reader<'_>) -> (Sampler, Option<Schedule>) {
    if let Ok(found) = Sampler::with_schedule(name) {
        return found;
    }
    // ComfyUI has two samplers where we have one with an eta.
    if let "euler_ancestral_cfg_pp" | "res_multistep_ancestral" = name {
        return sampler(&name.replace("_ancestral", ""), reader);
    }
    let (stem, ending) = name.rsplit_once([' ', '_']).unwrap_or_default();
    let schedule = ending.parse().ok();
    let lacking = if schedule.is_some() { stem } else { name };
    let nearest = Sampler::nearest(lacking);
    let lacking = excerpt(lacking);
    reader.warnings.push(format!(
        "the picture's sampler, {lacking}, is not implemented, so the nearest takes its place: {nearest}"
    ));
    (nearest, schedule)
}

fn schedule(name: &str, reader: &mut Reader<'_>) -> Schedule {
    name.parse().unwrap_or_else(|_| {
        let plain = name.to_lowercase();
        let nearest = NEAREST.iter().find(|(part, _)| plain.contains(part));
        let nearest = nearest.map_or(Schedule::Simple, |&(_, nearest)| nearest);
        // At its default of 1, its rho makes it that one. Another rho has a key of its own.
        if plain != "polyexponential" {
            let name = excerpt(name);
            reader.warnings.push(format!(
                "the picture's schedule, {name}, is not implemented, so the nearest takes its place: {nearest}"
            ));
        }
        nearest
    })
}

fn ours(reader: &mut Reader<'_>, request: Request) -> Request {
    Request {
        schedule: reader.parsed("Timestep spacing").or(request.schedule),
        sigmas: reader.parsed::<String>("Sigmas").map(Into::into),
        convention: reader.parsed("Convention"),
        noise: reader.parsed("Step noise").or(request.noise.filter(|&it| it != NoiseSource::Cpu)),
        ..request
    }
}

fn web_uis(reader: &mut Reader<'_>, mut request: Request, name: &str, has_key: bool) -> Request {
    let is_new = reader.settings.web_ui_version().is_some_and(|own| own >= FIRST_WITH_SCHEDULES);
    let is_automatic = has_key || is_new || name == "Restart";
    let own = automatic(name).map(|own| if is_automatic { own } else { Schedule::Linspace });
    request.schedule = match request.sampler {
        // These walk its timesteps, whatever the picture says.
        Some(Sampler::Ddim | Sampler::Pndm | Sampler::UniPc)
            if reader.settings.get("Version").is_some() =>
        {
            None
        }
        _ => request.schedule.or(own),
    };
    // It says so of the samplers that always do.
    if matches!(
        request.sampler,
        Some(Sampler::Dpm2 | Sampler::Dpm2Ancestral | Sampler::DpmPlusPlus3MSde)
    ) {
        reader.says("Discard penultimate sigma", "True");
    }
    if let Some(sampler @ (Sampler::Ddim | Sampler::Pndm | Sampler::UniPc | Sampler::Lcm)) =
        request.sampler
    {
        reader.warnings.push(another_variant("the web UI", sampler));
    }
    request.noise.get_or_insert(NoiseSource::Gpu);
    Request { convention: Some(Convention::WebUi), ..request }
}

/// The web UI's own schedule for a sampler, unless that is the uniform one.
fn automatic(sampler: &str) -> Option<Schedule> {
    let starts = |starts: &[&str]| starts.iter().any(|start| sampler.starts_with(start));
    let karras = starts(&["DPM++", "DPM2", "Restart"]).then_some(Schedule::Karras);
    starts(&["DPM++ 2M SDE", "DPM++ 3M SDE"]).then_some(Schedule::Exponential).or(karras)
}

fn comfy_uis(reader: &mut Reader<'_>, mut request: Request, name: &str) -> Request {
    if request.sampler == Some(Sampler::UniPc) {
        reader.warnings.push(another_variant("ComfyUI", Sampler::UniPc));
    }
    if reader.settings.get("Denoising strength").is_some() {
        let warning =
            "ComfyUI runs all of its steps at any strength, and here that share of them runs";
        reader.warnings.push(warning.into());
    }
    let is_ancestral = name.contains("ancestral")
        && matches!(request.sampler, Some(Sampler::EulerCfgPlusPlus | Sampler::ResMultistep));
    request.eta = request.eta.or(is_ancestral.then_some(1.0));
    // Its starting noise is always the CPU's. That of the steps is too for these samplers.
    let is_on_cpu = name.starts_with("dpmpp") && name.contains("sde") && !name.ends_with("_gpu");
    let adds_noise = request.sampler.is_some_and(|sampler| sampler.adds_noise(request.eta));
    request.noise = (adds_noise && !is_on_cpu).then_some(NoiseSource::Gpu);
    Request { convention: Some(Convention::ComfyUi), ..request }
}

fn another_variant(program: &str, sampler: Sampler) -> String {
    format!(
        "{program} has another variant of the sampler {sampler}, so the picture will differ slightly"
    )
}

/// Whether the programs differ only in how they round timesteps. The picture's settings then give
/// what the same settings give when they are typed.
pub(super) fn is_alike_everywhere(request: &Request) -> bool {
    request.sampler == Some(Sampler::DpmPlusPlus2M)
        && matches!(request.schedule, Some(Schedule::Karras | Schedule::Exponential))
        && request.init_image.is_none()
        && request.hires.is_none()
        && request.variation_strength.is_none()
}
