// What all kernels share. The host defines:
//   Real     how values are stored: float, Half or Bfloat. Arithmetic is always in float.
//   WIDTH    the neighbouring values that a thread handles at once: 1, 2, or 16 bytes of them.
//   THREADS  the threads of a block. Grids and blocks have one axis.
// No value has 2^31 elements, so positions are 32 bits.
#pragma once
#include "ptx.cuh"

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)
#define UNROLLED(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

constexpr bool IS_NARROW = sizeof(Real) == 2;
constexpr unsigned WARP = 32, WHOLE_WARP = 0xffffffff;
constexpr float LOG2_E = 1.4426950408889634f;

__device__ inline float infinity() { return __int_as_float(0x7f800000); }
__device__ inline unsigned thread_index() { return blockIdx.x * THREADS + threadIdx.x; }

__device__ inline float widen(float x) { return x; }
__device__ inline void put(float& place, float x) { place = x; }
__device__ inline void put(Half& place, float x) { place = to_half(x); }
__device__ inline void put(Bfloat& place, float x) { place = to_bfloat(x); }

// WIDTH values as they are stored, which one instruction moves.
struct alignas(sizeof(Real) * WIDTH) Stored {
    Real at[WIDTH];
};

// WIDTH values to compute with.
struct Vector {
    float at[WIDTH];
};

__device__ inline Vector load(const Stored* place) {
    Stored stored = *place;
    Vector x;
    UNROLLED(i, WIDTH) x.at[i] = widen(stored.at[i]);
    return x;
}

__device__ inline void store(Stored* place, const Vector& x) {
    Stored stored;
    UNROLLED(i, WIDTH) put(stored.at[i], x.at[i]);
    *place = stored;
}

// Over each aligned run of LANES lanes. The whole warp must call these.
template <int LANES = WARP>
__device__ inline float sum_of_lanes(float x) {
#pragma unroll
    for (int apart = LANES / 2; apart; apart /= 2) x += __shfl_xor_sync(WHOLE_WARP, x, apart);
    return x;
}

template <int LANES = WARP>
__device__ inline float max_of_lanes(float x) {
#pragma unroll
    for (int apart = LANES / 2; apart; apart /= 2) {
        x = fmaxf(x, __shfl_xor_sync(WHOLE_WARP, x, apart));
    }
    return x;
}

// Unlike fminf and fmaxf, these keep a NaN.
__device__ inline float smaller(float a, float b) { return a < b || a != a ? a : b; }
__device__ inline float larger(float a, float b) { return a > b || a != a ? a : b; }

// The approximate instructions are far more exact than 16 bits.
__device__ inline float sigmoid(float x) {
    return IS_NARROW ? fast_reciprocal(1.0f + fast_exp2(-LOG2_E * x)) : 1.0f / (1.0f + expf(-x));
}

__device__ inline float gelu(float x) { return 0.5f * x * (1.0f + erff(0.70710678118654752f * x)); }
