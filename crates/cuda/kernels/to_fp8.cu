// Rounds a matrix to e4m3 with one scale, in two launches of the same blocks. The first, with no
// result, leaves each block's largest value in `largest_of_block`.
#include "scales.cuh"

struct alignas(WIDTH) Bytes {
    unsigned char at[WIDTH];
};

// To nearest, ties to even, for values up to 448. Below 2^-6 the steps are all 2^-9.
__device__ inline unsigned to_e4m3(float x) {
    unsigned bits = __float_as_uint(fabsf(x)), sign = __float_as_uint(x) >> 24 & 0x80;
    unsigned small = __float_as_uint(fabsf(x) + 0x1p14f);
    unsigned normal = ((bits + 0x7ffff + (bits >> 20 & 1)) >> 20) - (120 << 3);
    return sign | ((fabsf(x) < 0x1p-6f ? small : normal) & 0x7f);
}

// `count` is in vectors.
KERNEL to_fp8(const Stored* __restrict__ input, float* largest_of_block, Bytes* __restrict__ result,
              float* scale, unsigned count, unsigned blocks) {
    __shared__ float largest_of_warp[THREADS / WARP];
    float largest = 0x1p-100f;
    if (!result) {
        for (unsigned position = thread_index(); position < count; position += blocks * THREADS) {
            Vector x = load(input + position);
            UNROLLED(i, WIDTH) largest = fmaxf(largest, magnitude(x.at[i]));
        }
        largest = max_of_block(largest, largest_of_warp);
        if (threadIdx.x == 0) largest_of_block[blockIdx.x] = largest;
        return;
    }
    for (unsigned block = threadIdx.x; block < blocks; block += THREADS) {
        largest = fmaxf(largest, largest_of_block[block]);
    }
    // Under a power of two, a value's rounding does not depend on the others, unless it is tiny.
    float step = power_of_two_below(max_of_block(largest, largest_of_warp)) * 0x1p-7f;
    if (thread_index() == 0) *scale = step;
    float inverse = 1.0f / step;
    for (unsigned position = thread_index(); position < count; position += blocks * THREADS) {
        Vector x = load(input + position);
        Bytes bytes;
        UNROLLED(i, WIDTH) bytes.at[i] = to_e4m3(x.at[i] * inverse);
        result[position] = bytes;
    }
}
