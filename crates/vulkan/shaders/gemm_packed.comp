#version 460
// On pairs of f16.

#define PACKED
#include "gemm.glsl"
