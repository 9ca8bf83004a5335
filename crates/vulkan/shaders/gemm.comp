#version 460
// On register and shared-memory tiles.

#include "gemm.glsl"
