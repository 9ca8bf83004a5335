// What the parts of the stand-in cuDNN share.
#pragma once
#include <cudnn.h>

#include <array>

#include "driver.h"
#include "numbers.h"

struct cudnnContext {
    CUstream stream = nullptr;
};

constexpr cudnnStatus_t BAD = CUDNN_STATUS_BAD_PARAM, UNSUPPORTED = CUDNN_STATUS_NOT_SUPPORTED;

// n, c, h, w
using Index = std::array<int, 4>;

inline Type type_of(cudnnDataType_t code) {
    return code == CUDNN_DATA_FLOAT      ? Type::F32
           : code == CUDNN_DATA_HALF     ? Type::F16
           : code == CUDNN_DATA_BFLOAT16 ? Type::BF16
                                         : Type::OTHER;
}

// Factors are floats on the host, for every type but double.
inline float factor(const void* pointer) { return *static_cast<const float*>(pointer); }

// A real descriptor, read back, with its memory.
struct Tensor : Numbers {
    Index shape, strides;

    Tensor(cudnnTensorDescriptor_t descriptor, const void* memory) {
        cudnnDataType_t code;
        auto& [n, c, h, w] = shape;
        auto& [sn, sc, sh, sw] = strides;
        cudnnGetTensor4dDescriptor(descriptor, &code, &n, &c, &h, &w, &sn, &sc, &sh, &sw);
        type = type_of(code), start = memory;
    }

    Tensor(Type type, const void* memory, Index shape, Index strides)
        : Numbers{type, memory}, shape(shape), strides(strides) {}

    // An axis of length 1 broadcasts.
    size_t at(Index index) const {
        size_t offset = 0;
        for (int axis = 0; axis < 4; ++axis) {
            offset += shape[axis] == 1 ? 0 : size_t(index[axis]) * strides[axis];
        }
        return offset;
    }

    size_t bytes() const {
        return (at({shape[0] - 1, shape[1] - 1, shape[2] - 1, shape[3] - 1}) + 1) * size_of(type);
    }

    bool is_allocated() const {
        return type != Type::OTHER && emulated::is_allocated(start, bytes());
    }

    bool is_apart_from(const Tensor& other) const {
        return are_apart(start, bytes(), other.start, other.bytes());
    }

    bool is_apart_or_in_place(const Tensor& other) const {
        return start == other.start ? strides == other.strides : is_apart_from(other);
    }
};

inline cudnnStatus_t queue(cudnnHandle_t handle, double ticks, std::function<void()> work) {
    CUresult status = emulated::queue(handle->stream, ticks, [=] { return work(), CUDA_SUCCESS; });
    return status ? CUDNN_STATUS_EXECUTION_FAILED : CUDNN_STATUS_SUCCESS;
}
