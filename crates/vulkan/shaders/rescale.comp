#version 460
// Makes a scaled value, as src/scaled.rs describes it.

#include "tensor.glsl"
#include "scaled.glsl"

layout(push_constant) uniform Arguments {
    COMMON_ARGUMENTS;
    Tensor target, source, largest;
};

void main() {
    if (INVOCATION >= count) return;
    uint index = INVOCATION * LANES;
    store_scaled(target, largest, index, load_as(source, kind_of(source), index));
}
