#version 460
// On cooperative matrices of f16, from quantised weights.

#define MATRICES
#define DECODES
#include "gemm.glsl"
