#version 460
// On a workgroup's matrices of bf16.
// Needs Vulkan 1.3.

#define BF16_MATRICES
#include "gemm_tensors.glsl"
