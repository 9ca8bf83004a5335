// Rounds a matrix to int8 or f16, with a scale for each row. A block takes one row, from any of a
// file's encodings. It is compiled for bf16, in vectors.
#include "encodings.cuh"
#include "scales.cuh"

// A thread holds so many neighbouring values, and a block takes a row in rounds.
constexpr unsigned RUN = 16, ROUND = RUN * THREADS;
static_assert(RUN == 2 * WIDTH);

struct Run {
    float at[RUN];
};

struct alignas(16) Words {
    unsigned at[4];
};

// The 4×4 Hadamard matrix of `decode.cu`, along one base-4 digit of a position within a run.
template <int STRIDE>
__device__ inline void rotate_within(Run& x) {
    UNROLLED(four, RUN / 4) {
        int start = four / STRIDE * 4 * STRIDE + four % STRIDE;
        float a = x.at[start], b = x.at[start + STRIDE];
        float c = x.at[start + 2 * STRIDE], d = x.at[start + 3 * STRIDE];
        float half = ((a + b) + (c + d)) * 0.5f;
        x.at[start] = half - d, x.at[start + STRIDE] = half - c;
        x.at[start + 2 * STRIDE] = half - b, x.at[start + 3 * STRIDE] = half - a;
    }
}

// The same along a digit of the lane.
__device__ inline void rotate_across(Run& x, unsigned apart) {
    UNROLLED(i, RUN) {
        float own = x.at[i], near = __shfl_xor_sync(WHOLE_WARP, own, apart);
        x.at[i] = 0.5f * (own + near + __shfl_xor_sync(WHOLE_WARP, own - near, 2 * apart));
    }
}

__device__ inline Vector read(Bytes file, unsigned first, Encoding encoding) {
    if (encoding == BF16) return load(reinterpret_cast<const Stored*>(file) + first / WIDTH);
    return decoded(file, first, encoding);
}

// `file_scales` has one for each of the file's rows, or is null. `group` is 64 or 256 for int8,
// whose values are rotated in such groups, and 0 for f16. It divides `depth`, as 64 does.
KERNEL quantise(Bytes __restrict__ file, const float* __restrict__ file_scales,
                Words* __restrict__ result, float* __restrict__ scales, unsigned first_row,
                unsigned depth, Encoding encoding, unsigned group) {
    __shared__ float largest_of_warp[THREADS / WARP];
    unsigned row = first_row + blockIdx.x, rounds = (depth + ROUND - 1) / ROUND;
    float factor = file_scales ? file_scales[row] : 1.0f, largest = 0x1p-100f, inverse = 0.0f;
    // Forwards to find the scale, then backwards to store. The last round is read only once.
    for (unsigned step = 0; step < 2 * rounds - 1; ++step) {
        unsigned column = min(step, 2 * rounds - 2 - step) * ROUND + threadIdx.x * RUN;
        Run x = {};
        if (column < depth) {
            UNROLLED(half, 2) {
                Vector part = read(file, row * depth + column + half * WIDTH, encoding);
                UNROLLED(i, WIDTH) x.at[half * WIDTH + i] = factor * part.at[i];
            }
        }
        if (group && column - threadIdx.x % WARP * RUN < depth) {
            // A weight then gives the same bytes whether or not it has passed through bf16.
            if (encoding != BF16 || file_scales) {
                UNROLLED(i, RUN) x.at[i] = widen(to_bfloat(x.at[i]));
            }
            rotate_within<1>(x), rotate_within<4>(x), rotate_across(x, 1);
            if (group > 64) rotate_across(x, 4);
        }
        if (step < rounds) {
            UNROLLED(i, RUN) largest = fmaxf(largest, magnitude(x.at[i]));
        }
        if (step == rounds - 1) {
            largest = max_of_block(largest, largest_of_warp);
            // For f16 it is a power of two, so bf16 values stay exact.
            float scale = group ? largest / 127.0f : power_of_two_below(largest) * 0x1p-14f;
            if (threadIdx.x == 0) scales[blockIdx.x] = scale;
            inverse = 1.0f / scale;
        }
        if (step < rounds - 1 || column >= depth) continue;
        unsigned run = (blockIdx.x * depth + column) / RUN;
        if (group) {
            Words bytes = {};
            // The sum's lowest byte is the nearest whole number.
            UNROLLED(i, RUN) {
                unsigned bits = __float_as_uint(x.at[i] * inverse + 0x1.8p23f);
                bytes.at[i / 4] |= (bits & 0xff) << i % 4 * 8;
            }
            result[run] = bytes;
        } else {
            UNROLLED(half, 2) {
                Words pairs;
                UNROLLED(i, 4) {
                    const float* pair = x.at + half * WIDTH + 2 * i;
                    pairs.at[i] = to_pair<Half>(pair[0] * inverse, pair[1] * inverse);
                }
                result[2 * run + half] = pairs;
            }
        }
    }
}
