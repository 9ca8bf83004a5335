//! A weight on the device as its file stores it, with all that `shaders/decode.comp` applies to it.
//!
//! One value holds the stored bytes, a LoRA's factors `down` and `up` in f32, and a scale for each
//! row. Each part starts at a multiple of 16 bytes. What the shader cannot apply, the host does,
//! and the weight is then uploaded in f32.

use inkwash_ops::cache::{Layout, Unpacked, WeightKey};
use inkwash_ops::{Encoding, Error, Parameter, Patch, Result};

use crate::call::{Call, shader};
use crate::compute::Device;
use crate::storage::{Kind, Storage};

/// In the order of their numbers in `shaders/blocks.glsl`.
pub(crate) const ENCODINGS: [Encoding; 18] = {
    use Encoding::{
        Bf16, F8E4M3, F8E5M2, F16, F32, I8, Iq4Nl, Iq4Xs, Q2K, Q3K, Q4_0, Q4_1, Q4K, Q5_0, Q5_1,
        Q5K, Q6K, Q8_0,
    };
    [
        F32, F16, Bf16, F8E4M3, F8E5M2, I8, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Iq4Nl, Q2K, Q3K, Q4K,
        Q5K, Q6K, Iq4Xs,
    ]
};
/// A rotated group must fit in a workgroup. ComfyUI's have this size.
const MAX_ROTATION: usize = 256;
/// The rows that one invocation decodes.
const ROWS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Encoded {
    /// A position in [`ENCODINGS`], or `None` if the host decodes it.
    number: Option<usize>,
    rows: usize,
    width: usize,
    rotation: usize,
    has_scales: bool,
    rank: usize,
}

impl Encoded {
    pub(crate) fn new(stored: Parameter<'_>, patch: Option<&dyn Patch>) -> Self {
        match patch.map_or(Some(0), Patch::rank) {
            Some(rank) => Self::with_rank(stored, rank),
            None => Self::from_host(stored),
        }
    }

    /// With the factors of a patch, or with no patch if the rank is 0.
    pub(crate) fn with_rank(stored: Parameter<'_>, rank: usize) -> Self {
        let number = ENCODINGS.iter().position(|&known| known == stored.encoding());
        let (rotation, has_scales) = (stored.rotation().unwrap_or(1), stored.scale().is_some());
        match number.is_some() && rotation <= MAX_ROTATION {
            true => Self { number, rotation, has_scales, rank, ..Self::from_host(stored) },
            false => Self::from_host(stored),
        }
    }

    fn from_host(stored: Parameter<'_>) -> Self {
        let (rows, width) = (stored.rows(), stored.row_length());
        Self { number: None, rows, width, rotation: 1, has_scales: false, rank: 0 }
    }

    fn encoding(&self) -> Encoding {
        self.number.map_or(Encoding::F32, |number| ENCODINGS[number])
    }

    pub(crate) fn elements(&self) -> usize {
        self.rows * self.width
    }

    /// Whether its numbers have fewer than 16 bits.
    pub(crate) fn is_quantised(&self) -> bool {
        Kind::of(self.encoding()).is_none()
    }

    /// The kind of its values, if they need nothing applied.
    pub(crate) fn plain_kind(&self) -> Option<Kind> {
        let is_plain = self.rotation == 1 && !self.has_scales && self.rank == 0;
        Kind::of(self.encoding()).filter(|_| is_plain)
    }

    /// The bytes at which `down`, `up` and the scales start, and the size of the whole.
    fn offsets(&self) -> [u64; 4] {
        let (encoding, [rows, width, rank]) =
            (self.encoding(), [self.rows, self.width, self.rank].map(|count| count as u64));
        let values =
            rows * width / encoding.block_elements() as u64 * encoding.block_bytes() as u64;
        let sizes =
            [values, 4 * rank * width, 4 * rows * rank, 4 * rows * u64::from(self.has_scales)];
        let mut end = 0;
        sizes.map(|size| {
            end += size.next_multiple_of(16);
            end
        })
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.offsets()[3]
    }

    /// The kind and the elements of a value that holds it. Only a plain one's kind means anything.
    pub(crate) fn room(&self) -> (Kind, usize) {
        let kind = self.plain_kind().unwrap_or(Kind::I32);
        (kind, (self.bytes() / kind.bytes(1)) as usize)
    }

    /// Writes the weight into a value with its [room](Self::room).
    pub(crate) fn upload<L: Layout>(
        &self,
        weight: &Unpacked<'_, L>,
        target: &Storage,
        device: &Device,
        queue: usize,
    ) -> Result<()> {
        let (stored, patch) = (weight.stored(), weight.patch());
        if *self != Self::new(stored, patch) {
            return Err(changed(weight.key()));
        }
        let write = |start, bytes: &[u8]| target.write_at(device, queue, start, bytes);
        if self.number.is_none() {
            return write(0, weight.read_one_of(&[Encoding::F32])?.parameter().bytes());
        }
        let ([first, second], [down_at, up_at, scales_at, _]) =
            (stored.ordered_bytes(), self.offsets());
        write(0, first)?;
        write(first.len() as u64, second)?;
        if let Some(patch) = patch {
            let [up, down] = patch.factors(stored)?;
            if [up.len(), down.len()] != [self.rows * self.rank, self.rank * self.width] {
                let name = weight.key().name();
                return Err(Error::Tensor(format!("the patch of {name} has another shape")));
            }
            write(down_at, bytemuck::cast_slice(&down))?;
            write(up_at, bytemuck::cast_slice(&up))?;
        }
        write(scales_at, bytemuck::cast_slice(&stored.row_scales().unwrap_or_default()))
    }

    /// The constants of `shaders/blocks.glsl`.
    fn block_constants(&self) -> [usize; 3] {
        let encoding = self.encoding();
        [self.number.unwrap_or(0), encoding.block_elements(), encoding.block_bytes()]
    }

    /// The constants with which a GEMM of this depth decodes it in its tiles, if that can be done.
    pub(crate) fn in_tiles(&self, depth: usize) -> Option<[u32; 4]> {
        let [number, elements, bytes] = self.block_constants();
        (self.is_quantised() && self.rotation == 1 && self.rank == 0 && self.width == depth)
            .then(|| [number, elements, bytes, self.has_scales.into()].map(|value| value as u32))
    }

    /// About what a GEMM spends on decoding one element, as counted in RADV's code for RDNA 2.
    pub(crate) fn decode_instructions(&self) -> usize {
        if self.encoding().block_elements() > 32 { 35 } else { 12 }
    }

    /// The size of its rotated groups, if a GEMM in 8 bits of this depth can read it as it is.
    pub(crate) fn int8_rotation(&self, depth: usize) -> Option<usize> {
        let is_ready = self.encoding() == Encoding::I8 && self.has_scales && self.rank == 0;
        (is_ready && self.width == depth).then_some(self.rotation)
    }

    /// A call that lacks its operands. It swaps the last two axes of a `kernel`. If it `searches`,
    /// it writes only each workgroup's largest magnitude.
    pub(crate) fn decode(&self, kernel: Option<[usize; 3]>, searches: bool) -> Call {
        let Self { rows, width, rank, .. } = *self;
        let [_, channels, taps] = kernel.unwrap_or([1; 3]);
        let [down, up, scales, _] = self.offsets().map(|bytes| (bytes / 4) as usize);
        let aligned = width.is_multiple_of(4) && kernel.is_none();
        let [number, elements, bytes] = self.block_constants();
        let constants = [number, elements, bytes, self.rotation, searches.into()];
        // Eight terms of a LoRA take about as long as moving an element.
        Call::over(shader!("decode"), Kind::F32, rows.div_ceil(ROWS) * width, aligned)
            .reading(ROWS * (1 + rank / 8))
            .specialise(constants.map(|constant| constant as u32))
            .words([rows, width, down, up, if self.has_scales { scales } else { 0 }, rank])
            .words([channels, taps])
    }
}

/// For a source that answers differently than it did before.
pub(crate) fn changed<L>(key: &WeightKey<L>) -> Error {
    Error::Tensor(format!("the parameter {} has changed its size or its encoding", key.name()))
}
