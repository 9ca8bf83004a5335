//! Chooses the tiles of GEMMs and attention for a device. The sizes of their shared memory
//! follow the layouts in `shaders/gemm.glsl` and `shaders/attention.glsl`.

use crate::FastPath;
use crate::compute::{DeviceInfo, DeviceKind, Features, Vendor};
use crate::storage::Kind;
use crate::tensor_tiles::{TensorSize, TensorTile};

const CHUNK_BYTES: u32 = 16;
/// A split of a GEMM sums at least so many terms, which pays for writing its sums out.
const MIN_SPLIT_DEPTH: usize = 512;
const MAX_SPLITS: usize = 16;

/// The unit that multiplies fragments: a subgroup with cooperative matrices, or else one invocation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Unit {
    /// Its fragment, as `[m, n, k]`.
    pub shape: [u32; 3],
    pub subgroup_size: Option<u32>,
}

const PLAIN: Unit = Unit { shape: [1, 4, 4], subgroup_size: None };
/// One invocation that multiplies pairs of f16.
pub(crate) const PACKED: Unit = Unit { shape: [1, 4, 8], subgroup_size: None };

impl Unit {
    /// The elements in a chunk of shared memory.
    pub(crate) fn chunk(self) -> u32 {
        if self == PLAIN { 4 } else { 8 }
    }
}

/// What GEMMs and attention multiply.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Factors {
    /// Values of any kind, widened to f32, with no matrices.
    Plain,
    F16,
    Bf16,
    /// Values beyond the range of f16, on matrices of f16; see [`crate::scaled`].
    Scaled,
}

/// The class of a device, which limits the size of its tiles.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Class {
    /// Few and small kernels, for a driver that is slow to compile them.
    Software,
    /// An invocation has about 128 registers, past which it spills or runs alone.
    Narrow,
    /// An invocation has 255 registers: NVIDIA, and AMD from RDNA on.
    Wide,
}

/// Overrides for what a device would get.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tuning {
    pub class: Option<Class>,
    pub matrix_shape: Option<[u32; 3]>,
    pub workgroups: Option<u32>,
    /// Stores bf16 even with no matrices for it.
    pub stores_bf16: bool,
    /// Takes each fast path wherever it can run.
    pub is_eager: bool,
}

impl Class {
    fn of(info: &DeviceInfo) -> Self {
        match info.vendor {
            _ if info.kind == DeviceKind::Software => Self::Software,
            Vendor::Nvidia => Self::Wide,
            Vendor::Amd if info.features.subgroup_sizes.contains(&32) => Self::Wide,
            _ => Self::Narrow,
        }
    }

    /// The matrices to use, if any are better than none.
    fn matrices(self, features: &Features) -> Option<Unit> {
        // Where both are offered, matrices are no slower on 32 invocations than on 64.
        let mut sizes =
            [if self == Self::Narrow { 16 } else { 32 }, features.subgroup_size].into_iter();
        let size =
            sizes.find(|size| features.subgroup_sizes.contains(size) && (8..=64).contains(size))?;
        let suits = |&[m, n, k]: &[u32; 3]| match self {
            // This is Intel's shape from Xe2 on. Its older 8×8×16 spills in every kernel.
            Self::Narrow => [m, n, k] == [8, 16, 16] && size == 16,
            // The smallest tile must have a chunk for every invocation to load.
            _ => [m, n, k].iter().all(|side| [8, 16].contains(side)) && 4 * size <= m.min(n) * k,
        };
        let shapes = features.matrix_shapes.iter().copied().filter(suits);
        let shape = shapes.max_by_key(|shape| shape.iter().product::<u32>())?;
        features.float16.then_some(Unit { shape, subgroup_size: Some(size) })
    }
}

/// Whether the device multiplies pairs of f16 well, and rounds them as `shaders/packed.glsl` needs.
fn gains_from_packing(info: &DeviceInfo) -> bool {
    let features = &info.features;
    let is_fast = match info.vendor {
        // Before RDNA, adding the sums to f32 takes all the instructions that were saved.
        Vendor::Amd => Class::of(info) == Class::Wide,
        // Turing, the one with 32 warps, has twice the rate of f32, and most of Pascal a 64th of it.
        Vendor::Nvidia => info.warps_per_unit == Some(32),
        // No other GPU is known to gain.
        _ => info.kind == DeviceKind::Software,
    };
    // lavapipe keeps subnormals, but does not promise to.
    let keeps_subnormals = features.float16_subnormals || info.kind == DeviceKind::Software;
    features.float16 && features.float16_rounding && keeps_subnormals && is_fast
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Tiler {
    pub class: Class,
    matrices: Option<Unit>,
    /// Whether those matrices also take bf16.
    takes_bf16: bool,
    stores_bf16: bool,
    /// Whether they take twice as many factors of 8 bits.
    takes_int8: bool,
    packs: bool,
    decodes_in_tiles: bool,
    /// For factors in f16, and for those in bf16.
    tensor_tiles: [Option<[TensorTile; 2]>; 2],
    is_eager: bool,
    shared_bytes: u32,
    /// The number of workgroups that keeps the device busy.
    pub workgroups: usize,
}

/// A GEMM's sizes, with `groups` independent ones.
#[derive(Debug, Clone, Copy)]
pub(crate) struct GemmSize {
    pub groups: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub may_split: bool,
    /// Whether all its loads and stores are vectors.
    pub is_aligned: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct GemmTile {
    pub unit: Unit,
    /// Down and across.
    teams: [u32; 2],
    fragments: [u32; 2],
    /// Its speed as a percentage of the largest tile's, by the loads that it makes for each sum.
    speed: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct AttentionTile {
    unit: Unit,
    pub rows: u32,
    keys: u32,
    pub dims: u32,
    /// Whether the queries stay in registers, and leave their shared memory to more keys.
    holds_queries: bool,
}

impl Tiler {
    pub(crate) fn new(
        info: &DeviceInfo,
        allows: impl Fn(FastPath) -> bool,
        tuning: Tuning,
    ) -> Self {
        let (class, features) = (Class::of(info), &info.features);
        let workgroups = match info.kind {
            DeviceKind::Software => 1,
            DeviceKind::Discrete => 2 * info.compute_units.unwrap_or(64),
            _ => 2 * info.compute_units.unwrap_or(12),
        };
        let tuned = |unit: Unit| Unit { shape: tuning.matrix_shape.unwrap_or(unit.shape), ..unit };
        let matrices = class.matrices(features).filter(|_| allows(FastPath::Matrices)).map(tuned);
        let offers_bf16 = |unit: Unit| features.bf16_matrix_shapes.contains(&unit.shape);
        let takes_bf16 = allows(FastPath::Bf16Matrices) && matrices.is_some_and(offers_bf16);
        // lavapipe lists them only at half that depth, but allows any multiple.
        let offers_int8 = |Unit { shape: [m, n, k], .. }| {
            let is_flexible = class == Class::Software && features.flexible_matrices;
            features.int8_matrix_shapes.contains(&[m, n, if is_flexible { k } else { 2 * k }])
        };
        // On a processor they gain nothing, and their kernels take long to compile.
        let wants = |path| allows(path) && (class != Class::Software || tuning.is_eager);
        let tensor_tiles = [
            TensorTile::offered(&features.workgroup_matrix_shapes).or(TensorTile::emulated(info)),
            TensorTile::offered(&features.bf16_workgroup_matrix_shapes).filter(|_| takes_bf16),
        ];
        let loads_tensors =
            matrices.is_some() && info.version >= [1, 3] && wants(FastPath::TensorLoads);
        Self {
            class: tuning.class.unwrap_or(class),
            matrices,
            takes_bf16,
            stores_bf16: tuning.stores_bf16,
            takes_int8: wants(FastPath::Int8Matrices) && matrices.is_some_and(offers_int8),
            packs: matrices.is_none() && gains_from_packing(info) && wants(FastPath::PackedF16),
            decodes_in_tiles: wants(FastPath::TileDecoding),
            tensor_tiles: tensor_tiles.map(|tiles| tiles.filter(|_| loads_tensors)),
            is_eager: tuning.is_eager,
            shared_bytes: info.limits.shared_bytes,
            workgroups: tuning.workgroups.unwrap_or(workgroups) as usize,
        }
    }

    pub(crate) fn takes(&self, path: FastPath) -> bool {
        match path {
            FastPath::Int8Matrices => self.takes_int8,
            FastPath::TileDecoding => self.decodes_in_tiles,
            FastPath::TensorLoads => self.tensor_tiles != [None; 2],
            FastPath::Bf16Matrices => self.takes_bf16,
            FastPath::Matrices => self.matrices.is_some(),
            FastPath::PackedF16 => self.packs,
        }
    }

    pub(crate) fn matrix_shape(&self) -> Option<[u32; 3]> {
        self.matrices.map(|unit| unit.shape)
    }

    pub(crate) fn unit(&self, factors: Factors) -> Unit {
        self.matrices.filter(|_| factors != Factors::Plain).unwrap_or(PLAIN)
    }

    /// How values are stored and multiplied where this kind is wanted.
    pub(crate) fn arithmetic(&self, wanted: Kind) -> (Kind, Factors) {
        let wide = if self.stores_bf16 { Kind::Bf16 } else { Kind::F32 };
        match (wanted, self.matrices) {
            (Kind::Bf16, Some(_)) if self.takes_bf16 => (Kind::Bf16, Factors::Bf16),
            (Kind::Bf16, Some(_)) => (wide, Factors::Scaled),
            (Kind::Bf16, None) => (wide, Factors::Plain),
            (Kind::F16, Some(_)) => (Kind::F16, Factors::F16),
            _ => (wanted, Factors::Plain),
        }
    }

    /// The tile and the number of splits that should end soonest.
    pub(crate) fn gemm(&self, unit: Unit, size: GemmSize) -> (GemmTile, usize) {
        let tile = |teams, fragments, speed| GemmTile { unit, teams, fragments, speed };
        let (small, larger): (_, &[_]) = match (self.class, unit.subgroup_size.is_none()) {
            (Class::Software, false) => (tile([2, 2], [2, 2], 100), &[]),
            (Class::Software, true) => (tile([8, 8], [4, 2], 100), &[]),
            (Class::Narrow, false) => (tile([4, 4], [2, 1], 70), &[tile([4, 4], [2, 2], 100)]),
            (Class::Narrow, true) => (tile([8, 16], [4, 1], 70), &[tile([16, 16], [8, 1], 100)]),
            (Class::Wide, false) => {
                (tile([2, 2], [2, 2], 60), &[tile([2, 2], [4, 4], 100), tile([2, 2], [4, 2], 85)])
            }
            (Class::Wide, true) => (
                tile([8, 8], [4, 2], 55),
                &[tile([16, 16], [8, 2], 100), tile([16, 8], [8, 2], 90)],
            ),
        };
        let fits = |tile: &GemmTile| {
            size.is_aligned && tile.shared_chunks() * CHUNK_BYTES <= self.shared_bytes
        };
        let plan = |tile: GemmTile| {
            let most = if size.may_split {
                (size.depth / MIN_SPLIT_DEPTH).clamp(1, MAX_SPLITS)
            } else {
                1
            };
            (tile, (self.workgroups / tile.count(size)).clamp(1, most))
        };
        let time = |&plan: &_| self.time(plan, size);
        let plans = larger.iter().copied().filter(fits).map(plan);
        plans.fold(plan(small), |best, plan| if time(&plan) < time(&best) { plan } else { best })
    }

    /// In arbitrary units.
    fn time(&self, (tile, splits): (GemmTile, usize), size: GemmSize) -> f64 {
        let groups = (tile.count(size) * splits).max(self.workgroups) as f64;
        let area = tile.size().iter().product::<usize>() as f64;
        // Writing out a split's sums costs about as much as 64 more terms.
        let terms = size.depth.div_ceil(splits) + if splits > 1 { 64 } else { 0 };
        groups * area * terms as f64 / tile.speed as f64
    }

    /// The tile with tensor loads that should end soonest, if that is before an ordinary one.
    pub(crate) fn tensor_gemm(
        &self,
        factors: Factors,
        size: TensorSize,
        ordinary: GemmSize,
    ) -> Option<TensorTile> {
        let tiles = match factors {
            Factors::F16 => self.tensor_tiles[0],
            Factors::Bf16 => self.tensor_tiles[1],
            Factors::Plain | Factors::Scaled => None,
        }?;
        // One of these workgroups takes the room of two ordinary ones.
        let time = |tile: &TensorTile| {
            let groups = tile.count(size).max(self.workgroups / 2);
            groups as f64 * tile.terms(size) as f64 / tile.speed as f64
        };
        let to_beat = self.time(self.gemm(self.unit(factors), ordinary), ordinary);
        let best = tiles.into_iter().min_by(|a, b| time(a).total_cmp(&time(b)));
        best.filter(|tile| self.is_eager || time(tile) < to_beat)
    }

    /// Whether a linear layer with so many rows in each picture gains from 8 bits. Rounding an
    /// element takes about as long as 500 operations, and then saves one for each use of it.
    pub(crate) fn rounds_to_int8(&self, rows: usize, columns: usize, depth: usize) -> bool {
        self.takes_int8 && (self.is_eager || rows >= 1024 && columns.min(depth) >= 512)
    }

    /// Whether a GEMM should decode quantised weights as it loads them, which takes so many
    /// instructions for each weight and each row of tiles. The other way writes them out once as
    /// `real`, and reads them back. That is also the only way to tensor loads, if `has_tensor_tile`.
    pub(crate) fn decodes_in_tiles(
        &self,
        instructions: usize,
        tiles_down: usize,
        real: Kind,
        has_tensor_tile: bool,
    ) -> bool {
        // What a typical card could multiply in the time of each, in floating-point operations.
        let (byte, instruction) = if self.matrices.is_some() { (100, 6) } else { (30, 2) };
        let in_tiles = tiles_down * instructions * instruction;
        let pays = in_tiles <= 2 * real.bytes(1) as usize * byte && !has_tensor_tile;
        self.decodes_in_tiles && (pays || self.is_eager)
    }

    /// The tile that does the least work for heads of this size.
    pub(crate) fn attention(&self, unit: Unit, size: usize, has_bias: bool) -> AttentionTile {
        // No model has unaligned heads, so they share one kernel.
        let aligned = size.is_multiple_of(unit.chunk() as usize);
        // A bias needs the registers that would hold the queries.
        let may_hold = aligned && !has_bias && unit != PLAIN && self.class != Class::Narrow;
        let tile = |rows, keys, dims: u32| {
            let holds_queries = may_hold && size <= dims as usize;
            AttentionTile { unit, rows, keys, dims, holds_queries }
        };
        if self.class == Class::Software {
            return tile(if unit == PLAIN { 32 } else { 4 * unit.shape[0] }, 32, 32);
        }
        let (rows, keys, widest): (&[u32], &[u32], u32) = match (self.class, unit == PLAIN) {
            (Class::Narrow, false) => (&[64], &[32], 80),
            (Class::Narrow, true) if size > 64 => (&[32], &[32], 80),
            (_, false) => (&[4 * unit.shape[0]], &[64, 32], 128),
            // With fewer rows, a whole head would load more than its pieces compute twice.
            (_, true) if size == 128 => (&[64], &[32], 128),
            (_, true) => (&[64, 32], &[32], 80),
        };
        let widths = [32, 48, 64, 80, 128]
            .into_iter()
            .filter(|&dims| dims <= widest && (aligned || dims == 32));
        let largest = |dims| {
            let mut tiles =
                rows.iter().flat_map(|&rows| keys.iter().map(move |&keys| tile(rows, keys, dims)));
            tiles.find(|tile| tile.fits(self.shared_bytes))
        };
        // Each piece of the result computes all the scores.
        let work = |tile: &AttentionTile| {
            let pieces = size.div_ceil(tile.dims as usize);
            pieces * (pieces + 1) * tile.dims as usize
        };
        let smallest = tile(rows[rows.len() - 1], 64, 32);
        widths.filter_map(largest).min_by_key(work).unwrap_or(smallest)
    }
}

impl GemmTile {
    pub(crate) fn threads(self) -> u32 {
        self.teams[0] * self.teams[1] * self.unit.subgroup_size.unwrap_or(1)
    }

    /// Rows and columns.
    pub(crate) fn size(self) -> [usize; 2] {
        [0, 1]
            .map(|axis| (self.teams[axis] * self.fragments[axis] * self.unit.shape[axis]) as usize)
    }

    /// The tiles that cover a GEMM.
    pub(crate) fn count(self, size: GemmSize) -> usize {
        let [rows, columns] = self.size();
        size.groups * size.rows.div_ceil(rows) * size.columns.div_ceil(columns)
    }

    /// The chunks in a row of one slice of the depth.
    fn chunks(self) -> u32 {
        self.unit.subgroup_size.map_or(4, |_| 2 * self.unit.shape[2] / self.unit.chunk())
    }

    fn shared_chunks(self) -> u32 {
        let [rows, columns] = self.size().map(|length| length as u32);
        let slab = rows / self.fragments[0] * (columns / 4 + 1);
        slab.max(2 * (rows + columns) * (self.chunks() + 1))
    }

    pub(crate) fn constants(self) -> impl Iterator<Item = u32> {
        let sizes = [self.chunks(), self.shared_chunks()];
        self.unit.shape.into_iter().chain(self.teams).chain(self.fragments).chain(sizes)
    }
}

impl AttentionTile {
    pub(crate) fn threads(self) -> u32 {
        self.unit
            .subgroup_size
            .map_or(128, |size| (self.rows / self.unit.shape[0] * size).max(2 * self.rows))
    }

    fn shared_chunks(self) -> u32 {
        let tokens = self.keys + if self.holds_queries { 0 } else { self.rows };
        let operands = tokens * (self.dims / self.unit.chunk() + 1);
        (operands + self.rows * (self.keys / 4 + 1)).max(self.rows * (self.dims / 4 + 1))
    }

    fn fits(self, shared_bytes: u32) -> bool {
        // In the softmax, an invocation takes its keys eight at a time.
        self.keys.is_multiple_of(8 * self.threads() / self.rows)
            && self.shared_chunks() * CHUNK_BYTES + 4 * self.threads() <= shared_bytes
    }

    pub(crate) fn constants(self) -> impl Iterator<Item = u32> {
        let sizes = [self.rows, self.keys, self.dims, self.shared_chunks()];
        self.unit.shape.into_iter().chain(sizes).chain([self.holds_queries.into()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn features(matrix_shapes: &[[u32; 3]], subgroup_sizes: &[u32]) -> Features {
        let mut features = Features::default();
        (features.matrix_shapes, features.subgroup_sizes) =
            (matrix_shapes.to_vec(), subgroup_sizes.to_vec());
        (features.float16, features.subgroup_size) = (true, *subgroup_sizes.last().unwrap());
        features
    }

    /// What Mesa's drivers report for NVIDIA's Ada, AMD's RDNA 3 and 2, and Intel's Xe2 and Alchemist.
    fn reported() -> [(Class, Option<Unit>); 5] {
        [
            (Class::Wide, features(&[[16; 3], [16, 8, 16], [16, 8, 8]], &[32])),
            (Class::Wide, features(&[[16; 3]], &[32, 64])),
            (Class::Wide, features(&[], &[32, 64])),
            (Class::Narrow, features(&[[8, 16, 16]], &[16, 32])),
            (Class::Narrow, features(&[[8, 8, 16]], &[8, 16, 32])),
        ]
        .map(|(class, features)| (class, class.matrices(&features)))
    }

    fn unit(shape: [u32; 3], size: u32) -> Option<Unit> {
        Some(Unit { shape, subgroup_size: Some(size) })
    }

    fn tilers() -> impl Iterator<Item = Tiler> {
        let shapes = (0..8).map(|bits| [0, 1, 2].map(|side| 8 << (bits >> side & 1)));
        let offers =
            shapes.flat_map(|shape| [8, 16, 32, 64].map(|size| features(&[shape], &[size])));
        let classes = [Class::Wide, Class::Narrow, Class::Software];
        let others =
            offers.flat_map(move |offer| classes.map(|class| (class, class.matrices(&offer))));
        let devices = reported().into_iter().chain(others);
        devices.flat_map(|(class, matrices)| {
            [32, 48, 64].map(|kib| Tiler {
                class,
                matrices,
                takes_bf16: false,
                stores_bf16: false,
                takes_int8: false,
                packs: matrices.is_none(),
                decodes_in_tiles: true,
                tensor_tiles: [TensorTile::offered(&[(256, [32, 32, 16])]); 2],
                is_eager: false,
                shared_bytes: kib << 10,
                workgroups: 192,
            })
        })
    }

    #[test]
    fn each_vendor_gets_the_matrices_that_suit_it() {
        let wanted = [unit([16; 3], 32), unit([16; 3], 32), None, unit([8, 16, 16], 16), None];
        assert_eq!(reported().map(|(_, unit)| unit), wanted);
    }

    fn size(rows: usize, columns: usize, depth: usize) -> GemmSize {
        GemmSize { groups: 1, rows, columns, depth, may_split: true, is_aligned: true }
    }

    #[test]
    fn every_choice_suits_the_device_and_the_shaders() {
        let with_units = |tiler: Tiler| [(tiler, tiler.unit(Factors::F16)), (tiler, PACKED)];
        for (tiler, unit) in tilers().flat_map(with_units) {
            for size in [
                size(2, 320, 1280),
                size(128, 1280, 11520),
                size(8192, 320, 320),
                size(8192, 2560, 320),
            ] {
                let (tile, _) = tiler.gemm(unit, size);
                let (threads, [rows, columns]) = (tile.threads() as usize, tile.size());
                let at_once = threads / tile.chunks() as usize;
                // Each invocation loads as many rows as any other, and finishes one column.
                let multiples =
                    [(at_once, 8), (rows, at_once), (columns, at_once), (4 * threads, columns)];
                assert!(multiples.iter().all(|(a, b)| a % b == 0) && threads <= 256, "{tile:?}");
                assert!(tile.shared_chunks() * CHUNK_BYTES <= tiler.shared_bytes, "{tile:?}");
            }
            let unit = tiler.unit(Factors::F16);
            for head in [1, 8, 40, 64, 72, 80, 128, 160, 384, 512] {
                for tile in [false, true].map(|has_bias| tiler.attention(unit, head, has_bias)) {
                    assert!(tile.fits(tiler.shared_bytes) && tile.threads() <= 256, "{tile:?}");
                }
            }
        }
    }

    #[test]
    fn a_head_of_128_is_one_piece_with_64_keys_in_48_kib() {
        let tiler = tilers().nth(1).unwrap();
        let tile = tiler.attention(tiler.unit(Factors::Bf16), 128, false);
        assert_eq!((tile.rows, tile.keys, tile.dims, tile.holds_queries), (64, 64, 128, true));
    }

    #[test]
    fn many_rows_take_tensor_loads_and_few_decode_in_their_tiles() {
        let tiler = tilers().nth(1).unwrap();
        let choice = |rows| {
            let (target, channels, ordinary) = ([1, rows, 1], [3072; 2], size(rows, 3072, 3072));
            let size =
                TensorSize { target, channels, taps: 1, is_pointwise: true, is_gated: false };
            let tensors = tiler.tensor_gemm(Factors::Bf16, size, ordinary).map(|tile| tile.shape);
            let (tile, _) = tiler.gemm(tiler.unit(Factors::Bf16), ordinary);
            (tensors, tiler.decodes_in_tiles(12, rows.div_ceil(tile.size()[0]), Kind::Bf16, false))
        };
        assert_eq!(choice(2), (None, true));
        assert_eq!(choice(512), (Some([128, 128, 64]), true));
        assert_eq!(choice(4096), (Some([128, 256, 64]), false));
        assert_eq!(TensorTile::offered(&[(128, [32, 16, 16]), (256, [128, 32, 16])]), None);
    }

    #[test]
    fn large_gemms_take_large_tiles_and_deep_small_ones_are_split() {
        let tiler = tilers().nth(1).unwrap();
        let plan = |size| tiler.gemm(tiler.unit(Factors::F16), size);
        assert_eq!(
            (plan(size(8192, 2560, 320)).0.size(), plan(size(8192, 2560, 320)).1),
            ([128; 2], 1)
        );
        let (tile, splits) = plan(size(128, 1280, 11520));
        assert!(tile.count(size(128, 1280, 11520)) * splits >= 128);
    }
}
