// The part of CUDA C++ that our kernels use, for g++.
#pragma once
#include "threads.h"

#define __global__
#define __device__
#define __launch_bounds__(...)
#define __shared__ static
#define threadIdx (emulated::thread)
#define blockIdx (emulated::block)
#define __syncthreads() emulated::stop({nullptr, __LINE__})

extern "C" {
float erff(float), expf(float), exp2f(float), fabsf(float), sqrtf(float), tanhf(float);
}

inline float fmaxf(float a, float b) { return a > b || b != b ? a : b; }
inline unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
inline unsigned max(unsigned a, unsigned b) { return a > b ? a : b; }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }

inline void __syncwarp() {
    emulated::together([](void* const*) {}, nullptr);
}

[[gnu::always_inline]] inline float __shfl_xor_sync(unsigned mask, float value, unsigned apart) {
    struct Lane {
        float given, taken;
        unsigned apart;
    } own = {value, 0.0f, apart};
    if (mask != 0xffffffff) emulated::fault = "only whole warps can shuffle here";
    emulated::together(
        [](void* const* lanes) {
            for (unsigned l = 0; l < 32; ++l) {
                Lane& lane = *static_cast<Lane*>(lanes[l]);
                lane.taken = static_cast<Lane*>(lanes[l ^ lane.apart])->given;
            }
        },
        &own);
    return own.taken;
}
