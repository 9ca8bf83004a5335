use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use inkwash_cpu::Cpu;
use inkwash_ops::{self as ops, Backend, DeviceValue, ParameterSource, Tensor, WeightStore};
use inkwash_synthetic::Checkpoint;

use super::*;
use crate::{Device, Picture};

/// The CPU, posing as a GPU that computes in f16.
struct Gpu {
    cpu: Cpu,
    free: Option<u64>,
    spoils_next_result: AtomicBool,
}

impl Backend for Gpu {
    fn description(&self) -> String {
        "gpu".into()
    }

    fn free_memory(&self) -> Option<u64> {
        self.free
    }

    fn uses_half(&self) -> bool {
        true
    }

    fn upload(&self, tensor: &Tensor) -> ops::Result<DeviceValue> {
        self.cpu.upload(tensor)
    }

    fn download(&self, value: &DeviceValue) -> ops::Result<Tensor> {
        let result = self.cpu.download(value)?;
        match self.spoils_next_result.swap(false, Ordering::Relaxed) {
            true => Tensor::from_f32(value.shape(), &vec![f32::NAN; result.ty().elements()]),
            false => Ok(result),
        }
    }

    fn select_rows(&self, value: &DeviceValue, rows: &[Option<usize>]) -> ops::Result<DeviceValue> {
        self.cpu.select_rows(value, rows)
    }

    fn weight_store(&self, source: Arc<dyn ParameterSource>) -> ops::Result<Box<dyn WeightStore>> {
        self.cpu.weight_store(source)
    }

    fn poison_scratch(&self) -> ops::Result<()> {
        Ok(())
    }
}

struct Outcome {
    result: Result<()>,
    notes: Vec<String>,
    pictures: Vec<Picture>,
    device: String,
}

/// Makes three pictures, and checks that they are the CPU's. The GPU gives NaN after the first.
fn generate(free: Option<u64>, precision: Precision, is_auto: bool) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    Checkpoint::tiny_sd1().write(folder.path()).unwrap();
    let cpu = Cpu::new(None).unwrap();
    let gpu = Arc::new(Gpu { cpu, free, spoils_next_result: false.into() });
    let engine = Engine::builder().precision(precision).on(gpu.clone(), is_auto);
    let mut pipeline = Pipeline::builder(folder.path()).engine(&engine).build().unwrap();
    let request = Request::new("a fox").width(16).height(16).steps(2).count(3).batch(2);
    let (mut notes, mut pictures, mut starts) = (Vec::new(), Vec::new(), 0);
    let result = pipeline.generate_with(&request, |event| {
        match event {
            Event::Note { text } => notes.push(text),
            Event::Started { .. } => starts += 1,
            Event::Picture { index, picture } => {
                assert_eq!((index, starts), (pictures.len(), 1));
                gpu.spoils_next_result.store(index == 0, Ordering::Relaxed);
                pictures.push(picture);
            }
            _ => {}
        }
        ControlFlow::Continue(())
    });
    if !pictures.is_empty() {
        let seed = pipeline.report().seed.unwrap();
        let mut plain = Pipeline::builder(folder.path()).device(Device::Cpu).build().unwrap();
        let expected = plain.generate(&request.seed(seed)).unwrap();
        assert!(pictures.iter().zip(&expected).all(|(a, b)| a.rgb() == b.rgb()));
    }
    Outcome { result, notes, pictures, device: pipeline.report().device.clone() }
}

#[test]
fn a_job_that_is_too_large_for_autos_gpu_runs_on_the_cpu() {
    let Outcome { result, notes, pictures, device } = generate(Some(1), Precision::Auto, true);
    assert!(result.is_ok() && pictures.len() == 3 && device.starts_with("cpu"));
    assert!(notes[0].starts_with("this runs on the processor, since on the GPU this job needs"));

    // A device that was named, and a precision that the CPU lacks.
    for (precision, is_auto) in [(Precision::Auto, false), (Precision::F16, true)] {
        let Outcome { result, notes, .. } = generate(Some(1), precision, is_auto);
        assert!(matches!(result, Err(Error::Memory { .. })) && notes.is_empty());
    }
}

#[test]
fn after_nan_in_f16_the_other_pictures_are_made_in_a_wider_type() {
    let Outcome { result, notes, pictures, .. } = generate(None, Precision::Auto, false);
    result.unwrap();
    let is_half = pictures.iter().map(|picture| picture.settings().contains("Precision: f16"));
    assert_eq!(Vec::from_iter(is_half), [true, false, false]);
    assert!(notes.iter().any(|note| note.contains("gave NaN in f16, so the model runs in")));

    let Outcome { result, pictures, .. } = generate(None, Precision::F16, false);
    assert!(matches!(result, Err(Error::NotFinite { .. })) && pictures.len() == 1);
}
