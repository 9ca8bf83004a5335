// Reads one value of a weight as its file holds it. In ggml's blocks, fields of a few bits lie in
// planes: the lowest bits of a run of bytes hold the first values, their next bits the following ones.
#pragma once
#include "common.cuh"

// In the order of DECODED in encoded.rs.
enum Encoding : unsigned {
    F32, F16, BF16, F8_E4M3, F8_E5M2, I8,
    Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, IQ4_NL, IQ4_XS,
};

using Bytes = const unsigned char*;

// Every block has an even size, so its 16-bit numbers are aligned.
__device__ inline float half_at(Bytes bytes) { return widen(*reinterpret_cast<const Half*>(bytes)); }

// The field at position `i`, among planes of RUN bytes.
template <unsigned BITS, unsigned RUN>
__device__ inline int field(Bytes bytes, unsigned i) {
    constexpr unsigned PLANES = 8 / BITS;
    unsigned plane = i / RUN;
    return bytes[plane / PLANES * RUN + i % RUN] >> plane % PLANES * BITS & ((1 << BITS) - 1);
}

__device__ inline int five_bits(Bytes bytes, unsigned i) {
    return field<4, 16>(bytes + 4, i) | field<1, 1>(bytes, i) << 4;
}

// The sixteen values of the IQ4 encodings are the bytes of two constants, and so need no load.
__device__ inline float level(int index) {
    unsigned long long eight = index < 8 ? 0xf6eaddcfbfad9881 : 0x7159453526190d01;
    return static_cast<signed char>(eight >> index % 8 * 8);
}

// Q4_K and Q5_K start with a scale and an offset of six bits for each group.
__device__ inline float six_bit_scaled(Bytes block, unsigned group, int quant) {
    Bytes packed = block + 4 + group % 4;
    int scale = group < 4 ? packed[0] & 63 : (packed[8] & 15) | packed[0] >> 6 << 4;
    int least = group < 4 ? packed[4] & 63 : packed[8] >> 4 | packed[4] >> 6 << 4;
    return half_at(block) * scale * quant - half_at(block + 2) * least;
}

// Its fields are those of an f16 that is 256 times smaller, but it has no infinities.
__device__ inline float e4m3(unsigned byte) {
    unsigned magnitude = (byte & 0x7f) == 0x7f ? 0x7e00 : (byte & 0x7f) << 7;
    return 256.0f * widen(Half{static_cast<unsigned short>((byte & 0x80) << 8 | magnitude)});
}

// The WIDTH values from position `first` on, in blocks of so many VALUES and BYTES.
template <unsigned VALUES, unsigned BYTES, typename Read>
__device__ inline Vector in_blocks(Bytes file, unsigned first, Read read) {
    Vector x;
    UNROLLED(i, WIDTH) {
        // Unless a block is one value, a vector lies within one, and its scales are read once.
        unsigned block = VALUES == 1 ? first + i : first / VALUES;
        x.at[i] = read(file + static_cast<unsigned long long>(block) * BYTES, first % VALUES | i);
    }
    return x;
}

// The expression gives value `i` of the block `b`.
#define CASE(encoding, values, bytes, ...)    \
    case encoding:                            \
        return in_blocks<values, bytes>(      \
            file, first, [](Bytes b, unsigned i) -> float { return __VA_ARGS__; })

// `first` is a multiple of WIDTH.
__device__ inline Vector decoded(Bytes file, unsigned first, Encoding encoding) {
    switch (encoding) {
        default:
        CASE(F32, 1, 4, *reinterpret_cast<const float*>(b));
        CASE(F16, 1, 2, half_at(b));
        CASE(BF16, 1, 2, widen(*reinterpret_cast<const Bfloat*>(b)));
        CASE(F8_E4M3, 1, 1, e4m3(*b));
        CASE(F8_E5M2, 1, 1, widen(Half{static_cast<unsigned short>(*b << 8)}));
        CASE(I8, 1, 1, static_cast<signed char>(*b));
        CASE(Q4_0, 32, 18, half_at(b) * (field<4, 16>(b + 2, i) - 8));
        CASE(Q4_1, 32, 20, half_at(b) * field<4, 16>(b + 4, i) + half_at(b + 2));
        CASE(Q5_0, 32, 22, half_at(b) * (five_bits(b + 2, i) - 16));
        CASE(Q5_1, 32, 24, half_at(b) * five_bits(b + 4, i) + half_at(b + 2));
        CASE(Q8_0, 32, 34, half_at(b) * static_cast<signed char>(b[2 + i]));
        CASE(Q2_K, 256, 84,
             half_at(b + 80) * (b[i / 16] & 15) * field<2, 32>(b + 16, i) -
                 half_at(b + 82) * (b[i / 16] >> 4));
        CASE(Q3_K, 256, 110,
             half_at(b + 108) *
                 ((field<4, 8>(b + 96, i / 16) | field<2, 4>(b + 104, i / 16) << 4) - 32) *
                 ((field<2, 32>(b + 32, i) | field<1, 32>(b, i) << 2) - 4));
        CASE(Q4_K, 256, 144, six_bit_scaled(b, i / 32, field<4, 32>(b + 16, i)));
        CASE(Q5_K, 256, 176,
             six_bit_scaled(b, i / 32, field<4, 32>(b + 48, i) | field<1, 32>(b + 16, i) << 4));
        CASE(Q6_K, 256, 210,
             half_at(b + 208) * static_cast<signed char>(b[192 + i / 16]) *
                 ((field<4, 64>(b, i) | field<2, 32>(b + 128, i) << 4) - 32));
        CASE(IQ4_NL, 32, 18, half_at(b) * level(field<4, 16>(b + 2, i)));
        CASE(IQ4_XS, 256, 136,
             half_at(b) * ((field<4, 1>(b + 4, i / 32) | field<2, 1>(b + 2, i / 32) << 4) - 32) *
                 level(field<4, 16>(b + 8, i)));
    }
}
