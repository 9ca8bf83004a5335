// GEMM and convolution on matrices that a whole workgroup shares. The driver brings them from memory
// and overlaps that with the arithmetic. A tile is a patch of pixels by TN columns, and each tap of
// the kernel reads the same patch, shifted. There is one group, the strides are 1, and nothing is paged.

#extension GL_NV_cooperative_matrix2 : require
#define MATRICES
#ifndef EMULATED
#define SCOPE gl_ScopeWorkgroup
#endif

#include "tensor.glsl"
#include "chunk.glsl"
#include "math.glsl"

// The patch's width. It is 1 if no pixel reads another: then all of them are one column.
layout(constant_id = 9) const uint PATCH = 1;
// 1 if a window may reach outside its tensor, where loads give zeros and stores are dropped.
layout(constant_id = 10) const uint CLAMP = 1;
// The epilogue is repeated for each of an invocation's many sums, so it must have no branch.
#define FIXED_EPILOGUE
layout(constant_id = 11) const uint FUNCTION = 0;
layout(constant_id = 12) const bool HAS_BIAS = false;
layout(constant_id = 13) const bool HAS_PICTURE_BIAS = false;
layout(constant_id = 14) const bool HAS_RESIDUAL = false;

// No accumulator can be of bf16, so the result is stored as a left factor.
#define Result coopmat<Factor, SCOPE, TM, TN, gl_MatrixUseA>

#include "epilogue.glsl"
#include "window.glsl"

uvec2 source_size() { return PATCH == 1 ? uvec2(count, 1) : uvec2(height, width); }
uvec2 target_size() { return PATCH == 1 ? uvec2(count, 1) : uvec2(target_pixels / target_width, target_width); }

#define TILE const in uint first_row, const in uint top, const in uint left, const in uint first_column

// An element outside the target repeats one on its edge, and is never stored.
float finish_gated(const in uint r, const in uint c, const in float sum, const in float gate, TILE) {
    uvec2 size = target_size(), at = uvec2(top + r / PATCH, left + r % PATCH);
    uint column = first_column + c;
    if (CLAMP != 0) {
        at = min(at, size - 1);
        column = min(column, columns - 1);
    }
    uint row = first_row + at.x * size.y + at.y;
    vec4 sums = HAS_RESIDUAL ? sum + load(residual, target_index(0, row, column)) : vec4(sum);
    return finished(0, row, column, sums, vec4(gate)).x;
}

float finish_plain(const in uint r, const in uint c, const in float sum, TILE) {
    return finish_gated(r, c, sum, sum, first_row, top, left, first_column);
}

void main() {
    // Neighbouring workgroups share their patch.
    uvec2 from = source_size(), to = target_size();
    uint tiles_across = divide_up(columns, TN), first_column = WORKGROUP % tiles_across * TN;
    uint patches_down = divide_up(to.x, TM / PATCH), patches_across = divide_up(to.y, PATCH);
    uint own = WORKGROUP / tiles_across, picture = own / patches_across / patches_down;
    uvec2 corner = uvec2(own / patches_across % patches_down * (TM / PATCH), own % patches_across * PATCH);
    uint taps = PATCH == 1 ? 1 : depth / channels, kernel_width = split_pair(kernel_and_doubling).x;
    uint source_start = picture * from.x * from.y * channels, first_row = picture * to.x * to.y;
    uvec3 weights_size = uvec3(FUNCTION == GEGLU ? 2 * columns : columns, taps, channels);

    Sums sums = Sums(0.0), gates = Sums(0.0);
    for (uint tap = 0; tap < taps; tap++) {
        uvec2 shifted = corner;
        if (PATCH != 1) shifted += uvec2(tap / kernel_width, tap % kernel_width) * split_pair(dilations) - split_pair(paddings);
        for (uint k = 0; k < channels; k += TK) {
            Left a;
            Right b;
            load_left(a, Window(source, source_start, uvec3(from, channels), uvec3(shifted, k)));
            load_right(b, Window(weights, 0, weights_size, uvec3(first_column, tap, k)));
            sums = coopMatMulAdd(a, b, sums);
            if (FUNCTION == GEGLU) {
                load_right(b, Window(weights, 0, weights_size, uvec3(columns + first_column, tap, k)));
                gates = coopMatMulAdd(a, b, gates);
            }
        }
    }
    if (FUNCTION == GEGLU) coopMatPerElementNV(sums, sums, finish_gated, gates, first_row, corner.x, corner.y, first_column);
    else coopMatPerElementNV(sums, sums, finish_plain, first_row, corner.x, corner.y, first_column);
    store_result(Result(sums), Window(target, first_row * columns, uvec3(to, columns), uvec3(corner, first_column)));
}
