// A whole group norm. A block measures one group of one picture, and then normalises a chunk of its
// pixels, which it reads again from the cache. A group has at most THREADS vectors of channels.
#include "group_norm.cuh"

// Unless told that one block is enough, the compiler spills registers to fit in two.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
group_norm(const Stored* __restrict__ first, const Stored* __restrict__ second,
           const Real* __restrict__ bias, const Real* __restrict__ picture_bias,
           const Stored* __restrict__ gains, const Stored* __restrict__ shifts,
           Stored* __restrict__ result, Stored* __restrict__ joined, Tiling tiling, Groups groups,
           unsigned silu) {
    constexpr int AHEAD = WIDTH > 2 ? 4 : 8;
    __shared__ float pivot, offsets[THREADS / WARP], spreads[THREADS / WARP];
    unsigned chunk = blockIdx.x % tiling.chunks, group = blockIdx.x / tiling.chunks % groups.count;
    unsigned picture = blockIdx.x / tiling.chunks / groups.count;
    // A thread keeps to one vector of channels. Those that fill no whole row get no pixels.
    unsigned across = tiling.channels / groups.count / WIDTH, rows = THREADS / across;
    unsigned row = threadIdx.x / across < rows ? threadIdx.x / across : tiling.pixels;
    Column column(first, second, tiling, group * across + threadIdx.x % across);
    Vector gain = load(gains + column.vector), shift = load(shifts + column.vector), added;
    UNROLLED(i, WIDTH) {
        added.at[i] = bias_of(bias, picture_bias, groups, picture, column.vector * WIDTH + i);
    }

    unsigned start = picture * tiling.pixels;
    RunningMoments own;
    column.each<AHEAD>(start + row, start + tiling.pixels, rows,
                       [&](const Vector& x, unsigned) { own.add(x); });
    UNROLLED(i, WIDTH) own.mean.at[i] += added.at[i];
    if (threadIdx.x == 0) pivot = own.mean.at[0];
    __syncthreads();
    float count = float(tiling.pixels) * across * WIDTH, offset = 0.0f, spread = 0.0f;
    UNROLLED(i, WIDTH) offset += own.seen * (own.mean.at[i] - pivot);
    float mean = pivot + sum_of_block(offset, offsets) / count;
    UNROLLED(i, WIDTH) {
        spread += own.spread.at[i] + own.seen * (own.mean.at[i] - mean) * (own.mean.at[i] - mean);
    }
    float scale = 1.0f / sqrtf(sum_of_block(spread, spreads) / count + groups.epsilon);

    Scale scales[WIDTH];
    UNROLLED(i, WIDTH) scales[i] = {mean - added.at[i], gain.at[i] * scale};
    start += chunk * tiling.chunk_pixels;
    auto write = [&](const Vector& x, unsigned position) {
        normalise(x, scales, shift, silu, result, joined, position);
    };
    column.each<AHEAD>(start + row, start + pixels_in(tiling, chunk), rows, write);
}
