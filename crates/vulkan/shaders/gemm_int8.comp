#version 460
// On cooperative matrices of 8 bits. A pair of them counts as one element of the depth, so the tiles
// are those of f16. Each factor is followed by a scale for each of its rows.

#define MATRICES
#define INT8_MATRICES
#include "gemm.glsl"
