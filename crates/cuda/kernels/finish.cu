// All the element-wise work around a GEMM, in one pass: function(x + bias + picture bias +
// residual). Each term may be null, and the result may be the input's own memory.
#include "function.cuh"

// The counts are of vectors: in all, in a pixel and in a picture.
KERNEL finish(const Stored* input, Stored* result, const Stored* __restrict__ bias,
              const Stored* __restrict__ picture_bias, const Stored* __restrict__ residual,
              unsigned count, unsigned pixel, unsigned picture, Function function, float factor) {
    unsigned position = thread_index();
    if (position >= count) return;
    Vector v = input ? load(input + position) : Vector{};
    if (bias) add(v, bias + position % pixel);
    if (picture_bias) add(v, picture_bias + position / picture * pixel + position % pixel);
    if (residual) add(v, residual + position);
    apply(function, factor, v);
    store(result + position, v);
}
