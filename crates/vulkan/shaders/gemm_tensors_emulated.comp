#version 460
// For a software driver: the workgroup is one subgroup, and tensors are addressed element by element.
// Needs Vulkan 1.3.

#define EMULATED
#include "gemm_tensors.glsl"
