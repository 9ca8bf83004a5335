#version 460
// Each workgroup finds the largest finite magnitude in its share of a value.

#include "tensor.glsl"
#include "scaled.glsl"

layout(push_constant) uniform Arguments {
    COMMON_ARGUMENTS;
    Tensor target, source;
    uint workgroups;
};

void main() {
    uvec4 most = uvec4(0);
    for (uint i = INVOCATION; i < count; i += workgroups * THREADS) {
        most = larger(most, load_bits(source, kind_of(source), i * LANES));
    }
    store_largest(target, WORKGROUP, most);
}
