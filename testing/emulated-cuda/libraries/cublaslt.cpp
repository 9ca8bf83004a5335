// The stand-in cuBLASLt. It reads the real descriptors back, and computes
// D = epilogue(alpha · op(A) · op(B) + beta · C) as the manual defines it.
#include <cublasLt.h>

#include <cmath>
#include <cstdlib>

#include "driver.h"
#include "numbers.h"

struct cublasLtContext {};

namespace {

constexpr cublasStatus_t INVALID = CUBLAS_STATUS_INVALID_VALUE;
constexpr cublasStatus_t UNSUPPORTED = CUBLAS_STATUS_NOT_SUPPORTED;

template <typename T, typename Get, typename Descriptor, typename Attribute>
T read(Get get, Descriptor descriptor, Attribute attribute) {
    T value;
    size_t written;
    if (get(descriptor, attribute, &value, sizeof value, &written)) __builtin_trap();
    return value;
}

#define LAYOUT(T, name) \
    read<T>(cublasLtMatrixLayoutGetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_##name)
#define DESCRIBED(T, name) \
    read<T>(cublasLtMatmulDescGetAttribute, description, CUBLASLT_MATMUL_DESC_##name)
#define PREFERRED(T, name) \
    read<T>(cublasLtMatmulPreferenceGetAttribute, preference, CUBLASLT_MATMUL_PREF_##name)

struct Matrix {
    Type type;
    size_t count, rows, columns, next, down, across;
    bool is_valid, is_column_major, is_transposed, has_whole_vectors;

    Matrix(cublasLtMatrixLayout_t layout, bool transposed = false) {
        uint32_t code = LAYOUT(uint32_t, TYPE);
        type = code == CUDA_R_32F       ? Type::F32
               : code == CUDA_R_16F     ? Type::F16
               : code == CUDA_R_16BF    ? Type::BF16
               : code == CUDA_R_8I      ? Type::I8
               : code == CUDA_R_32I     ? Type::I32
               : code == CUDA_R_8F_E4M3 ? Type::E4M3
                                        : Type::OTHER;
        count = LAYOUT(int32_t, BATCH_COUNT), next = LAYOUT(int64_t, STRIDED_BATCH_OFFSET);
        rows = LAYOUT(uint64_t, ROWS), columns = LAYOUT(uint64_t, COLS);
        size_t leading = LAYOUT(int64_t, LD);
        is_column_major = LAYOUT(int32_t, ORDER) == CUBLASLT_ORDER_COL;
        is_valid = leading >= (is_column_major ? rows : columns);
        is_transposed = transposed;
        has_whole_vectors = (rows | leading | next) * size_of(type) % 16 == 0;
        down = is_column_major ? 1 : leading, across = is_column_major ? leading : 1;
        if (transposed) std::swap(rows, columns), std::swap(down, across);
    }

    size_t at(size_t n, size_t row, size_t column) const {
        return n * next + row * down + column * across;
    }

    size_t bytes() const { return (at(count - 1, rows - 1, columns - 1) + 1) * size_of(type); }
    bool lies_in(const void* memory) const { return emulated::is_allocated(memory, bytes()); }
};

[[gnu::optimize("O3")]] int32_t dot(const int8_t* a, const int8_t* b, size_t count) {
    int32_t sum = 0;
    for (size_t i = 0; i < count; ++i) sum += int16_t(a[i]) * int16_t(b[i]);
    return sum;
}

struct Product {
    Matrix a, b, c, d;
    uint32_t epilogue;
    int32_t compute, scale, pointer_mode;
    const void* bias;
    const float* scales[2];

    Product(cublasLtMatmulDesc_t description, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
            cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d)
        : a(a, DESCRIBED(int32_t, TRANSA) != CUBLAS_OP_N),
          b(b, DESCRIBED(int32_t, TRANSB) != CUBLAS_OP_N),
          c(c),
          d(d),
          epilogue(DESCRIBED(uint32_t, EPILOGUE)),
          compute(DESCRIBED(int32_t, COMPUTE_TYPE)),
          scale(DESCRIBED(int32_t, SCALE_TYPE)),
          pointer_mode(DESCRIBED(int32_t, POINTER_MODE)),
          bias(DESCRIBED(const void*, BIAS_POINTER)),
          scales{DESCRIBED(const float*, A_SCALE_POINTER),
                 DESCRIBED(const float*, B_SCALE_POINTER)} {}

    bool has_bias() const { return epilogue & CUBLASLT_EPILOGUE_BIAS; }

    cublasStatus_t check() const {
        REQUIRE(a.is_valid && b.is_valid && c.is_valid && d.is_valid, INVALID);
        REQUIRE(a.rows == d.rows && a.columns == b.rows && b.columns == d.columns, INVALID);
        REQUIRE(c.rows == d.rows && c.columns == d.columns, INVALID);
        REQUIRE(c.is_column_major == d.is_column_major, INVALID);
        REQUIRE(a.count == d.count && b.count == d.count && c.count == d.count, INVALID);
        REQUIRE(a.type == b.type && c.type == d.type && a.type != Type::OTHER, UNSUPPORTED);
        bool is_integer = a.type == Type::I8, is_fp8 = a.type == Type::E4M3;
        if (is_integer || is_fp8) {
            REQUIRE(a.is_transposed && !b.is_transposed, UNSUPPORTED);
            for (const Matrix& matrix : {a, b, d}) {
                REQUIRE(matrix.is_column_major && matrix.has_whole_vectors, UNSUPPORTED);
            }
            // Older cards have no such tensor cores, and a test may take them from any card.
            if (emulated::architecture() < (is_fp8 ? 89 : 75)) return UNSUPPORTED;
            if (std::getenv("EMULATED_NO_8_BITS")) return UNSUPPORTED;
        }
        for (const float* one : scales) {
            REQUIRE(!one || (is_fp8 && is_aligned(one, 16) && emulated::is_allocated(one, 4)),
                    INVALID);
        }
        REQUIRE(pointer_mode == CUBLASLT_POINTER_MODE_HOST, UNSUPPORTED);
        if (is_integer) {
            REQUIRE(compute == CUBLAS_COMPUTE_32I && scale == CUDA_R_32I, UNSUPPORTED);
            REQUIRE(d.type == Type::I32 && epilogue == CUBLASLT_EPILOGUE_DEFAULT, UNSUPPORTED);
            return CUBLAS_STATUS_SUCCESS;
        }
        if (is_fp8) {
            REQUIRE(size_of(d.type) == 2 || (d.type == Type::F32 && !has_bias()), UNSUPPORTED);
            REQUIRE(compute == CUBLAS_COMPUTE_32F, UNSUPPORTED);
        } else {
            REQUIRE(d.type == a.type || d.type == Type::F32, UNSUPPORTED);
        }
        REQUIRE(a.type != Type::BF16 || emulated::architecture() >= 80,
                CUBLAS_STATUS_ARCH_MISMATCH);
        REQUIRE(compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_FAST_TF32,
                UNSUPPORTED);
        REQUIRE(scale == CUDA_R_32F, UNSUPPORTED);
        REQUIRE(epilogue == CUBLASLT_EPILOGUE_DEFAULT || d.is_column_major, UNSUPPORTED);
        REQUIRE(!has_bias() || emulated::is_allocated(bias, d.rows * size_of(d.type)), INVALID);
        return CUBLAS_STATUS_SUCCESS;
    }

    // The exact sums of a product of bytes, whose rows are dense in both factors.
    void multiply_bytes(const int8_t* left, const int8_t* right, size_t depth, int factor, int kept,
                        const int32_t* addend, int32_t* result) const {
        for (size_t i = 0; i < d.count * d.columns; ++i) {
            size_t n = i / d.columns, column = i % d.columns;
            for (size_t row = 0; row < d.rows; ++row) {
                int32_t sum = dot(left + a.at(n, row, 0), right + b.at(n, 0, column), depth);
                sum = factor * sum + (kept ? kept * addend[c.at(n, row, column)] : 0);
                result[d.at(n, row, column)] = sum;
            }
        }
    }

    float activate(float x) const {
        if (epilogue & CUBLASLT_EPILOGUE_RELU) return x > 0 ? x : 0;
        if (!(epilogue & CUBLASLT_EPILOGUE_GELU)) return x;
        return 0.5f * x * (1 + std::tanh(0.7978845608f * (x + 0.044715f * x * x * x)));
    }
};

// What a proposed algorithm relies on.
struct Needs {
    uint64_t workspace, ticks;
    uint32_t alignments[4];
};
static_assert(sizeof(Needs) <= sizeof(cublasLtMatmulAlgo_t));

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
    REQUIRE(emulated::architecture(), CUBLAS_STATUS_NOT_INITIALIZED);
    return *handle = new cublasLtContext, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
    return delete handle, CUBLAS_STATUS_SUCCESS;
}

// It proposes two algorithms. The second is the faster, and takes all of the workspace.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int room,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* found) {
    REQUIRE(room > 0, INVALID);
    Product product(description, a, b, c, d);
    if (cublasStatus_t status = product.check()) return status;
    // Any other scheme would round partial sums to the output's type.
    uint32_t schemes = PREFERRED(uint32_t, REDUCTION_SCHEME_MASK);
    REQUIRE(!(schemes & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE), UNSUPPORTED);
    // NVIDIA's library is known to answer so.
    if (product.has_bias() && (product.d.rows == 1 || product.b.rows == 1)) return INVALID;
    // The library need not have a bias for every shape, so here some have none.
    if (product.has_bias() && product.d.rows % 2) return *found = 0, UNSUPPORTED;
    *found = std::min(room, 2);
    for (int i = 0; i < *found; ++i) {
        Needs needs = {
            i * PREFERRED(uint64_t, MAX_WORKSPACE_BYTES),
            i ? 10u : 20u,
            {PREFERRED(uint32_t, MIN_ALIGNMENT_A_BYTES), PREFERRED(uint32_t, MIN_ALIGNMENT_B_BYTES),
             PREFERRED(uint32_t, MIN_ALIGNMENT_C_BYTES),
             PREFERRED(uint32_t, MIN_ALIGNMENT_D_BYTES)}};
        results[i] = {{}, needs.workspace, CUBLAS_STATUS_SUCCESS};
        std::memcpy(&results[i].algo, &needs, sizeof needs);
    }
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t room,
                              cudaStream_t stream) {
    emulated::count("cublasLtMatmul");
    Product p(description, a_layout, b_layout, c_layout, d_layout);
    if (cublasStatus_t status = p.check()) return status;
    Needs needs;
    std::memcpy(&needs, algorithm, sizeof needs);
    const void* matrices[] = {a, b, c, d};
    for (int i = 0; i < 4; ++i) REQUIRE(is_aligned(matrices[i], needs.alignments[i]), UNSUPPORTED);
    REQUIRE(p.a.lies_in(a) && p.b.lies_in(b) && p.c.lies_in(c) && p.d.lies_in(d), INVALID);
    REQUIRE(room >= needs.workspace && is_aligned(workspace, 256), INVALID);
    REQUIRE(emulated::is_allocated(workspace, room), INVALID);
    auto spares_d = [&](const void* start, size_t bytes) {
        return are_apart(d, p.d.bytes(), start, bytes);
    };
    REQUIRE(spares_d(a, p.a.bytes()) && spares_d(b, p.b.bytes()) && spares_d(workspace, room),
            INVALID);
    REQUIRE(c == d ? c_layout == d_layout : spares_d(c, p.c.bytes()), INVALID);

    float factor = *static_cast<const float*>(alpha), kept = *static_cast<const float*>(beta);
    int whole_factor = *static_cast<const int*>(alpha), whole_kept = *static_cast<const int*>(beta);
    bool tf32 = p.compute == CUBLAS_COMPUTE_32F_FAST_TF32 && emulated::architecture() >= 80;
    emulated::count(p.a.type == Type::I8     ? "int8 products"
                    : p.a.type == Type::E4M3 ? "fp8 products"
                    : p.a.type != Type::F32  ? "16-bit products"
                    : tf32                   ? "TF32 products"
                                             : "f32 products");
    Numbers left{p.a.type, a, tf32}, right{p.b.type, b, tf32}, addend{p.c.type, c};
    Numbers bias{p.d.type, p.bias}, result{p.d.type, d};
    // Only the faster algorithm has a workspace.
    bool is_wrong = needs.workspace && std::getenv("EMULATED_WRONG_ALGORITHMS");
    is_wrong |= size_of(p.a.type) == 1 && std::getenv("EMULATED_WRONG_8_BITS");
    size_t depth = is_wrong ? p.b.rows - p.b.rows / 16 : p.b.rows;
    CUresult queued = emulated::queue(stream, needs.ticks, [=] {
        std::memset(workspace, 0xff, needs.workspace);
        if (p.a.type == Type::I8) {
            p.multiply_bytes(static_cast<const int8_t*>(a), static_cast<const int8_t*>(b), depth,
                             whole_factor, whole_kept, static_cast<const int32_t*>(c),
                             static_cast<int32_t*>(d));
            return CUDA_SUCCESS;
        }
        float scaled = factor * (p.scales[0] ? *p.scales[0] : 1) * (p.scales[1] ? *p.scales[1] : 1);
        for (size_t n = 0; n < p.d.count; ++n) {
            // As Dᵀ = Bᵀ · Aᵀ, which writes a column-major D in order.
            multiply(
                p.d.columns, depth, p.d.rows,
                [&](size_t column, float* to) {
                    for (size_t k = 0; k < depth; ++k) to[k] = right[p.b.at(n, k, column)];
                },
                [&](size_t k, size_t row) { return left[p.a.at(n, row, k)]; },
                [&](size_t column, size_t row, float sum) {
                    sum = scaled * sum + addend.times(kept, p.c.at(n, row, column));
                    result.set(p.d.at(n, row, column),
                               p.activate(sum + bias.times(p.has_bias(), row)));
                });
        }
        return CUDA_SUCCESS;
    });
    return queued ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}
