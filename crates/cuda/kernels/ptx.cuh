// Every instruction that CUDA C++ has no word for. NVRTC has no headers, so users need none.
#pragma once

struct Half {
    static constexpr bool IS_BFLOAT = false;
    unsigned short bits;
};

// Any card can store one, and products need Ampere.
struct Bfloat {
    static constexpr bool IS_BFLOAT = true;
    unsigned short bits;
};

__device__ inline float widen(Half x) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}

__device__ inline Half to_half(float x) {
    Half narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
    return narrow;
}

__device__ inline float widen(Bfloat x) { return __int_as_float(unsigned(x.bits) << 16); }

__device__ inline Bfloat to_bfloat(float x) {
    Bfloat narrow;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
#else
    unsigned bits = __float_as_uint(x);
    narrow.bits = x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
    return narrow;
}

// Two numbers of type T in one register; `low` comes first in memory.
template <typename T>
__device__ inline unsigned to_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
    unsigned pair;
    if constexpr (T::IS_BFLOAT) {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    }
    return pair;
#else
    static_assert(!T::IS_BFLOAT, "this card has no bf16");
    return to_half(low).bits | unsigned(to_half(high).bits) << 16;
#endif
}

__device__ inline float fast_exp2(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

__device__ inline float fast_reciprocal(float x) {
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(x));
    return reciprocal;
}

// The shared memory that the launch asks for.
__device__ inline void* dynamic_shared() {
    extern __shared__ __align__(16) unsigned char memory[];
    return memory;
}

__device__ inline unsigned shared_address(const void* pointer) {
    return unsigned(__cvta_generic_to_shared(pointer));
}

// Starts copying 16 bytes into shared memory, or zeros if they are not `present`.
__device__ inline void start_copy(void* shared, const void* global, bool present) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(shared_address(shared)), "l"(__cvta_generic_to_global(global)),
                   "r"(present ? 16 : 0)
                 : "memory");
#else
    *static_cast<uint4*>(shared) = present ? *static_cast<const uint4*>(global) : uint4{};
#endif
}

// Waits for this thread's copies. Other threads see them after a barrier.
__device__ inline void finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Loads four 8×8 matrices of 16 bits: lane 8m + r names row r of matrix m. Of each matrix, lane
// 4r + c gets columns 2c and 2c + 1 of row r.
__device__ inline void load_matrices(unsigned (&m)[4], const void* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(shared_address(row))
                 : "memory");
}

// The same, but lane 4c + r gets rows 2r and 2r + 1 of column c.
__device__ inline void load_matrices_transposed(unsigned (&m)[4], const void* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(shared_address(row))
                 : "memory");
}

// Adds a 16×8 by 8×8 product of numbers of type T to `sums`. Lane 4g + t holds columns 2t and
// 2t + 1 of rows g and g + 8 of both A and the sums, and rows 2t and 2t + 1 of column g of B.
template <typename T>
__device__ inline void mma8(float (&sums)[4], unsigned a0, unsigned a1, unsigned b) {
#define MMA(type)                                                                  \
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32." type "." type ".f32 "     \
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"             \
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])      \
                 : "r"(a0), "r"(a1), "r"(b))
    if constexpr (T::IS_BFLOAT) {
        MMA("bf16");
    } else {
        MMA("f16");
    }
#undef MMA
}

// Two of those at once.
template <typename T>
__device__ inline void mma16(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
#if __CUDA_ARCH__ >= 800
#define MMA(type)                                                                  \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "    \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])      \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
    if constexpr (T::IS_BFLOAT) {
        MMA("bf16");
    } else {
        MMA("f16");
    }
#undef MMA
#else
    mma8<T>(sums, a[0], a[1], b0);
    mma8<T>(sums, a[2], a[3], b1);
#endif
}
