#version 460
// Makes a scaled value, as src/scaled.rs describes it.

#include "tensor.glsl"

layout(push_constant) uniform Arguments {
    COMMON_ARGUMENTS;
    Tensor target, source, largest;
};

void main() {
    if (INVOCATION >= count) return;
    // The biased exponent of the unit that puts the largest magnitude between 2^14 and 2^15.
    uint unit = max(load_raw(largest, F32, 0) >> 23, 15) - 14, index = INVOCATION * LANES;
    if (index == 0) store_word(target, 0, unit << 23);
    vec4 x = load_as(source, kind_of(source), index);
    store_as(target, F16, SCALED_HEADER + index, x * uintBitsToFloat(254 - unit << 23));
}
