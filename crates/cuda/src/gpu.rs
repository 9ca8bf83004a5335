//! One GPU's streams, and all that is loaded on them.

use std::sync::Arc;

use inkwash_cuda_sys::{Device, Stream, cublaslt, cudnn, nvrtc};

use crate::autotune::Autotuner;
use crate::cache::Cache;
use crate::error::Result;
use crate::libraries::Libraries;
use crate::link::Link;
use crate::modules::Modules;
use crate::staging::Staging;
use crate::values::Pool;

pub(crate) struct Gpu {
    pub stream: Stream,
    pub staging: Staging,
    pub pool: Arc<Pool>,
    pub link: Link,
    pub libraries: Libraries,
    pub modules: Modules,
    pub autotuner: Autotuner,
}

impl Gpu {
    pub(crate) fn new(device: &Device) -> Result<Self> {
        // Before a context takes any memory, so that a missing library is found out quickly.
        let versions = (nvrtc::version()?, cublaslt::version()?, cudnn::version()?);
        let (stream, cache) = (Stream::new(device)?, Cache::new());
        Ok(Self {
            staging: Staging::new(&stream, Stream::new(device)?),
            pool: Pool::new(&stream),
            link: Link::new(&stream),
            libraries: Libraries::new(&stream)?,
            modules: Modules::new(&stream, device.architecture(), cache.clone()),
            autotuner: Autotuner::new(&stream, cache, format!("{} {versions:?}", device.name())),
            stream,
        })
    }
}
