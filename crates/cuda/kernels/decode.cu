// Widens a quantised or streamed weight for one product. `scales` has one for each row, or is null.
// With `adds`, the result already holds a LoRA's change, and the sum is rounded once.
#include "encodings.cuh"

// Undoes a Hadamard rotation of each `group` values, which a block of threads holds whole. The 4×4
// matrix is its own inverse, and is applied along each base-4 digit of a position.
__device__ inline void rotate(Vector& x, unsigned group) {
    __shared__ float values[THREADS * WIDTH];
    UNROLLED(i, WIDTH) values[threadIdx.x * WIDTH + i] = x.at[i];
    __syncthreads();
    for (unsigned stride = 1; stride < group; stride *= 4) {
        for (unsigned four = threadIdx.x; four < THREADS * WIDTH / 4; four += THREADS) {
            unsigned low = four & (stride - 1), start = 4 * (four - low) + low;
            float a = values[start], b = values[start + stride];
            float c = values[start + 2 * stride], d = values[start + 3 * stride];
            float half = ((a + b) + (c + d)) * 0.5f;
            values[start] = half - d, values[start + stride] = half - c;
            values[start + 2 * stride] = half - b, values[start + 3 * stride] = half - a;
        }
        __syncthreads();
    }
    UNROLLED(i, WIDTH) x.at[i] = values[threadIdx.x * WIDTH + i];
}

// `count` and `row` are in vectors.
KERNEL decode(Bytes __restrict__ file, const float* __restrict__ scales, Stored* result,
              unsigned count, unsigned row, Encoding encoding, unsigned group, unsigned adds) {
    unsigned position = thread_index();
    // The threads past the end still take part in the rotation's barriers.
    Vector x = decoded(file, min(position, count - 1) * WIDTH, encoding);
    if (group > 1) rotate(x, group);
    if (position >= count) return;
    float scale = scales ? scales[position / row] : 1.0f;
    UNROLLED(i, WIDTH) x.at[i] *= scale;
    if (adds) {
        Vector change = load(result + position);
        UNROLLED(i, WIDTH) x.at[i] += change.at[i];
    }
    store(result + position, x);
}
