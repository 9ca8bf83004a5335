//! Our kernels, and the variants in which each is compiled. Sizes are arguments, not variants, so a
//! new picture size compiles nothing.

use inkwash_cuda_sys::nvrtc::{self, Compiled, Source};
use inkwash_cuda_sys::{Element, Result};

macro_rules! source {
    ($($name:literal),+) => {
        Source::new(concat!($($name),+), include_str!(concat!("../kernels/", $($name),+)))
    };
}

pub(crate) const HEADERS: [Source<'static>; 8] = [
    source!("attention.cuh"),
    source!("common.cuh"),
    source!("encodings.cuh"),
    source!("function.cuh"),
    source!("group_norm.cuh"),
    source!("ptx.cuh"),
    source!("scales.cuh"),
    source!("walk.cuh"),
];

macro_rules! names {
    ($($name:ident = $function:literal,)*) => {
        /// A file of `kernels/`, which holds one function of the same name.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) enum Name {
            $($name,)*
        }

        impl Name {
            #[cfg(test)]
            const ALL: &[Self] = &[$(Self::$name,)*];

            pub(crate) fn function(self) -> &'static str {
                match self {
                    $(Self::$name => $function,)*
                }
            }

            pub(crate) fn source(self) -> Source<'static> {
                match self {
                    $(Self::$name => source!($function, ".cu"),)*
                }
            }
        }
    };
}

names! {
    AttentionMma = "attention_mma",
    AttentionPlain = "attention_plain",
    Binary = "binary",
    Blur = "blur",
    Cast = "cast",
    Chain = "chain",
    ChannelMoments = "channel_moments",
    Copy = "copy_strided",
    Decode = "decode",
    DistanceAcross = "distance_across",
    DistanceDown = "distance_down",
    Finish = "finish",
    Gather = "gather",
    Geglu = "geglu",
    GroupApply = "group_apply",
    GroupNorm = "group_norm",
    GroupScales = "group_scales",
    Pool = "pool",
    Quantise = "quantise",
    Rescale = "rescale",
    Resize = "resize",
    Softmax = "softmax",
    ToFp8 = "to_fp8",
    Transfer = "transfer",
    Unpack = "unpack",
}

pub(crate) const WARP: usize = 32;

/// The first architecture with `mma.sync` and `ldmatrix`, and the oldest of CUDA 13.
pub(crate) const TURING: usize = 75;

/// The first architecture with bf16.
pub(crate) const AMPERE: usize = 80;

/// The first architecture with fp8.
pub(crate) const ADA: usize = 89;

/// The bytes that one instruction loads.
const VECTOR_BYTES: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Variant {
    Scalar,
    Pair,
    Vector,
    /// The columns that a block of `attention_plain` computes.
    Columns(usize),
    Mma(MmaTiles),
}

/// How `attention_mma` cuts its work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct MmaTiles {
    head: usize,
    row_tiles: usize,
    is_biased: bool,
}

impl MmaTiles {
    const WARPS: usize = 4;

    /// The tiles that suit a head size, the smaller first. The larger halves the reads of shared
    /// memory, but only heads up to 128 with no bias leave it the registers.
    pub(crate) fn for_head(head: usize, is_biased: bool) -> impl Iterator<Item = Self> {
        let most = match head {
            _ if !head.is_multiple_of(8) => 0,
            ..=64 | 128 if !is_biased => 2,
            ..=160 | 384 | 512 => 1,
            _ => 0,
        };
        (1..=most).map(move |row_tiles| Self { head, row_tiles, is_biased })
    }

    fn queries(self) -> usize {
        16 * self.row_tiles * Self::WARPS
    }

    fn columns(self) -> usize {
        if self.head > 256 { self.head / 2 } else { self.head }
    }

    /// Short for the widest heads, which then fit the registers and the 99 KiB of a desktop card.
    fn keys(self) -> usize {
        match self.head * self.row_tiles {
            ..=128 => 64,
            129..=256 => 32,
            _ => 16,
        }
    }

    /// The size of the kernel's `Shared`.
    fn shared_bytes(self) -> usize {
        let row_bytes = |halves: usize| 16 * ((halves / 8) | 1);
        (self.queries() + self.keys()) * row_bytes(self.head)
            + self.keys() * row_bytes(self.columns())
    }
}

/// One compiled function.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Kernel {
    pub name: Name,
    element: Element,
    variant: Variant,
}

impl Kernel {
    pub(crate) fn scalar(name: Name, element: Element) -> Self {
        Self { name, element, variant: Variant::Scalar }
    }

    /// The vectorised variant, if the vector width divides each of these counts.
    pub(crate) fn widest(name: Name, element: Element, lengths: &[usize]) -> Self {
        let wide = Self { name, element, variant: Variant::Vector };
        let fits = lengths.iter().all(|length| length.is_multiple_of(wide.width()));
        if fits { wide } else { Self::scalar(name, element) }
    }

    /// The same, with pairs as a second choice.
    pub(crate) fn widest_or_pairs(name: Name, element: Element, lengths: &[usize]) -> Self {
        let widest = Self::widest(name, element, lengths);
        let in_pairs = widest.width() == 1 && lengths.iter().all(|length| length.is_multiple_of(2));
        if in_pairs { Self { variant: Variant::Pair, ..widest } } else { widest }
    }

    pub(crate) fn plain_attention(element: Element, head: usize) -> Self {
        let variant = Variant::Columns(if head <= 128 { 64 } else { 256 });
        Self { name: Name::AttentionPlain, element, variant }
    }

    pub(crate) fn mma_attention(element: Element, tiles: MmaTiles) -> Self {
        Self { name: Name::AttentionMma, element, variant: Variant::Mma(tiles) }
    }

    /// The elements in a thread's vector.
    pub(crate) fn width(self) -> usize {
        match self.variant {
            Variant::Vector | Variant::Mma(_) => VECTOR_BYTES / self.element.bytes(),
            Variant::Pair => 2,
            Variant::Scalar | Variant::Columns(_) => 1,
        }
    }

    pub(crate) fn threads(self) -> usize {
        match self.name {
            Name::AttentionMma => MmaTiles::WARPS * WARP,
            Name::GroupScales | Name::DistanceDown => 128,
            Name::GroupNorm => 512,
            _ => 256,
        }
    }

    /// The queries and the columns that a block of attention computes.
    pub(crate) fn tile(self) -> [usize; 2] {
        match self.variant {
            Variant::Mma(tiles) => [tiles.queries(), tiles.columns()],
            Variant::Columns(columns) => [64, columns],
            Variant::Scalar | Variant::Pair | Variant::Vector => [1, 1],
        }
    }

    pub(crate) fn shared_bytes(self) -> usize {
        if let Variant::Mma(tiles) = self.variant { tiles.shared_bytes() } else { 0 }
    }

    pub(crate) fn compile(self, architecture: usize, more_options: &[&str]) -> Result<Compiled> {
        let own = self.options();
        let options = Vec::from_iter(own.iter().map(String::as_str).chain(more_options.to_vec()));
        nvrtc::compile(self.name.source(), &HEADERS, architecture, &options)
    }

    pub(crate) fn options(self) -> Vec<String> {
        let mut numbers = vec![("WIDTH", self.width()), ("THREADS", self.threads())];
        match self.variant {
            Variant::Scalar | Variant::Pair | Variant::Vector => {}
            Variant::Columns(columns) => numbers.push(("COLUMNS", columns)),
            Variant::Mma(tiles) => numbers.extend([
                ("HEAD", tiles.head),
                ("COLUMNS", tiles.columns()),
                ("KEYS", tiles.keys()),
                ("ROW_TILES", tiles.row_tiles),
                ("BIASED", tiles.is_biased.into()),
                ("SHARED_BYTES", tiles.shared_bytes()),
            ]),
        }
        let real = match self.element {
            Element::F16 => "Half",
            Element::Bf16 => "Bfloat",
            _ => "float",
        };
        let defines = numbers.into_iter().map(|(name, number)| format!("-D{name}={number}"));
        // Older releases take a generic lambda for host code unless they are told otherwise.
        let language = ["--std=c++17", "-default-device"].map(String::from);
        language.into_iter().chain([format!("-DReal={real}")]).chain(defines).collect()
    }
}

#[cfg(test)]
mod tests;
