#version 460
// On pairs of f16, from quantised weights.

#define PACKED
#define DECODES
#include "gemm.glsl"
