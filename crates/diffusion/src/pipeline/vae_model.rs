//! A VAE without its pipeline.

use std::ops::ControlFlow;

use inkwash_ops::Graph;
use inkwash_weights::{Kind, Model};

use crate::denoiser::{LATENTS, Rows};
use crate::family::ValueRange;
use crate::memory::{Budget, VaeRun};
use crate::model::config::Config;
use crate::model::{Autoencoder, Coverage};
use crate::request::limits::LONGEST_SIDE;
use crate::runtime::{Adapted, Monitor, Stage, Store};
use crate::{Engine, Error, Event, Result};

const PART: &str = "vae";

/// The VAE of Stable Diffusion, FLUX or Z-Image, for a program that has its own sampler.
///
/// Pictures have values from -1 to 1. Latents are the network's own, since a lone file does not
/// say which scale and shift its denoiser wants. FLUX.2's are packed and normalised, which its
/// weights do. Both are `[rows, height, width, channels]`.
///
/// Where it does not fit whole it runs in strips, with the same result. `watch` is as in
/// [`DenoiserModel::predict`](crate::DenoiserModel::predict).
pub struct VaeModel {
    engine: Engine,
    config: Autoencoder,
    adapted: Adapted,
}

impl VaeModel {
    /// Reads the config and the header of a VAE, or of the one in a checkpoint.
    pub fn new(model: &Model, engine: &Engine) -> Result<Self> {
        if model.kind()? != Some(Kind::Checkpoint) {
            model.require(Kind::Vae)?;
        }
        let mut file = Config::read(model, PART, "config.json")?;
        if !matches!(Autoencoder::new(&file)?, Autoencoder::Vae(_)) {
            let remedy = "use the full VAE of Stable Diffusion, FLUX or Z-Image";
            return Err(file.unsupported("_class_name", remedy));
        }
        file.set("scaling_factor", 1.0);
        file.set("shift_factor", 0.0);
        if model.is_file() {
            let tensors = model.tensors(PART)?;
            for layer in ["quant_conv", "post_quant_conv"] {
                file.set(
                    &format!("use_{layer}"),
                    tensors.shape(&format!("{layer}.weight")).is_some(),
                );
            }
        }
        let config = Autoencoder::new(&file)?;
        // It may be SDXL's, which overflows f16.
        let network =
            engine.network(PART, config.tensors(model, PART)?, ValueRange::Upcast.options());
        Ok(Self { engine: engine.clone(), config, adapted: Adapted::plain(&network) })
    }

    /// The channels of its latents.
    pub fn channels(&self) -> usize {
        self.config.latent_channels()
    }

    /// How many pixels one latent stands for, along each side.
    pub fn scale_factor(&self) -> usize {
        self.config.scale_factor()
    }

    /// The pictures of `latents`. Their values are not clamped.
    pub fn decode(
        &self,
        latents: &Rows,
        mut watch: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Rows> {
        let scale = self.scale_factor();
        let [rows, height, width] =
            sides(LATENTS, latents, self.channels(), [1, LONGEST_SIDE / scale])?;
        let pixels =
            self.run(self.config.decoder(height, width)?, Stage::Decode, latents, &mut watch)?;
        Rows::new([rows, height * scale, width * scale, 3], pixels)
    }

    /// The means of the latents of RGB `pictures`, whose sides are multiples of the scale factor.
    pub fn encode(
        &self,
        pictures: &Rows,
        mut watch: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Rows> {
        let scale = self.scale_factor();
        let [rows, height, width] = sides("pictures", pictures, 3, [scale, LONGEST_SIDE])?;
        let moments =
            self.run(self.config.encoder(height, width)?, Stage::Encode, pictures, &mut watch)?;
        let shape = [rows, height / scale, width / scale, self.channels()];
        Rows::new(shape, self.config.distribution(moments).0)
    }

    fn run(
        &self,
        graph: Graph,
        stage: Stage,
        rows: &Rows,
        watch: &mut dyn FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Vec<f32>> {
        let network = &self.adapted.network;
        let result = self.engine.with_stores(|stores| {
            let budget = Budget::new(stores, self.engine.limits());
            let empty = Store::new(&stores.backend, &self.adapted)?;
            let mut half = VaeRun::whole(graph.clone(), stage);
            let mut estimate =
                half.fit_alone(stores, &empty, stores.bytes_besides(network), &budget)?;
            if budget.excess(&estimate.peaks()) > 0 {
                stores.evict_all_but(&[]);
                half = VaeRun::whole(graph, stage);
                estimate = half.fit_alone(stores, &empty, 0, &budget)?;
            }
            if budget.excess(&estimate.peaks()) > 0 {
                return Err(budget.refusal([&estimate.peaks()[..]]));
            }
            stores.scratch = estimate.scratch();
            let (monitor, mut outputs) = (&mut Monitor::new(watch, false), Vec::new());
            for row in rows.values().chunks(half.graph.inputs()[0].ty().elements()) {
                outputs.extend(half.run(&self.adapted, row, stores, monitor)?);
            }
            Ok(outputs)
        });
        network.tensors().check_intact()?;
        result
    }
}

/// The rows, the height and the width of an input whose sides are multiples of `least`.
pub(super) fn sides(
    name: &str,
    input: &Rows,
    channels: usize,
    [least, most]: [usize; 2],
) -> Result<[usize; 3]> {
    let fits = |side: usize| (least..=most).contains(&side) && side.is_multiple_of(least);
    match *input.shape() {
        [rows, height, width, found] if found == channels && fits(height) && fits(width) => {
            Ok([rows, height, width])
        }
        ref shape => {
            let multiples =
                if least > 1 { format!(" that are multiples of {least}") } else { String::new() };
            let problem = format!(
                "has shape {shape:?}; give [rows, height, width, {channels}], with sides from {least} to {most}{multiples}"
            );
            Err(Error::input(name, problem))
        }
    }
}

impl std::fmt::Debug for VaeModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "VaeModel({} channels on {})", self.channels(), self.engine.device())
    }
}
