#version 460
// On cooperative matrices.

#define MATRICES
#include "gemm.glsl"
