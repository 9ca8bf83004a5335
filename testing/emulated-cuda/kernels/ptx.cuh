// Stands in for the kernels' own ptx.cuh. The layouts are those of the PTX ISA manual, under
// "Matrix Fragments for mma.m16n8k8", "… for mma.m16n8k16 with floating point type" and "ldmatrix".
#pragma once

struct Half {
    static constexpr bool IS_BFLOAT = false;
    unsigned short bits;
};

struct Bfloat {
    static constexpr bool IS_BFLOAT = true;
    unsigned short bits;
};

inline float widen(Half x) { return __builtin_bit_cast(_Float16, x); }
inline Half to_half(float x) { return __builtin_bit_cast(Half, _Float16(x)); }
inline float widen(Bfloat x) { return __builtin_bit_cast(float, unsigned(x.bits) << 16); }
inline Bfloat to_bfloat(float x) {
    unsigned bits = __builtin_bit_cast(unsigned, x);
    bits = x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return {static_cast<unsigned short>(bits)};
}
template <typename T>
inline unsigned to_pair(float low, float high) {
    if (T::IS_BFLOAT) return to_bfloat(low).bits | unsigned(to_bfloat(high).bits) << 16;
    return to_half(low).bits | unsigned(to_half(high).bits) << 16;
}
inline float fast_exp2(float x) { return x < -126.0f ? 0.0f : exp2f(x); }
inline float fast_reciprocal(float x) { return 1.0f / x; }
inline void* dynamic_shared() { return emulated::launch->shared; }

namespace emulated {

struct alignas(16) Sixteen {
    Half at[8];
};

inline void require_shared(const void* place) {
    unsigned long offset = static_cast<const char*>(place) - launch->shared;
    if (offset % 16 || offset >= launch->shared_bytes) __builtin_trap();
}

static struct {
    unsigned count;
    Sixteen *targets[64], values[64];
} copies[MAX_THREADS];

struct MatrixLane {
    unsigned* matrices;
    const void* row;
};

template <bool TRANSPOSED>
void load_matrices(void* const* lanes) {
    auto lane = [&](unsigned l) { return *static_cast<MatrixLane*>(lanes[l]); };
    for (unsigned m = 0; m < 4; ++m) {
        Sixteen rows[8];
        for (unsigned r = 0; r < 8; ++r) {
            require_shared(lane(8 * m + r).row);
            rows[r] = *reinterpret_cast<const Sixteen*>(lane(8 * m + r).row);
        }
        for (unsigned l = 0; l < 32; ++l) {
            auto element = [&](unsigned i) -> unsigned {
                unsigned group = l / 4, along = l % 4 * 2 + i;
                return (TRANSPOSED ? rows[along].at[group] : rows[group].at[along]).bits;
            };
            lane(l).matrices[m] = element(0) | element(1) << 16;
        }
    }
}

struct ProductLane {
    float* c;
    unsigned a[4], b[2];
};

// The manual's a_i and b_i are the halves of the registers, low first.
template <typename T, int K>
void multiply(void* const* lanes) {
    static_assert(!T::IS_BFLOAT || __CUDA_ARCH__ >= 800, "this card has no bf16 products");
    typedef float Row __attribute__((vector_size(32)));
    typedef short Halves __attribute__((vector_size(16)));
    typedef unsigned Bits __attribute__((vector_size(32)));
    auto widened = [](Halves x) {
        if (!T::IS_BFLOAT) return __builtin_ia32_vcvtph2ps256(x);
        return __builtin_bit_cast(Row, __builtin_convertvector(x, Bits) << 16);
    };
    float a[16][K];
    Row b[K], c[16] = {};
    for (unsigned l = 0; l < 32; ++l) {
        const ProductLane& lane = *static_cast<ProductLane*>(lanes[l]);
        unsigned group = l >> 2, in_group = l % 4;
        Row a_i = widened(__builtin_bit_cast(Halves, lane.a));
        Row b_i = widened(Halves{short(lane.b[0]), short(lane.b[0] >> 16),
                                 short(lane.b[1]), short(lane.b[1] >> 16)});
#pragma GCC unroll 8
        for (int i = 0; i < K / 2; ++i) {
            unsigned row = i < 2 || (4 <= i && i < 6) ? group : group + 8;
            a[row][in_group * 2 + (i & 1) + (i < 4 ? 0 : 8)] = a_i[i];
        }
#pragma GCC unroll 4
        for (int i = 0; i < K / 4; ++i) b[in_group * 2 + (i & 1) + (i < 2 ? 0 : 8)][group] = b_i[i];
    }
    for (int k = 0; k < K; ++k) {
        for (int row = 0; row < 16; ++row) c[row] += a[row][k] * b[k];
    }
    for (unsigned l = 0; l < 32; ++l) {
        float* sums = static_cast<ProductLane*>(lanes[l])->c;
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) sums[i] += c[(l >> 2) + (i < 2 ? 0 : 8)][l % 4 * 2 + (i & 1)];
    }
}

}  // namespace emulated

// The target holds NaN from now until the copy is waited for, as it may hold anything on a GPU.
inline void start_copy(void* shared, const void* global, bool present) {
    using namespace emulated;
    auto& own = copies[thread.x];
    require_shared(shared);
    own.values[own.count] = present ? *static_cast<const Sixteen*>(global) : Sixteen{};
    own.targets[own.count++] = static_cast<Sixteen*>(shared);
    __builtin_memset(shared, 0xff, 16);
}

inline void finish_copies() {
    auto& own = emulated::copies[emulated::thread.x];
    for (; own.count; --own.count) *own.targets[own.count - 1] = own.values[own.count - 1];
}

[[gnu::always_inline]] inline void load_matrices(unsigned (&m)[4], const void* row) {
    emulated::MatrixLane own = {m, row};
    emulated::together(emulated::load_matrices<false>, &own);
}

[[gnu::always_inline]] inline void load_matrices_transposed(unsigned (&m)[4], const void* row) {
    emulated::MatrixLane own = {m, row};
    emulated::together(emulated::load_matrices<true>, &own);
}

template <typename T>
[[gnu::always_inline]] inline void mma8(float (&sums)[4], unsigned a0, unsigned a1, unsigned b) {
    emulated::ProductLane own = {sums, {a0, a1}, {b}};
    emulated::together(emulated::multiply<T, 8>, &own);
}

template <typename T>
[[gnu::always_inline]] inline void mma16(float (&sums)[4], const unsigned (&a)[4], unsigned b0,
                                         unsigned b1) {
    emulated::ProductLane own = {sums, {a[0], a[1], a[2], a[3]}, {b0, b1}};
    emulated::together(emulated::multiply<T, 16>, &own);
}
