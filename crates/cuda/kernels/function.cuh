// The functions of one element.
#pragma once
#include "common.cuh"

enum Function : unsigned {
    IDENTITY, ABS, SQRT, EXP, SIGMOID, TANH, SILU, GELU_ERF, GELU_TANH, GELU_QUICK, RELU,
    LEAKY_RELU, SCALE
};

__device__ inline void apply(Function function, float factor, Vector& v) {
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
#undef EACH
}

__device__ inline void add(Vector& sum, const Stored* place) {
    Vector term = load(place);
    UNROLLED(i, WIDTH) sum.at[i] += term.at[i];
}
