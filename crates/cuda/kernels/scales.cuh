// Finds the scale of values that are to be rounded to a narrow type.
#pragma once
#include "common.cuh"

// NaN counts as infinity. The scale is then infinite, and so no result is finite.
__device__ inline float magnitude(float x) { return x != x ? infinity() : fabsf(x); }

__device__ inline float power_of_two_below(float x) {
    return __int_as_float(__float_as_uint(x) & 0x7f800000);
}

// The whole block must call it, and only once.
__device__ inline float max_of_block(float x, float (&shared)[THREADS / WARP]) {
    x = max_of_lanes(x);
    if (threadIdx.x % WARP == 0) shared[threadIdx.x / WARP] = x;
    __syncthreads();
    UNROLLED(warp, THREADS / WARP) x = fmaxf(x, shared[warp]);
    return x;
}
