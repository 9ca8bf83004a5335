#version 460
// Makes a weight as shaders read it from a weight as its file stores it; see src/encoded.rs.
// An invocation takes the same columns of four rows, which share their loads of `down`.

#include "tensor.glsl"
#define BLOCK_CONSTANTS 5
#include "blocks.glsl"
#include "scaled.glsl"

// The size of the rotated groups, which is at most that of a workgroup.
layout(constant_id = 8) const uint ROTATION = 1;
// Whether it writes only each workgroup's largest magnitude, which a scaled target needs first.
layout(constant_id = 9) const bool SEARCHES = false;

layout(push_constant) uniform Arguments {
    COMMON_ARGUMENTS;
    Tensor target, source, largest;
    uint rows, width;
    // The words of the source at which these start. There are no scales if theirs is 0.
    uint down, up, scales;
    uint rank;
    // The last two axes, which are swapped. They are 1 unless LANES is.
    uint channels, taps;
};

#include "rotation.glsl"

mat4 low_rank(uint first_row, uint column) {
    mat4 sums = mat4(0.0);
    for (uint r = 0; r < rank; r++) {
        vec4 across = load_as(source, F32, down + r * width + column);
        EACH(i, 4) sums[i] = fma(vec4(load_one(source, F32, up + min(first_row + i, rows - 1) * rank + r)), across, sums[i]);
    }
    return sums;
}

uint arranged(uint element) {
    if (LANES == 4) return element;
    uint within = element % (channels * taps);
    return element - within + within % taps * channels + within / taps;
}

void main() {
    // Invocations past the end repeat the last one, since all must reach the barriers.
    uint own = min(INVOCATION, count - 1), first_row = own / (width / LANES) * 4, column = own % (width / LANES) * LANES;
    mat4 changes = low_rank(first_row, column);
    uvec4 most = uvec4(0);
    [[dont_unroll]] for (uint i = 0; i < 4; i++) {
        uint row = min(first_row + i, rows - 1), element = row * width + column;
        vec4 x = decode(source, element & ~3u);
        if (LANES == 1) x = vec4(x[element % 4]);
        if (ROTATION > 1) x = rotated(x);
        precise vec4 scaled = scales == 0 ? x : x * load_one(source, F32, scales + row);
        x = rank == 0 ? scaled : scaled + changes[0];
        changes = mat4(changes[1], changes[2], changes[3], changes[3]);
        if (INVOCATION < count && first_row + i < rows) {
            if (SEARCHES) most = larger(most, floatBitsToUint(LANES == 4 ? x : x.xxxx));
            else if (present(largest)) store_scaled(target, largest, arranged(element), x);
            else store_as(target, kind_of(target), arranged(element), x);
        }
    }
    if (SEARCHES) store_largest(target, WORKGROUP, most);
}
