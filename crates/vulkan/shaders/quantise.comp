#version 460
// Rounds a GEMM's factor to 8 bits, as src/lower/int8.rs describes. A workgroup takes one row, and
// reads it twice: for its largest element, and to round it.

#include "tensor.glsl"

layout(constant_id = 5) const uint ROTATION = 1;
// Whether the source is a scaled value; see src/scaled.rs.
layout(constant_id = 6) const bool SCALED = false;

layout(push_constant) uniform Arguments {
    COMMON_ARGUMENTS;
    // `count` is the number of rows.
    Tensor target, source;
    uint width;
};

#include "rotation.glsl"

// Magnitudes have the order of their bits, and infinity and NaN come last.
shared uint largest;

// Invocations past the row's end make up whole groups, whose results are not used.
vec4 rotated_at(uint column) {
    uint index = (SCALED ? SCALED_HEADER : 0) + WORKGROUP * width + min(column, width - 4);
    return rotated(load_as(source, kind_of(source), index));
}

void main() {
    uvec4 most = uvec4(0);
    for (uint start = 0; start < width; start += 4 * THREADS) {
        uint column = start + 4 * THREAD;
        uvec4 bits = floatBitsToUint(rotated_at(column)) & 0x7fffffffu;
        if (column < width) most = max(most, bits);
    }
    if (THREAD == 0) largest = 0;
    barrier();
    atomicMax(largest, max(max(most.x, most.y), max(most.z, most.w)));
    barrier();
    float step = max(uintBitsToFloat(largest) / 127.0, 1e-30);
    for (uint start = 0; start < width; start += 4 * THREADS) {
        uint column = start + 4 * THREAD;
        uvec4 bytes = uvec4(clamp(ivec4(roundEven(rotated_at(column) / step)), -127, 127)) & 255u;
        if (column < width) store_word(target, (WORKGROUP * width + column) / 4, bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24);
    }
    // A row that is not finite makes all its sums NaN.
    uint scale = largest < 0x7f800000u ? floatBitsToUint(SCALED ? step * load_one(source, F32, 0) : step) : 0x7fc00000u;
    if (THREAD == 0) store_word(target, count * width / 4 + WORKGROUP, scale);
}
