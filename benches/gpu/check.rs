//! What `run.py` cannot do with the `inkwash` command. It knows the back ends that are built beside it.

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use inkwash_benches::layers::{LAYERS, Layer};
use inkwash_conformance::suite;
use inkwash_diffusion::Device;
use inkwash_diffusion::ops::Backend;
use inkwash_synthetic::Checkpoint;

type Outcome = Result<(), Box<dyn Error>>;

const USAGE: &str =
    "usage: gpu-check conformance|layers DEVICE PRECISION, or gpu-check model FOLDER";
/// The same as in `torch_times.py`.
const LARGE_PRODUCTS: [Layer; 2] =
    [Layer::Linear(4096, 4096, 4096), Layer::Linear(8192, 8192, 8192)];
/// Long enough for a GPU's clock to rise.
const TIME_PER_LAYER: Duration = Duration::from_millis(300);

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match run(&Vec::from_iter(arguments.iter().map(String::as_str))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[&str]) -> Outcome {
    let (task, device, precision): (fn(&dyn Backend) -> Outcome, _, _) = match arguments {
        ["model", folder] => return Ok(Checkpoint::sd15_f16().write(folder.as_ref())?),
        ["conformance", device, precision] => (conformance, device, precision),
        ["layers", device, precision] => (layers, device, precision),
        _ => return Err(USAGE.into()),
    };
    let backend = device.parse::<Device>()?.open(precision.parse()?, None)?;
    println!("{}", backend.description());
    task(&*backend)
}

fn conformance(backend: &dyn Backend) -> Outcome {
    let mut failed = 0;
    for (name, group) in suite::ALL_GROUPS {
        match group(backend) {
            Ok(()) => println!("ok    {name}"),
            Err(failure) => {
                println!("FAIL  {name}: {failure}");
                failed += 1;
            }
        }
    }
    if failed == 0 { Ok(()) } else { Err(format!("{failed} groups failed").into()) }
}

/// Each layer's best time by the device's own clock.
fn layers(backend: &dyn Backend) -> Outcome {
    for layer in LARGE_PRODUCTS.iter().chain(LAYERS) {
        let mut prepared = layer.prepare(backend)?;
        let (mut best, start) = (prepared.time()?, Instant::now());
        while start.elapsed() < TIME_PER_LAYER {
            best = best.min(prepared.time()?);
        }
        let ((kind, shape), seconds) = (layer.name(), best.as_secs_f64());
        let rate = prepared.flops as f64 / seconds / 1e12;
        println!("{kind:<10}{shape:<36}{:9.3} ms{rate:9.2} TFLOP/s", 1e3 * seconds);
    }
    Ok(())
}
