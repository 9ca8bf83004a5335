// All the element-wise work around a GEMM, in one pass: function(x + bias + picture bias +
// residual). Each term may be null, and the result may be the input's own memory.
#include "common.cuh"

enum Function : unsigned {
    IDENTITY, ABS, SQRT, EXP, SIGMOID, TANH, SILU, GELU_ERF, GELU_TANH, GELU_QUICK, RELU,
    LEAKY_RELU, SCALE
};

__device__ inline void add(Vector& sum, const Stored* place) {
    Vector term = load(place);
    UNROLLED(i, WIDTH) sum.at[i] += term.at[i];
}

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
#define EACH(expression)      \
    UNROLLED(i, WIDTH) {      \
        float x = v.at[i];    \
        v.at[i] = expression; \
    }                         \
    break
    switch (function) {
        case IDENTITY: break;
        case ABS: EACH(fabsf(x));
        case SQRT: EACH(sqrtf(x));
        case EXP: EACH(expf(x));
        case SIGMOID: EACH(sigmoid(x));
        case TANH: EACH(tanhf(x));
        case SILU: EACH(x * sigmoid(x));
        case GELU_ERF: EACH(gelu(x));
        case GELU_TANH: EACH(x * sigmoid(1.5957691216057308f * (x + 0.044715f * x * x * x)));
        case GELU_QUICK: EACH(x * sigmoid(1.702f * x));
        case RELU: EACH(x < 0.0f ? 0.0f : x);
        case LEAKY_RELU: EACH(x < 0.0f ? x * factor : x);
        case SCALE: EACH(x * factor);
    }
    store(result + position, v);
}
