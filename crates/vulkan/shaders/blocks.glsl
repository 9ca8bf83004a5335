// Decodes stored numbers, four neighbours at a time. `src/blocks.rs` of inkwash-ops defines ggml's blocks.

// The numbers are those of src/encoded.rs. The shader says where these constants start.
layout(constant_id = BLOCK_CONSTANTS) const uint ENCODING = 0;
const uint E4M3 = 3, E5M2 = 4, I8 = 5, Q4_0 = 6, Q4_1 = 7, Q5_0 = 8, Q5_1 = 9, Q8_0 = 10, IQ4_NL = 11;
const uint Q2_K = 12, Q3_K = 13, Q4_K = 14, Q5_K = 15, Q6_K = 16, IQ4_XS = 17;
layout(constant_id = BLOCK_CONSTANTS + 1) const uint BLOCK_ELEMENTS = 1;
layout(constant_id = BLOCK_CONSTANTS + 2) const uint BLOCK_BYTES = 1;

// The stored value, and the byte at which the block in hand starts.
Tensor blocks;
uint block;

// Blocks start at even addresses, so these need no 8-bit storage and never straddle a page.
uint short_at(uint at) { return load_raw(blocks, F16, (block + at) / 2); }
uint word_at(uint at) { return short_at(at) | short_at(at + 2) << 16; }
uint byte_at(uint at) { return short_at(at) >> at % 2 * 8 & 255; }
uvec4 bytes_at(uint at) { return uvec4(word_at(at)) >> uvec4(0, 8, 16, 24) & 255u; }
vec4 signed_bytes(uvec4 bytes) { return vec4(ivec4(bytes << 24) >> 24); }

// A block's scale is often subnormal, and a device may flush those as it unpacks them.
float half_at(uint at) {
    uint bits = short_at(at);
    if ((bits & 0x7c00u) != 0) return unpackHalf2x16(bits).x;
    return float(bits & 1023u) / (bits < 0x8000u ? 16777216.0 : -16777216.0);
}

// Fields of a few bits lie in planes: the lowest bits of a run of bytes hold the first fields, the
// next bits of the same bytes the following ones, and so on. This gives field i's byte and shift.
uvec2 find_field(uint bits, uint run, uint i) {
    uint planes = 8 / bits, plane = i / run;
    return uvec2(plane / planes * run + i % run, plane % planes * bits);
}

uint field(uint at, uint bits, uint run, uint i) {
    uvec2 place = find_field(bits, run, i);
    return byte_at(at + place.x) >> place.y & (1u << bits) - 1;
}

uvec4 fields(uint at, uint bits, uint run, uint i) {
    uvec2 place = find_field(bits, run, i);
    return bytes_at(at + place.x) >> place.y & (1u << bits) - 1;
}

// The fifth bits come first, and then the other four.
vec4 five_bits(uint at, uint i) {
    return vec4(fields(at + 4, 4, 16, i) | (uvec4(word_at(at) >> i) >> uvec4(0, 1, 2, 3) & 1u) << 4);
}

// A group's scale (0) or minimum (1), in a Q4_K or a Q5_K block.
float six_bits(uint which, uint group) {
    uint at = 4 + 4 * which + group;
    if (group < 4) return float(byte_at(at) & 63);
    return float(byte_at(8 + group) >> 4 * which & 15 | byte_at(at - 4) >> 6 << 4);
}

vec4 with_six_bits(uvec4 quants, uint group) {
    return vec4(quants) * (half_at(0) * six_bits(0, group)) - half_at(2) * six_bits(1, group);
}

// The sixteen values of the IQ4 encodings are bytes in four words, since an array would be in memory.
vec4 levels(uvec4 i) {
    bvec4 is_odd = notEqual(i & 4u, uvec4(0));
    uvec4 low = mix(uvec4(0xbfad9881u), uvec4(0xf6eaddcfu), is_odd);
    uvec4 high = mix(uvec4(0x26190d01u), uvec4(0x71594535u), is_odd);
    return signed_bytes(mix(low, high, greaterThan(i, uvec4(7))) >> i % 4 * 8);
}

vec4 from_e4m3(uvec4 bytes) {
    uvec4 magnitude = bytes & 127u;
    // An f32's exponent has a bias that is larger by 120.
    uvec4 bits = mix((magnitude << 20) + (120u << 23), floatBitsToUint(vec4(magnitude) / 512.0), lessThan(magnitude, uvec4(8)));
    return uintBitsToFloat(mix(bits, uvec4(0x7fc00000u), equal(magnitude, uvec4(127))) | (bytes & 128u) << 24);
}

// The four values from `element` on, which is a multiple of 4.
vec4 decode(Tensor t, uint element) {
    if (ENCODING <= BF16) return uintBitsToFloat(widen(ENCODING, load_raw4(t, ENCODING, element)));
    blocks = t;
    block = element / BLOCK_ELEMENTS * BLOCK_BYTES;
    uint i = element % BLOCK_ELEMENTS;
    switch (ENCODING) {
    case E4M3: return from_e4m3(bytes_at(0));
    case E5M2: {
        uvec4 halves = bytes_at(0) << uvec4(8, 24, 8, 24);
        return vec4(unpackHalf2x16(halves.x | halves.y), unpackHalf2x16(halves.z | halves.w));
    }
    case I8: return signed_bytes(bytes_at(0));
    case Q4_0: return (vec4(fields(2, 4, 16, i)) - 8.0) * half_at(0);
    case Q4_1: return vec4(fields(4, 4, 16, i)) * half_at(0) + half_at(2);
    case Q5_0: return (five_bits(2, i) - 16.0) * half_at(0);
    case Q5_1: return five_bits(4, i) * half_at(0) + half_at(2);
    case Q8_0: return signed_bytes(bytes_at(2 + i)) * half_at(0);
    case IQ4_NL: return levels(fields(2, 4, 16, i)) * half_at(0);
    case Q2_K: {
        uint pair = byte_at(i / 16);
        return vec4(fields(16, 2, 32, i)) * (half_at(80) * float(pair & 15)) - half_at(82) * float(pair >> 4);
    }
    case Q3_K: {
        float scale = float(field(96, 4, 8, i / 16) | field(104, 2, 4, i / 16) << 4) - 32.0;
        return (vec4(fields(32, 2, 32, i) | fields(0, 1, 32, i) << 2) - 4.0) * (half_at(108) * scale);
    }
    case Q4_K: return with_six_bits(fields(16, 4, 32, i), i / 32);
    case Q5_K: return with_six_bits(fields(48, 4, 32, i) | fields(16, 1, 32, i) << 4, i / 32);
    case Q6_K: {
        float scale = signed_bytes(uvec4(byte_at(192 + i / 16))).x;
        return (vec4(fields(0, 4, 64, i) | fields(128, 2, 32, i) << 4) - 32.0) * (half_at(208) * scale);
    }
    default: {
        float scale = float(field(4, 4, 1, i / 32) | field(2, 2, 1, i / 32) << 4) - 32.0;
        return levels(fields(8, 4, 16, i)) * (half_at(0) * scale);
    }
    }
}
