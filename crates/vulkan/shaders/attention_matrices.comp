#version 460
// On cooperative matrices of f16.

#define MATRICES
#include "attention.glsl"
