// The moments of each channel in each chunk, as [picture, chunk, channel].
#include "group_norm.cuh"

KERNEL channel_moments(const Stored* __restrict__ first, const Stored* __restrict__ second,
                       Moments* __restrict__ moments, Tiling tiling) {
    // Padded, so that the merging threads read different banks.
    __shared__ float means[WIDTH][THREADS + BAND], spreads[WIDTH][THREADS + BAND];
    Share share(tiling);
    RunningMoments own;
    if (share.vector < share.vectors) {
        share.each(first, second, tiling, [&](const Vector& x, unsigned) { own.add(x); });
    }
    UNROLLED(i, WIDTH) {
        means[i][threadIdx.x] = own.mean.at[i];
        spreads[i][threadIdx.x] = own.spread.at[i];
    }
    __syncthreads();

    unsigned element = threadIdx.x / BAND, column = threadIdx.x % BAND;
    if (element >= WIDTH || share.vector >= share.vectors) return;
    auto count = [&](unsigned row) { return float((share.pixels + ROWS - 1 - row) / ROWS); };
    float pivot = means[element][column], offset = 0.0f;
#pragma unroll 8
    for (unsigned row = 0; row < ROWS; ++row) {
        offset += count(row) * (means[element][row * BAND + column] - pivot);
    }
    Moments merged = {pivot + offset * fast_reciprocal(share.pixels), 0.0f};
#pragma unroll 8
    for (unsigned row = 0; row < ROWS; ++row) {
        float distance = means[element][row * BAND + column] - merged.mean;
        merged.spread += spreads[element][row * BAND + column] + count(row) * distance * distance;
    }
    unsigned chunk = share.picture * tiling.chunks + share.chunk;
    moments[chunk * tiling.channels + share.vector * WIDTH + element] = merged;
}
