#version 460
// On cooperative matrices of bf16, from quantised weights.

#define MATRICES
#define BF16_MATRICES
#define DECODES
#include "gemm.glsl"
