#version 460
// Each workgroup finds the largest finite magnitude in its share of a value.

#include "tensor.glsl"

layout(push_constant) uniform Arguments {
    COMMON_ARGUMENTS;
    Tensor target, source;
    uint workgroups;
};

// Magnitudes have the order of their bits.
shared uint largest;

void main() {
    if (THREAD == 0) largest = 0;
    barrier();
    uvec4 most = uvec4(0);
    for (uint i = INVOCATION; i < count; i += workgroups * THREADS) {
        uvec4 bits = load_bits(source, kind_of(source), i * LANES) & 0x7fffffffu;
        most = max(most, mix(uvec4(0), bits, lessThan(bits, uvec4(0x7f800000u))));
    }
    atomicMax(largest, max(max(most.x, most.y), max(most.z, most.w)));
    barrier();
    if (THREAD == 0) store_word(target, WORKGROUP, largest);
}
