#version 460
// On a workgroup's matrices of f16.
// Needs Vulkan 1.3.

#include "gemm_tensors.glsl"
