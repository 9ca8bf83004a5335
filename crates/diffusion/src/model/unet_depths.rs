//! How many transformer blocks each layer of a UNet has. In a distilled one they differ within a level.

use serde::Deserialize;

use crate::Result;
use crate::model::config::{Config, DEEPEST};

const DOWN: &str = "transformer_layers_per_block";
const UP: &str = "reverse_transformer_layers_per_block";
/// A single file's, where the middle block's is not the last level's. diffusers has no such key.
const MIDDLE: &str = "_mid_block_depth";

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum OneOrEach<T> {
    One(usize),
    Each(Vec<T>),
}

/// One depth, or one for each layer. A single file has a null for a layer without a transformer.
type Block = OneOrEach<Option<usize>>;

pub(super) struct Depths<'a> {
    config: &'a Config,
    down: Vec<Block>,
    /// With the key that gave it.
    up: (&'static str, Vec<Block>),
}

impl<'a> Depths<'a> {
    pub(super) fn new(config: &'a Config, levels: usize) -> Result<Self> {
        let read = |key| {
            let blocks = match config.get(key, OneOrEach::<Block>::One(1)) {
                Ok(OneOrEach::One(depth)) => vec![Block::One(depth); levels],
                Ok(OneOrEach::Each(blocks)) => blocks,
                Err(error) if config.is_null(key) => return Err(error),
                Err(_) => Vec::new(),
            };
            let is_sound = |block: &Block| match block {
                Block::One(depth) => (1..=DEEPEST).contains(depth),
                Block::Each(depths) => depths.iter().flatten().all(|&depth| depth <= DEEPEST),
            };
            if blocks.len() == levels && blocks.iter().all(is_sound) {
                return Ok(blocks);
            }
            Err(config.invalid(key, &format!("depths of 1 to {DEEPEST}, one for all or {levels}")))
        };
        let down = read(DOWN)?;
        let up = match config.raw(UP) {
            Some(_) => (UP, read(UP)?),
            None => (DOWN, down.iter().rev().cloned().collect()),
        };
        Ok(Self { config, down, up })
    }

    pub(super) fn down(&self, block: usize, layer: usize) -> Result<Option<usize>> {
        self.at(DOWN, &self.down[block], layer)
    }

    pub(super) fn up(&self, block: usize, layer: usize) -> Result<Option<usize>> {
        self.at(self.up.0, &self.up.1[block], layer)
    }

    pub(super) fn middle(&self) -> Result<Option<usize>> {
        match self.config.raw(MIDDLE) {
            Some(_) => self.config.count(MIDDLE, 1, DEEPEST).map(Some),
            None => self.down(self.down.len() - 1, 0),
        }
    }

    fn at(&self, key: &str, block: &Block, layer: usize) -> Result<Option<usize>> {
        match block {
            Block::One(depth) => Ok(Some(*depth)),
            Block::Each(depths) => depths.get(layer).copied().ok_or_else(|| {
                self.config.invalid(key, &format!("a depth for each layer, and in {UP} one more"))
            }),
        }
    }
}
