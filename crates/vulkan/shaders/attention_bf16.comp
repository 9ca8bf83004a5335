#version 460
// On cooperative matrices of bf16.

#define MATRICES
#define BF16_MATRICES
#include "attention.glsl"
