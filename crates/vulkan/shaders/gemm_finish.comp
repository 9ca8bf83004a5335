#version 460
// Adds up the sums of a GEMM whose depth was split, in a fixed order.

#include "tensor.glsl"
#include "math.glsl"
#include "epilogue.glsl"

void main() {
    uint index = INVOCATION * LANES, elements = count * columns;
    if (index >= elements) return;
    vec4 sums = vec4(0);
    for (uint split = 0; split < splits; split++) sums += load_as(source, F32, split * elements + index);
    if (present(residual)) sums += load(residual, index);
    finish(0, index / columns, index % columns, sums, sums);
}
