use crate::buffer::Shared;
use crate::context::{LIGHT_TASK, Work};
use crate::error::{product, require};
use crate::simd::{Isa, Narrow, Simd};
use crate::{Buffer, Context, Result};

/// How weights are stored. They stay so, and are widened a panel at a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// IEEE single precision.
    F32,
    /// IEEE half precision.
    F16,
    /// The upper half of an `f32`.
    Bf16,
}

impl Encoding {
    pub(crate) fn bytes(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }

    /// Loads vector number `index`. Call it on a constant, through [`for_encoding`].
    ///
    /// # Safety
    /// `from` must hold that vector in this encoding.
    #[inline(always)]
    pub(crate) unsafe fn load<S: Simd>(self, s: S, from: *const u8, index: usize) -> S::F32 {
        // SAFETY: the caller vouches for the vector.
        unsafe {
            let from = from.add(index * S::LANES * self.bytes());
            match self {
                Self::F32 => s.load(from.cast()),
                Self::F16 => s.load_f16(from.cast()),
                Self::Bf16 => s.load_bf16(from.cast()),
            }
        }
    }
}

/// Compiles a loop once for each encoding, with `$name` a constant in it.
macro_rules! for_encoding {
    ($encoding:expr, |$name:ident| $body:expr) => {
        match $encoding {
            $name @ $crate::Encoding::F32 => $body,
            $name @ $crate::Encoding::F16 => $body,
            $name @ $crate::Encoding::Bf16 => $body,
        }
    };
}
pub(crate) use for_encoding;

/// The shape of a row-major weight `[outputs, inputs, kernel height, kernel width]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WeightShape {
    /// Output channels, of all groups together.
    pub outputs: usize,
    /// The input channels that one output channel reads.
    pub inputs: usize,
    /// Height and width.
    pub kernel: [usize; 2],
    /// A convolution's groups, or 2 for the halves of [`Epilogue::Geglu`](crate::Epilogue::Geglu).
    pub groups: usize,
}

impl WeightShape {
    /// The weight of a linear layer.
    pub fn linear(outputs: usize, inputs: usize) -> Self {
        Self { outputs, inputs, kernel: [1, 1], groups: 1 }
    }

    /// The bytes that it takes when packed.
    pub fn packed_bytes(&self, isa: Isa, encoding: Encoding) -> usize {
        product(&[self.groups, self.group_strips(isa), isa.lanes(), self.depth(), encoding.bytes()])
    }

    pub(crate) fn taps(&self) -> usize {
        product(&self.kernel)
    }

    pub(crate) fn group_outputs(&self) -> usize {
        self.outputs / self.groups.max(1)
    }

    pub(crate) fn depth(&self) -> usize {
        product(&[self.inputs, self.taps()])
    }

    /// An even number, because kernels take two strips at a time.
    pub(crate) fn group_strips(&self, isa: Isa) -> usize {
        self.group_outputs().div_ceil(2 * isa.lanes()) * 2
    }
}

/// A weight laid out for one instruction set, whatever the batch or picture size.
///
/// It is a list of strips. A strip holds one vector of output channels for each input channel and
/// tap, in the weight's own order and encoding.
#[derive(Debug)]
pub struct PackedWeights {
    pub(crate) shape: WeightShape,
    pub(crate) encoding: Encoding,
    pub(crate) isa: Isa,
    pub(crate) strips: Buffer,
    /// If it has one, `strips` holds the panels of a narrow GEMM instead.
    pub(crate) narrow: Option<Narrow>,
    /// Whether those are of the points of Winograd's F(2×2).
    pub(crate) is_winograd: bool,
}

impl PackedWeights {
    /// The address of an input channel's first tap in a strip of a group.
    #[inline(always)]
    pub(crate) fn at(&self, group: usize, strip: usize, channel: usize) -> *const u8 {
        let strip = group * self.shape.group_strips(self.isa) + strip;
        let vector = (strip * self.shape.inputs + channel) * self.shape.taps();
        let offset = vector * self.isa.lanes() * self.encoding.bytes();
        self.strips.as_ptr().cast::<u8>().wrapping_add(offset)
    }
}

impl Context {
    /// Packs a row-major weight from little-endian bytes at any address.
    pub fn pack(
        &mut self,
        shape: WeightShape,
        encoding: Encoding,
        bytes: &[u8],
    ) -> Result<PackedWeights> {
        let row_bytes = product(&[shape.depth(), encoding.bytes()]);
        let filled = !bytes.is_empty() && product(&[shape.outputs, row_bytes]) == bytes.len();
        require(filled, "the weight's bytes do not match its shape")?;
        require(shape.outputs.is_multiple_of(shape.groups), "the groups must divide the outputs")?;
        let (lanes, group_strips) = (self.isa.lanes(), shape.group_strips(self.isa));
        let interleave = match (encoding.bytes(), lanes) {
            (2, 4) => interleave::<2, 4>,
            (2, 8) => interleave::<2, 8>,
            (2, _) => interleave::<2, 16>,
            (_, 4) => interleave::<4, 4>,
            (_, 8) => interleave::<4, 8>,
            (_, _) => interleave::<4, 16>,
        };
        let mut strips = Buffer::zeroed(shape.packed_bytes(self.isa, encoding) / 4)?;
        let (packed, strip_length) = (Shared::new(&mut strips), lanes * row_bytes / 4);
        let zeros = vec![0; row_bytes];
        let work =
            Work::new(shape.groups * group_strips).at_least(LIGHT_TASK.div_ceil(strip_length));
        self.team.share(work, 0, &|range, _| {
            for strip in range {
                let (group, first) = (strip / group_strips, strip % group_strips * lanes);
                let row = |lane| match first + lane {
                    row if row >= shape.group_outputs() => &zeros[..],
                    row => &bytes[(group * shape.group_outputs() + row) * row_bytes..][..row_bytes],
                };
                // SAFETY: each strip is given out once, and any bytes are an `f32`.
                let target = unsafe {
                    packed.part(strip * strip_length..(strip + 1) * strip_length).align_to_mut().1
                };
                interleave(&(0..lanes).map(row).collect::<Vec<_>>(), target);
            }
        })?;
        Ok(PackedWeights {
            shape,
            encoding,
            isa: self.isa,
            strips,
            narrow: None,
            is_winograd: false,
        })
    }
}

/// Transposes `LANES` rows of little-endian elements of `SIZE` bytes.
fn interleave<const SIZE: usize, const LANES: usize>(rows: &[&[u8]], target: &mut [u8]) {
    let vectors = target.as_chunks_mut::<SIZE>().0.as_chunks_mut::<LANES>().0;
    let length = vectors.len();
    let rows: [_; LANES] = std::array::from_fn(|lane| &rows[lane].as_chunks::<SIZE>().0[..length]);
    for (index, vector) in vectors.iter_mut().enumerate() {
        for (element, row) in vector.iter_mut().zip(rows) {
            *element = row[index];
            if cfg!(target_endian = "big") {
                element.reverse();
            }
        }
    }
}
