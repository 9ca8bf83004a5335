// Tiles in shared memory hold 16-byte chunks: 8 elements of 16 bits for cooperative matrices and packed f16, or else 4 floats.

#ifdef MATRICES
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#pragma use_vulkan_memory_model
#ifndef SCOPE
#define SCOPE gl_ScopeSubgroup
#endif
const uint CHUNK = 8;
#elif defined(PACKED)
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
const uint CHUNK = 8;
#else
const uint CHUNK = 4;
#endif

// SCALED says that the factors are scaled values, which give f16 the range of f32.
#if defined(BF16_MATRICES)
#extension GL_EXT_bfloat16 : require
#define Factor bfloat16_t
const bool SCALED = false;
uvec2 narrow(vec4 x) { return to_bf16(floatBitsToUint(x)); }
#elif defined(INT8_MATRICES)
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
const bool SCALED = false;
#elif defined(MATRICES) || defined(PACKED)
#define Factor float16_t
const bool SCALED = REAL != F16;
uvec2 narrow(vec4 x) { return uvec2(packFloat2x16(f16vec2(x.xy)), packFloat2x16(f16vec2(x.zw))); }
#else
const bool SCALED = false;
#endif

const uint HEADER = SCALED ? SCALED_HEADER : 0;

// What a factor's elements are multiples of.
float unit_of(Tensor t) { return SCALED ? load_one(t, F32, 0) : 1.0; }

// Whether chunks are aligned in the operands, and so can be loaded whole.
layout(constant_id = 5) const bool CHUNKED = true;
// A fragment: what a subgroup multiplies at once or, without matrices, an invocation.
layout(constant_id = 6) const uint TM = 16;
layout(constant_id = 7) const uint TN = 16;
layout(constant_id = 8) const uint TK = 16;

#if defined(INT8_MATRICES)
const uint TK_BYTES = 2 * TK;
#define Left coopmat<int8_t, SCOPE, TM, TK_BYTES, gl_MatrixUseA>
#define Right coopmat<int8_t, SCOPE, TK_BYTES, TN, gl_MatrixUseB>
#define Sums coopmat<int, SCOPE, TM, TN, gl_MatrixUseAccumulator>
#elif defined(MATRICES)
#define Left coopmat<Factor, SCOPE, TM, TK, gl_MatrixUseA>
#define Right coopmat<Factor, SCOPE, TK, TN, gl_MatrixUseB>
#define Sums coopmat<float, SCOPE, TM, TN, gl_MatrixUseAccumulator>
#else
#define Sums vec4
#endif
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor

// A chunk as it is stored. Arithmetic can run while the load is under way, provided that nothing
// touches the chunk before it is put into a tile, and that the load is not in a branch.
uvec4 load_chunk(Tensor t, uint kind, uint index) {
    return CHUNK == 8 ? load_quad(t, (HEADER + index) / 8) : load_raw4(t, kind, index);
}

// Puts one element into a chunk that began as zeros.
void load_into(inout uvec4 chunk, uint position, Tensor t, uint kind, uint index) {
    if (SCALED) kind = F16;
    uint raw = load_raw(t, kind, HEADER + index), word = is_wide(kind) ? position : position / 2;
    if (!is_wide(kind)) raw <<= 16 * (position % 2);
    chunk |= mix(uvec4(0), uvec4(raw), equal(uvec4(0, 1, 2, 3), uvec4(word)));
}

// The chunk at element `start` of a row, of which `length` elements exist. Where it lies past the
// end, it holds zeros or others of the row's elements, and must be multiplied by zeros.
uvec4 load_from_row(Tensor t, uint kind, uint row, uint start, uint length) {
    if (CHUNKED) return load_chunk(t, kind, row + min(start, length - CHUNK));
    uvec4 chunk = uvec4(0);
    [[dont_unroll]] for (uint i = start; i < min(start + CHUNK, length); i++) load_into(chunk, i - start, t, kind, row + i);
    return chunk;
}

uvec4 for_tile(uint kind, uvec4 chunk) { return CHUNK == 8 ? chunk : widen(kind, chunk); }

// Adds a.x * b0 + a.y * b1 + a.z * b2 + a.w * b3.
vec4 add_rows(vec4 sum, vec4 a, mat4 b) {
    EACH(i, 4) sum = fma(vec4(a[i]), b[i], sum);
    return sum;
}
