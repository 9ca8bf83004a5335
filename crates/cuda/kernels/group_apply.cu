// Normalises with the channels' scales, then takes the SiLU if asked.
#include "group_norm.cuh"

KERNEL group_apply(const Stored* __restrict__ first, const Stored* __restrict__ second,
                   const Scale* __restrict__ scales, const Stored* __restrict__ shifts,
                   Stored* __restrict__ result, Stored* __restrict__ joined, Tiling tiling,
                   unsigned silu) {
    Share share(tiling);
    if (share.vector >= share.vectors) return;
    Scale own[WIDTH];
    UNROLLED(i, WIDTH) own[i] = scales[share.picture * tiling.channels + share.vector * WIDTH + i];
    Vector shift = load(shifts + share.vector);
    share.each(first, second, tiling, [&](const Vector& x, unsigned position) {
        normalise(x, own, shift, silu, result, joined, position);
    });
}
