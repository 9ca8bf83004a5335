// What every shader starts with: the common constants, and access to values by address.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require

layout(local_size_x_id = 0) in;
// The same constant again: MoltenVK before 1.4 cannot size an array from gl_WorkGroupSize.
layout(constant_id = 0) const uint THREADS = 64;
// A page has 2^PAGE_BITS bytes. It is 0 unless some operand is too large for one buffer.
layout(constant_id = 1) const uint PAGE_BITS = 0;
// How the graph's real values are stored: F32, F16 or BF16.
layout(constant_id = 2) const uint REAL = 0;
// The elements in one access: 4, or 1 where they are not aligned. Then only x of a vector counts.
layout(constant_id = 3) const uint LANES = 4;
// Unrolled loops take a software driver many seconds to compile, and more registers than some GPUs have.
layout(constant_id = 4) const bool UNROLLS = true;

// A loop over registers, which must be unrolled, and one that only may be.
#define EACH(i, end) [[unroll]] for (uint i = 0; i < (end); i++)
#define REPEAT(i, end, statement) \
    if (UNROLLS) { EACH(i, end) statement; } else { [[dont_unroll]] for (uint i = 0; i < (end); i++) statement; }

// The address of the first element, or of a table of pages, with flags in its low bits.
#define Tensor uvec2
const uint F32 = 0, F16 = 1, BF16 = 2, I32 = 3, PAGED = 4;
// The room for its unit that comes before the elements of a scaled value; see src/scaled.rs.
const uint SCALED_HEADER = 8;

// The first push constants. A long dispatch is cut up, so its workgroups may not start at 0.
#define COMMON_ARGUMENTS uint first_group; uint count
#define WORKGROUP (first_group + gl_WorkGroupID.x)
#define THREAD gl_LocalInvocationIndex
#define INVOCATION (WORKGROUP * THREADS + THREAD)

// No launch reads what it writes. Saying so lets a GPU cache its loads, and start them early.
#define SOURCE(bytes) layout(buffer_reference, buffer_reference_align = bytes) restrict readonly buffer
#define TARGET(bytes) layout(buffer_reference, buffer_reference_align = bytes) buffer
SOURCE(2) Shorts { uint16_t at[]; };
SOURCE(4) Words { uint at[]; };
SOURCE(8) Pairs { uvec2 at[]; };
SOURCE(16) Quads { uvec4 at[]; };
TARGET(2) TargetShorts { uint16_t at[]; };
TARGET(2) TargetHalves { float16_t at[]; };
TARGET(4) TargetWords { uint at[]; };
TARGET(8) TargetHalfQuads { f16vec4 at[]; };
TARGET(8) TargetPairs { uvec2 at[]; };
TARGET(16) TargetQuads { uvec4 at[]; };

bool present(Tensor t) { return t != uvec2(0); }
uint kind_of(Tensor t) { return t.x & 3; }
bool is_wide(uint kind) { return kind == F32 || kind == I32; }
uint divide_up(uint a, uint b) { return (a + b - 1) / b; }

// The page that holds a unit of 2^size_bits bytes. The index becomes the one within that page.
uvec2 locate(Tensor t, inout uint index, uint size_bits) {
    uvec2 address = uvec2(t.x & ~15u, t.y);
    if (PAGE_BITS != 0 && (t.x & PAGED) != 0) {
        address = Pairs(address).at[index >> (PAGE_BITS - size_bits)];
        index &= (1u << (PAGE_BITS - size_bits)) - 1;
    }
    return address;
}

#define ACCESS(View, size_bits) View view = View(locate(t, index, size_bits))

// One element as it is stored.
uint load_raw(Tensor t, uint kind, uint index) {
    if (is_wide(kind)) { ACCESS(Words, 2); return view.at[index]; }
    ACCESS(Shorts, 1);
    return uint(view.at[index]);
}

// Eight and sixteen bytes as they are stored.
uvec2 load_pair(Tensor t, uint index) { ACCESS(Pairs, 3); return view.at[index]; }
uvec4 load_quad(Tensor t, uint index) { ACCESS(Quads, 4); return view.at[index]; }

// Four elements as they are stored; narrow ones fill x and y.
uvec4 load_raw4(Tensor t, uint kind, uint element) {
    return is_wide(kind) ? load_quad(t, element / 4) : uvec4(load_pair(t, element / 4), 0, 0);
}

// From stored elements to the bits of 32-bit ones.
uvec4 widen(uint kind, uvec4 raw) {
    if (kind == F16) return floatBitsToUint(vec4(unpackHalf2x16(raw.x), unpackHalf2x16(raw.y)));
    if (kind == BF16) return uvec4(raw.x << 16, raw.x & 0xffff0000u, raw.y << 16, raw.y & 0xffff0000u);
    return raw;
}

uvec4 load_bits(Tensor t, uint kind, uint index) {
    return widen(kind, LANES == 4 ? load_raw4(t, kind, index) : uvec4(load_raw(t, kind, index), 0, 0, 0));
}

// Four f32 as bf16, rounded to the nearest with ties to even. A NaN must not carry into its sign.
uvec2 to_bf16(uvec4 bits) {
    bvec4 is_nan = greaterThan(bits & 0x7fffffffu, uvec4(0x7f800000u));
    bits = mix(bits + 0x7fffu + (bits >> 16 & 1u), uvec4(0x7fc00000u), is_nan);
    return bits.xz >> 16 | bits.yw & 0xffff0000u;
}

void store_word(Tensor t, uint index, uint word) { ACCESS(TargetWords, 2); view.at[index] = word; }

void store_bits(Tensor t, uint kind, uint element, uvec4 bits) {
    uint index = element / LANES;
    if (LANES == 4) {
        if (is_wide(kind)) { ACCESS(TargetQuads, 4); view.at[index] = bits; }
        else if (kind == F16) { ACCESS(TargetHalfQuads, 3); view.at[index] = f16vec4(uintBitsToFloat(bits)); }
        else { ACCESS(TargetPairs, 3); view.at[index] = to_bf16(bits); }
    } else {
        if (is_wide(kind)) store_word(t, index, bits.x);
        else if (kind == F16) { ACCESS(TargetHalves, 1); view.at[index] = float16_t(uintBitsToFloat(bits.x)); }
        else { ACCESS(TargetShorts, 1); view.at[index] = uint16_t(to_bf16(bits).x); }
    }
}

vec4 load_as(Tensor t, uint kind, uint index) { return uintBitsToFloat(load_bits(t, kind, index)); }
void store_as(Tensor t, uint kind, uint index, vec4 x) { store_bits(t, kind, index, floatBitsToUint(x)); }
vec4 load(Tensor t, uint index) { return load_as(t, REAL, index); }
void store(Tensor t, uint index, vec4 x) { store_as(t, REAL, index, x); }

// One element, whatever LANES is.
float load_one(Tensor t, uint kind, uint index) {
    return uintBitsToFloat(widen(kind, uvec4(load_raw(t, kind, index), 0, 0, 0)).x);
}
