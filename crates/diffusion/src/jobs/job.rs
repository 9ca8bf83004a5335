//! From flags, a picture's settings and `config.toml`, in that order of precedence, to a request.

use std::path::Path;

use super::{Flags, Given};
use crate::{Error, OutputPattern, PictureFormat, Precision, Recipe, Request, Result};

/// A checked request, and how to run it. [`Defaults::job`](super::Defaults::job) makes one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    /// Their precision is the one that the request needs.
    pub flags: Flags,
    /// It has a model and a seed. Its pictures are not read yet, and may be folders.
    pub request: Request,
    has_random_seed: bool,
    /// A default for the quality is no mistake where the format has none.
    has_typed_quality: bool,
    /// About the picture of `from`, or the settings that were pasted as the prompt.
    pub warnings: Vec<String>,
}

impl Job {
    pub(super) fn new(typed: &Given, config: &Given, spare_seeds: [u64; 2]) -> Result<Self> {
        let all = typed.clone().or(config);
        let mut flags = all.parse()?;
        let mut request = flags.request.clone().count(flags.count());
        let (mut precision, mut warnings) = (request.precision_for(flags.precision), Vec::new());
        let picture = flags.from.as_ref().map(Recipe::from_png).transpose()?;
        let recipes = Vec::from_iter(Recipe::pasted(&request).into_iter().chain(picture));
        if let Some(first) = recipes.first() {
            // What a picture lacks, such as a LoRA, is a setting of it too, so defaults add nothing.
            let typed = typed.parse()?;
            request = typed.request.count(flags.count());
            let asked = first.precision_for(request.precision_for(typed.precision));
            precision = if asked == Precision::Auto { flags.precision } else { asked };
            for recipe in recipes {
                let mut recipe = flags.model_dir.iter().fold(recipe, Recipe::model_dir);
                recipe.reader = flags.engine().picture_reader();
                warnings.extend(recipe.warnings_for(&request));
                request = recipe.fill_in(request)?;
            }
            request.model = request.model.or(flags.request.model.clone());
        }
        flags.precision = precision;
        // `-1` also overrides a picture's seed or a default.
        let has_random_seed =
            request.seed.is_none() || all.get("seed").iter().any(|it| it == "-1" || it == "random");
        if has_random_seed {
            request = request.seed(spare_seeds[0]);
        }
        request.check()?;
        let request = request.with_default_model()?.with_spare_seeds(spare_seeds);
        let has_typed_quality = !typed.get("quality").is_empty();
        Ok(Self { flags, request, has_random_seed, has_typed_quality, warnings })
    }

    /// A warning if it was given a quality that its files' `format` has no use for.
    pub fn note_on_quality(&self, format: PictureFormat) -> Option<String> {
        (self.has_typed_quality && !matches!(format, PictureFormat::Jpeg { .. }))
            .then(|| format!("the setting `quality` has no effect on {format}, which is lossless"))
    }

    /// The files and the folders that no output may be.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.request.picture_files().map(|(_, path)| path).chain(self.flags.from.as_deref())
    }

    /// [`skip_existing`](Flags::skip_existing) needs names that the next run gives again.
    pub fn check_resumable(&self, pattern: &OutputPattern) -> Result<()> {
        if self.flags.skip_existing && self.has_random_seed && pattern.has("seed") {
            let problem = "with {seed} in the setting `output`, a random seed gives new names; \
                           give the setting `seed`";
            return Err(Error::setting("skip-existing", problem));
        }
        Ok(())
    }
}
