#version 460
// On register and shared-memory tiles, from quantised weights.

#define DECODES
#include "gemm.glsl"
