#[cfg(feature = "hub")]
mod on_hub;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::contents::Contents;
#[cfg(feature = "hub")]
use crate::hub::{Hub, Repository};
use crate::network::Network;
use crate::shards::ShardIndex;
use crate::single::SingleFile;
use crate::transformer::Family;
use crate::{Config, Error, Kind, Result, Tensors, UpscalerNetwork, recognise, upscaler};

/// What diffusers and transformers call a part's weights.
const WEIGHT_STEMS: [&str; 3] = ["diffusion_pytorch_model", "model", "pytorch_model"];

/// What diffusers and peft call a LoRA.
const LORA_STEMS: [&str; 2] = ["pytorch_lora_weights", "adapter_model"];

/// How those names end, best first: diffusers loads the plain variant by default.
const WEIGHT_ENDINGS: [&str; 10] = [
    "safetensors",
    "safetensors.index.json",
    "fp16.safetensors",
    "safetensors.index.fp16.json",
    "fp16.safetensors.index.json",
    "bin",
    "bin.index.json",
    "fp16.bin",
    "bin.index.fp16.json",
    "fp16.bin.index.json",
];

const TOKENIZER_FILES: [&str; 6] = [
    "tokenizer.json",
    "vocab.json",
    "merges.txt",
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
];

/// A model in diffusers' layout, in a folder or on the hub, or a single file that stands for one.
///
/// A *part* is a subfolder, such as `unet`; `""` is the model's top folder. Where the model has no
/// such subfolder, the part's files are looked for in the top folder. A hub model's files are
/// fetched when they are first asked for.
///
/// A single file has its family's published configs, and its tensors have diffusers' names. Other
/// files can [fill](Self::fill) the parts that it lacks, or take the place of a model's own.
#[derive(Debug)]
pub struct Model {
    name: String,
    /// The folder, or the single file.
    folder: PathBuf,
    single: Option<SingleFile>,
    /// A `tokenizer.json` by itself.
    tokenizer: Option<Config>,
    replacements: Vec<Replacement>,
    #[cfg(feature = "hub")]
    repository: Option<Repository>,
}

/// A part that is taken from another model.
#[derive(Debug)]
pub(crate) struct Replacement {
    pub(crate) part: &'static str,
    pub(crate) model: Arc<Model>,
    /// What that model calls it.
    pub(crate) source: &'static str,
    /// Whether only the weights are taken.
    pub(crate) keeps_config: bool,
}

impl Model {
    /// Opens a folder or a file, or else a hub id with the environment's settings and no progress reports.
    pub fn open(name: impl AsRef<Path>) -> Result<Self> {
        #[cfg(feature = "hub")]
        return Hub::from_env().open(name);
        #[cfg(not(feature = "hub"))]
        Self::from_path(name)
    }

    /// Opens a folder or a single file, and never uses the network.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !path.try_exists().map_err(Error::io("open", path))? {
            return Err(Error::NotFound(path.to_owned()));
        }
        let is_tokenizer = |file: &Config| {
            ["\"added_tokens\"", "\"vocab\""].iter().all(|key| file.text().contains(key))
        };
        let is_json = ShardIndex::is_index(path) && !path.is_dir();
        let tokenizer = is_json.then(|| Config::read(path)).transpose()?.filter(is_tokenizer);
        let file =
            (!path.is_dir() && tokenizer.is_none()).then(|| Tensors::open(path)).transpose()?;
        let single = file.map(|file| SingleFile::new(recognise::contents(&file), file));
        // "." and ".." have no name of their own until they are resolved.
        let resolved = path.canonicalize().unwrap_or_default();
        let name = match single {
            Some(_) => path.file_stem(),
            None => path.file_name().or(resolved.file_name()),
        };
        Ok(Self {
            name: name.unwrap_or_default().to_string_lossy().into_owned(),
            folder: path.to_owned(),
            single,
            tokenizer,
            replacements: Vec::new(),
            #[cfg(feature = "hub")]
            repository: None,
        })
    }

    /// A file that has a UNet and no text encoder, as a checkpoint that lacks its other parts. It is
    /// for a program whose text encoders run elsewhere. Any other model gives `None`.
    pub fn lone_denoiser(&self) -> Option<Self> {
        Some(Self {
            name: self.name.clone(),
            folder: self.folder.clone(),
            single: Some(self.single.as_ref()?.lone_unet()?),
            tokenizer: None,
            replacements: Vec::new(),
            #[cfg(feature = "hub")]
            repository: None,
        })
    }

    /// The tensors of an adapter of this kind.
    pub(crate) fn open_adapter(path: &Path, kind: Kind) -> Result<Tensors> {
        let model = match Self::from_path(path) {
            Err(Error::NotFound(path)) => {
                let problem = "cannot be found; give the path of its file".into();
                Err(Error::Adapter { path, problem })
            }
            opened => opened,
        }?;
        let contents = model.contents()?.unwrap_or(Contents::other("a folder"));
        contents.require(kind, path)?;
        model.adapter_tensors()
    }

    /// A single file's tensors, or those of the LoRA in a folder.
    pub(crate) fn adapter_tensors(&self) -> Result<Tensors> {
        self.single_file().cloned().map_or_else(|| self.weights("", &LORA_STEMS), Ok)
    }

    #[cfg(feature = "hub")]
    fn from_repository(repository: Repository) -> Self {
        let (name, folder) = (repository.id().to_owned(), repository.snapshot());
        let (single, tokenizer, replacements) = Default::default();
        Self { name, folder, single, tokenizer, replacements, repository: Some(repository) }
    }

    /// The hub id, the folder's own name without the path to it, or the file's stem.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a single file of weights, with or without parts from other files.
    pub fn is_file(&self) -> bool {
        self.single.is_some()
    }

    /// A sentence on a single file's prediction type, if the file is marked with one or it had to
    /// be guessed.
    pub fn prediction_note(&self) -> Option<&str> {
        self.single.as_ref()?.training.note.as_deref()
    }

    /// Whether the [prediction type](Self::prediction_note) was guessed from the weights.
    pub fn prediction_is_guessed(&self) -> bool {
        self.single.as_ref().is_some_and(|single| single.training.is_guessed)
    }

    /// What it is, or `None` for a folder whose configs do not say.
    pub fn kind(&self) -> Result<Option<Kind>> {
        Ok(self.contents()?.map(|contents| contents.kind))
    }

    /// Fails with [`Error::WrongKind`] if it cannot be used as `kind`.
    pub fn require(&self, kind: Kind) -> Result<()> {
        match self.contents()? {
            _ if self.single.as_ref().is_some_and(|single| single.serves_as(kind)) => Ok(()),
            Some(own) if !self.is_file() && own.kind.can_hold(kind) => Ok(()),
            Some(own) => own.require(kind, self.origin().as_ref()),
            None => Ok(()),
        }
    }

    /// What it is, unless it is a folder that does not say.
    pub(crate) fn contents(&self) -> Result<Option<Contents>> {
        if let Some(single) = &self.single {
            return Ok(Some(single.contents.clone()));
        }
        let kind = if self.tokenizer.is_some() {
            Some(Kind::Tokenizer)
        } else if self.index()?.is_some() {
            Some(Kind::Checkpoint)
        } else if let Some(config) = self.optional_config("", "config.json")? {
            let config: serde_json::Value = config.parse()?;
            if let Some(network) = Network::of_config(&config).filter(|n| n.class.is_text_encoder())
            {
                return Ok(Some(Contents::new(Kind::TextEncoder, None).with_noun(network)));
            }
            match config["_class_name"].as_str() {
                Some(class) if class.starts_with("Autoencoder") => Some(Kind::Vae),
                Some("ControlNetModel") => Some(Kind::ControlNet),
                _ => None,
            }
        } else {
            let has = |name: &str| self.folder.join(name).is_file();
            let lora = weight_names(&LORA_STEMS).iter().any(|name| has(name)).then_some(Kind::Lora);
            lora.or((has("tokenizer.json") || has("vocab.json")).then_some(Kind::Tokenizer))
        };
        Ok(kind.map(|kind| Contents::new(kind, None)))
    }

    /// The list of a checkpoint's parts. A modular pipeline's file has another name.
    pub(crate) fn index(&self) -> Result<Option<Config>> {
        match self.optional_config("", "model_index.json")? {
            None => self.optional_config("", "modular_model_index.json"),
            found => Ok(found),
        }
    }

    /// The folder, the single file, or a hub model's snapshot in the cache.
    pub(crate) fn path(&self) -> &Path {
        &self.folder
    }

    /// A single file's tensors, under the file's own names.
    pub(crate) fn single_file(&self) -> Option<&Tensors> {
        self.single.as_ref().map(|single| &single.file)
    }

    /// A lone transformer's family.
    pub(crate) fn family(&self) -> Option<&'static Family> {
        self.single.as_ref()?.family
    }

    /// The other networks that a lone transformer runs with, each with its part.
    pub(crate) fn needs(&self) -> &[(&'static str, Network)] {
        self.single.as_ref().map_or(&[], |single| &single.needs)
    }

    /// False for a part whose weights a single file lacks.
    pub(crate) fn has(&self, part: &str) -> bool {
        self.is_replaced(part) || self.single.as_ref().is_none_or(|single| single.has(part))
    }

    pub(crate) fn replace(&mut self, replacement: Replacement) {
        self.replacements.insert(0, replacement);
    }

    pub(crate) fn is_replaced(&self, part: &str) -> bool {
        self.replacement(part).is_some()
    }

    fn replacement(&self, part: &str) -> Option<&Replacement> {
        self.replacements.iter().find(|replacement| replacement.part == part)
    }

    /// The other model that a part's text file comes from, if any.
    fn replacement_for(&self, part: &str, file: &str) -> Option<&Replacement> {
        // Some pipelines keep their tokenizer under `processor`, or with the text encoder.
        let is_tokenizer = TOKENIZER_FILES.contains(&file) && !part.starts_with("tokenizer");
        self.replacement(if is_tokenizer { "tokenizer" } else { part }).filter(|r| !r.keeps_config)
    }

    /// Reads a part's text file, such as `config("unet", "config.json")`.
    pub fn config(&self, part: &str, file: &str) -> Result<Config> {
        if self.single.is_some()
            || self.tokenizer.is_some()
            || self.replacement_for(part, file).is_some()
        {
            let lacks = || match (self.replacement_for(part, file), &self.single) {
                (Some(other), _) => other.model.missing(file.into()),
                (None, Some(single)) => single.lacks(part),
                (None, None) => self.missing(file.into()),
            };
            return self.optional_config(part, file)?.ok_or_else(lacks);
        }
        let found = self.locate(part, &[file], |_| true)?;
        Config::read(self.fetch(&found.ok_or_else(|| self.missing(join(part, file)))?)?)
    }

    /// As [`config`](Self::config), for a file that a model may lack.
    pub fn optional_config(&self, part: &str, file: &str) -> Result<Option<Config>> {
        if let Some(Replacement { model, source, .. }) = self.replacement_for(part, file) {
            let found = model.optional_config(source, file)?;
            // Only the model's own config may say which token pads.
            if found.is_some() || file != "tokenizer_config.json" {
                return Ok(found);
            }
        }
        if let Some(single) = &self.single {
            return Ok(single.config(part, file));
        }
        if let Some(tokenizer) = &self.tokenizer {
            return Ok((file == "tokenizer.json").then(|| tokenizer.clone()));
        }
        let found = match self.locate(part, &[file], |_| true) {
            // We keep the hub's list of files, so only a cache that the Python client filled can
            // leave the question open. That client takes all of a part's configs or none.
            #[cfg(feature = "hub")]
            Err(Error::Download { cause, .. })
                if cause.is_unreached() && self.folder.join(part).is_dir() =>
            {
                None
            }
            found => found?,
        };
        found.map(|file| Config::read(self.fetch(&file)?)).transpose()
    }

    /// Maps a part's weights, from one file or from shards.
    pub fn tensors(&self, part: &str) -> Result<Tensors> {
        match (self.replacement(part), &self.single) {
            (Some(other), _) => other.model.tensors(other.source),
            (None, Some(single)) => single.tensors(part),
            (None, None) => self.weights(part, &WEIGHT_STEMS),
        }
    }

    /// An upscaler's network, and its tensors under Real-ESRGAN's names. Anything else is refused
    /// with [`Error::WrongKind`].
    pub fn upscaler(&self) -> Result<(UpscalerNetwork, Tensors)> {
        let contents = self.contents()?.unwrap_or(Contents::other("a folder"));
        let file = self.single_file().filter(|_| contents.kind == Kind::Upscaler);
        let found = file.and_then(upscaler::read).and_then(Result::ok);
        found.ok_or_else(|| contents.refusal(Kind::Upscaler, self.origin().as_ref()))
    }

    /// As [`tensors`](Self::tensors), but a hub model's weights are not downloaded.
    pub(crate) fn local_tensors(&self, part: &str) -> Result<Tensors> {
        #[cfg(feature = "hub")]
        if self.repository.is_some() {
            return Self::from_path(&self.folder)?.tensors(part);
        }
        self.tensors(part)
    }

    fn weights(&self, part: &str, stems: &[&str]) -> Result<Tensors> {
        Tensors::open(self.fetch_weights(&self.locate_weights(part, stems)?)?)
    }

    fn locate_weights(&self, part: &str, stems: &[&str]) -> Result<String> {
        let names = weight_names(stems);
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let missing = || self.missing(format!("{} or {}", join(part, names[0]), names[1]));
        self.locate(part, &names, has_all_shards)?.ok_or_else(missing)
    }

    /// [`fetch`](Self::fetch), with the shards that an index names.
    fn fetch_weights(&self, file: &str) -> Result<PathBuf> {
        let shards = self.shards(file)?;
        #[cfg(feature = "hub")]
        self.download_weights(&shards)?;
        shards.iter().try_for_each(|shard| self.fetch(shard).map(drop))?;
        self.fetch(file)
    }

    /// The files that an index names, or else `file` itself.
    fn shards(&self, file: &str) -> Result<Vec<String>> {
        if !(ShardIndex::is_index(file.as_ref()) && file.contains(".index.")) {
            return Ok(vec![file.into()]);
        }
        let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
        let index = ShardIndex::read(&self.fetch(file)?)?;
        Ok(index.shards().into_iter().map(|shard| join(folder, shard)).collect())
    }

    /// The first of `names` that the part has, as a path inside the model. One that is on disk
    /// and `is_ready` comes before any that would take a download.
    fn locate(
        &self,
        part: &str,
        names: &[&str],
        is_ready: fn(&Path) -> bool,
    ) -> Result<Option<String>> {
        let first = |has: &dyn Fn(&str) -> bool| {
            let folder = if self.is_known_folder(part) { part } else { "" };
            names.iter().map(|name| join(folder, name)).find(|file| has(file))
        };
        let is_on_disk = |file: &str| self.folder.join(file).is_file();
        if let Some(file) = first(&|file| is_on_disk(file) && is_ready(&self.folder.join(file))) {
            return Ok(Some(file));
        }
        #[cfg(feature = "hub")]
        if let Some(repository) = &self.repository {
            let listing = repository.listing(&join(part, names[0]))?;
            return Ok(first(&|file| listing.has_file(file)));
        }
        Ok(first(&is_on_disk))
    }

    fn is_known_folder(&self, part: &str) -> bool {
        #[cfg(feature = "hub")]
        if let Some(listing) = self.repository.as_ref().and_then(Repository::known_listing) {
            return listing.has_folder(part);
        }
        self.folder.join(part).is_dir()
    }

    /// Where `file` is on disk, after downloading it if need be.
    fn fetch(&self, file: &str) -> Result<PathBuf> {
        let path = self.folder.join(file);
        if path.is_file() {
            return Ok(path);
        }
        #[cfg(feature = "hub")]
        if let Some(repository) = &self.repository
            && repository.listing(file)?.has_file(file)
        {
            return repository.download(&[file]).map(|()| path);
        }
        Err(self.missing(file.to_owned()))
    }

    pub(crate) fn missing(&self, file: String) -> Error {
        Error::MissingFile { model: self.origin(), file }
    }

    /// The model as its user named it.
    fn origin(&self) -> String {
        #[cfg(feature = "hub")]
        if self.repository.is_some() {
            return self.name.clone();
        }
        self.folder.display().to_string()
    }
}

fn weight_names(stems: &[&str]) -> Vec<String> {
    let named = |ending| stems.iter().map(move |stem| format!("{stem}.{ending}"));
    WEIGHT_ENDINGS.iter().flat_map(named).collect()
}

fn join(folder: &str, file: &str) -> String {
    if folder.is_empty() { file.to_owned() } else { format!("{folder}/{file}") }
}

/// False for an index that came without its shards, as when only `*.json` was downloaded.
fn has_all_shards(path: &Path) -> bool {
    let is_beside = |shard: &&str| path.with_file_name(shard).is_file();
    // An unreadable index counts as ready, so that it is reported and not passed over.
    !ShardIndex::is_index(path)
        || ShardIndex::read(path).map_or(true, |index| index.shards().iter().all(is_beside))
}
