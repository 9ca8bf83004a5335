// Reading, writing and multiplying the numbers of the stand-in cuDNN and cuBLASLt.
#pragma once
#include <cstdint>
#include <cstring>
#include <vector>

enum class Type { F32, F16, BF16, E4M3, I8, I32, OTHER };

inline size_t size_of(Type type) {
    if (type == Type::E4M3 || type == Type::I8) return 1;
    return type == Type::F32 || type == Type::I32 ? 4 : 2;
}

// A bias of 7, no infinities, and one NaN for each sign.
inline float from_e4m3(uint8_t byte) {
    int exponent = byte >> 3 & 15, fraction = byte & 7;
    float magnitude = (exponent ? (8 + fraction) << exponent : 2 * fraction) / 1024.0f;
    return (byte & 0x7f) == 0x7f ? __builtin_nanf("") : byte & 0x80 ? -magnitude : magnitude;
}

inline bool is_aligned(const void* pointer, size_t bytes) {
    return uintptr_t(pointer) % bytes == 0;
}

inline bool are_apart(const void* a, size_t a_bytes, const void* b, size_t b_bytes) {
    return !a_bytes || !b_bytes || uintptr_t(a) + a_bytes <= uintptr_t(b) ||
           uintptr_t(b) + b_bytes <= uintptr_t(a);
}

// To nearest, ties to even, keeping the upper `kept` bits.
inline float round_to_bits(float x, int kept) {
    uint32_t bits = __builtin_bit_cast(uint32_t, x), unit = 1u << (32 - kept);
    if (x == x) bits = (bits + unit / 2 - 1 + (bits & unit ? 1 : 0)) & -unit;
    return __builtin_bit_cast(float, bits);
}

// Device memory as numbers.
struct Numbers {
    Type type;
    const void* start;
    // Tensor cores read f32 as TF32.
    bool as_tf32 = false;

    float operator[](size_t at) const {
        if (type == Type::E4M3) return from_e4m3(static_cast<const uint8_t*>(start)[at]);
        if (type == Type::F16) return static_cast<const _Float16*>(start)[at];
        if (type == Type::BF16) {
            return __builtin_bit_cast(float, uint32_t(static_cast<const uint16_t*>(start)[at])
                                                 << 16);
        }
        float x = static_cast<const float*>(start)[at];
        return as_tf32 ? round_to_bits(x, 19) : x;
    }

    void set(size_t at, float x) const {
        void* place = const_cast<void*>(start);
        if (type == Type::F32) static_cast<float*>(place)[at] = x;
        if (type == Type::F16) static_cast<_Float16*>(place)[at] = _Float16(x);
        if (type == Type::BF16) {
            static_cast<uint16_t*>(place)[at] =
                __builtin_bit_cast(uint32_t, round_to_bits(x, 16)) >> 16;
        }
    }

    // Both manuals promise not to read what a factor of 0 multiplies.
    float times(float factor, size_t at) const { return factor == 0 ? 0 : factor * (*this)[at]; }
};

// Calls `store(row, column, sum)` with each element of A · B, summed in f32. `row_of_a(row, to)`
// writes a row of A, and `b(depth, column)` is an element of B.
template <typename RowOfA, typename B, typename Store>
void multiply(size_t rows, size_t depth, size_t columns, RowOfA row_of_a, B b, Store store) {
    typedef float Eight __attribute__((vector_size(32)));
    constexpr size_t TILE = 8;
    size_t panels = (columns + 7) / 8;
    std::vector<Eight> packed(panels * depth);
    for (size_t column = 0; column < columns; ++column) {
        for (size_t k = 0; k < depth; ++k)
            packed[column / 8 * depth + k][column % 8] = b(k, column);
    }
    std::vector<float> a(TILE * depth);
    for (size_t first = 0; first < rows; first += TILE) {
        size_t count = std::min(TILE, rows - first);
        for (size_t i = 0; i < count; ++i) row_of_a(first + i, &a[i * depth]);
        for (size_t panel = 0; panel < panels; ++panel) {
            Eight sums[TILE] = {}, done[TILE];
            for (size_t k = 0; k < depth; ++k) {
#pragma GCC unroll 8
                for (size_t i = 0; i < TILE; ++i)
                    sums[i] += a[i * depth + k] * packed[panel * depth + k];
            }
#pragma GCC unroll 8
            for (size_t i = 0; i < TILE; ++i) done[i] = sums[i];
            for (size_t i = 0; i < count; ++i) {
                for (size_t j = 0; j < 8 && panel * 8 + j < columns; ++j) {
                    store(first + i, panel * 8 + j, done[i][j]);
                }
            }
        }
    }
}
