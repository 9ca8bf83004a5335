//! What a request finds done already.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use inkwash_diffusion::Engine;
use inkwash_diffusion::ops::{
    Backend, CompileOptions, DeviceValue, Executable, Footprint, Graph, ParameterSource, Patches,
    Result, Tensor, WeightStore,
};
use serde_json::json;

use crate::running::{Running, builder, folder_with_sd};

/// The CPU, which counts the graphs that it compiles. Weights are packed only by a compilation.
struct Counting<T>(T, Arc<AtomicUsize>);

impl Backend for Counting<inkwash_cpu::Cpu> {
    fn description(&self) -> String {
        self.0.description()
    }

    fn upload(&self, tensor: &Tensor) -> Result<DeviceValue> {
        self.0.upload(tensor)
    }

    fn download(&self, value: &DeviceValue) -> Result<Tensor> {
        self.0.download(value)
    }

    fn weight_store(&self, source: Arc<dyn ParameterSource>) -> Result<Box<dyn WeightStore>> {
        Ok(Box::new(Counting(self.0.weight_store(source)?, self.1.clone())))
    }

    fn poison_scratch(&self) -> Result<()> {
        self.0.poison_scratch()
    }
}

impl WeightStore for Counting<Box<dyn WeightStore>> {
    fn footprint(&self, graph: &Graph, options: CompileOptions) -> Result<Footprint> {
        self.0.footprint(graph, options)
    }

    fn compile(&self, graph: &Graph, options: CompileOptions) -> Result<Box<dyn Executable>> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.compile(graph, options)
    }

    fn set_patches(&self, patches: &Patches) -> Result<()> {
        self.0.set_patches(patches)
    }
}

#[test]
fn nothing_is_compiled_again_for_a_prompt_a_lora_another_api_or_after_another_model() {
    let (folder, compiled) = (folder_with_sd(), Arc::new(AtomicUsize::new(0)));
    let cpu = Counting(inkwash_cpu::Cpu::new(1.try_into().ok()).unwrap(), compiled.clone());
    let engine = Engine::builder().backend(Arc::new(cpu));
    let server = Running::of(folder.path(), builder(folder.path()).engine(engine));
    let request =
        |prompt| json!({"model": "sd", "prompt": prompt, "steps": 1, "seed": 1, "size": "32x32"});
    let first = server.file_of(&server.make(&request("a fox")));
    assert!(compiled.swap(0, Ordering::Relaxed) > 0);

    server.make(&request("a hare"));
    server.make(&request("a fox <lora:ink:1>"));
    server.make(&request("a fox <lora:wash:1>"));
    server.post("/v1/images/generations", &request("a crow")).ok();
    assert_eq!(compiled.load(Ordering::Relaxed), 0);

    server.make(&json!({"model": "dots", "steps": 1}));
    compiled.store(0, Ordering::Relaxed);
    assert!(server.file_of(&server.make(&request("a fox"))) == first);
    assert_eq!(compiled.load(Ordering::Relaxed), 0);
}
