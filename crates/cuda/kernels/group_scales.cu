// Merges the moments of one group of one picture, a block each, into its channels' scales.
#include "group_norm.cuh"

KERNEL group_scales(const Moments* __restrict__ moments, const Real* __restrict__ bias,
                    const Real* __restrict__ picture_bias, const Real* __restrict__ gain,
                    Scale* __restrict__ scales, Tiling tiling, Groups groups) {
    __shared__ float offsets[THREADS / WARP], spreads[THREADS / WARP];
    unsigned width = tiling.channels / groups.count, picture = blockIdx.x / groups.count;
    unsigned first = blockIdx.x % groups.count * width;
    moments += picture * tiling.chunks * tiling.channels;
    auto added = [&](unsigned channel) {
        return bias_of(bias, picture_bias, groups, picture, channel);
    };
    auto sum = [&](auto term) {
        float total = 0.0f;
#pragma unroll 4
        for (unsigned part = threadIdx.x; part < tiling.chunks * width; part += THREADS) {
            unsigned chunk = part / width, channel = first + part % width;
            Moments own = moments[chunk * tiling.channels + channel];
            own.mean += added(channel);
            total += term(own, pixels_in(tiling, chunk));
        }
        return total;
    };

    float count = float(tiling.pixels) * width, pivot = moments[first].mean + added(first);
    float offset = sum([&](Moments part, float pixels) { return pixels * (part.mean - pivot); });
    float mean = pivot + sum_of_block(offset, offsets) / count;
    float spread = sum([&](Moments part, float pixels) {
        return part.spread + pixels * (part.mean - mean) * (part.mean - mean);
    });
    float deviation = sqrtf(sum_of_block(spread, spreads) / count + groups.epsilon);
    for (unsigned channel = first + threadIdx.x; channel < first + width; channel += THREADS) {
        scales[picture * tiling.channels + channel] = {mean - added(channel),
                                                       widen(gain[channel]) / deviation};
    }
}
