// The stand-in cuDNN's handle, and its calls other than convolutions.
#include <cmath>
#include <cstdlib>

#include "tensor.h"

namespace {

template <typename Visit>
void for_each(Index shape, Visit visit) {
    for (int i = 0; i < shape[0] * shape[1] * shape[2] * shape[3]; ++i) {
        visit(Index{i / shape[3] / shape[2] / shape[1], i / shape[3] / shape[2] % shape[1],
                    i / shape[3] % shape[2], i % shape[3]});
    }
}

// Queues y = alpha · element(index) + beta · y.
cudnnStatus_t fill(cudnnHandle_t handle, Tensor y, float alpha, const void* beta,
                   std::function<float(Index)> element) {
    REQUIRE(y.is_allocated(), BAD);
    return queue(handle, 1, [=, beta = factor(beta)] {
        for_each(y.shape,
                 [&](Index i) { y.set(y.at(i), alpha * element(i) + y.times(beta, y.at(i))); });
    });
}

float larger(float a, float b, cudnnNanPropagation_t nan) {
    return nan == CUDNN_PROPAGATE_NAN && (a != a || b != b) ? NAN : std::fmax(a, b);
}

bool broadcasts(Index from, Index to) {
    for (int axis = 0; axis < 4; ++axis) {
        if (from[axis] != 1 && from[axis] != to[axis]) return false;
    }
    return true;
}

constexpr size_t REDUCTION_WORKSPACE = 64;

}  // namespace

size_t cudnnGetVersion() {
    const char* pretended = std::getenv("EMULATED_CUDNN_VERSION");
    return pretended ? std::atoi(pretended) : CUDNN_VERSION;
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
    REQUIRE(emulated::architecture(), CUDNN_STATUS_NOT_INITIALIZED);
    return *handle = new cudnnContext, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return delete handle, CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    return handle->stream = stream, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnActivationForward(cudnnHandle_t handle, cudnnActivationDescriptor_t activation,
                                     const void* alpha, cudnnTensorDescriptor_t input,
                                     const void* from, const void* beta,
                                     cudnnTensorDescriptor_t output, void* to) {
    Tensor x(input, from), y(output, to);
    cudnnActivationMode_t mode;
    cudnnNanPropagation_t nan;
    double coefficient, swish;
    cudnnGetActivationDescriptor(activation, &mode, &nan, &coefficient);
    cudnnGetActivationDescriptorSwishBeta(activation, &swish);
    REQUIRE(x.is_allocated() && x.shape == y.shape && x.type == y.type, BAD);
    REQUIRE(mode != CUDNN_ACTIVATION_IDENTITY && x.is_apart_or_in_place(y), BAD);
    return fill(handle, y, factor(alpha), beta, [=](Index index) -> float {
        float v = x[x.at(index)];
        switch (mode) {
            case CUDNN_ACTIVATION_SIGMOID:
                return 1 / (1 + std::exp(-v));
            case CUDNN_ACTIVATION_RELU:
                return larger(v, 0, nan);
            case CUDNN_ACTIVATION_TANH:
                return std::tanh(v);
            case CUDNN_ACTIVATION_CLIPPED_RELU:
                return -larger(-larger(v, 0, nan), -coefficient, nan);
            case CUDNN_ACTIVATION_ELU:
                return v < 0 ? coefficient * std::expm1(v) : v;
            default:
                return v / (1 + std::exp(-swish * v));
        }
    });
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling,
                                  const void* alpha, cudnnTensorDescriptor_t input,
                                  const void* from, const void* beta,
                                  cudnnTensorDescriptor_t output, void* to) {
    Tensor x(input, from), y(output, to);
    cudnnPoolingMode_t mode;
    cudnnNanPropagation_t nan;
    int height, width, top, left, down, across;
    cudnnGetPooling2dDescriptor(pooling, &mode, &nan, &height, &width, &top, &left, &down, &across);
    REQUIRE(x.is_allocated() && x.type == y.type, BAD);
    REQUIRE(x.shape[0] == y.shape[0] && x.shape[1] == y.shape[1], BAD);
    return fill(handle, y, factor(alpha), beta, [=](Index index) {
        float largest = -INFINITY, sum = 0, inside = 0;
        for_each({1, 1, height, width}, [&](Index tap) {
            int row = index[2] * down + tap[2] - top, column = index[3] * across + tap[3] - left;
            if (row < 0 || row >= x.shape[2] || column < 0 || column >= x.shape[3]) return;
            float v = x[x.at({index[0], index[1], row, column})];
            largest = larger(largest, v, nan), sum += v, ++inside;
        });
        if (mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING) return sum / (height * width);
        return mode == CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING ? sum / inside : largest;
    });
}

cudnnStatus_t cudnnOpTensor(cudnnHandle_t handle, cudnnOpTensorDescriptor_t described,
                            const void* alpha1, cudnnTensorDescriptor_t first, const void* left,
                            const void* alpha2, cudnnTensorDescriptor_t second, const void* right,
                            const void* beta, cudnnTensorDescriptor_t output, void* to) {
    Tensor a(first, left), b(second, right), c(output, to);
    cudnnOpTensorOp_t op;
    cudnnDataType_t sums;
    cudnnNanPropagation_t nan;
    cudnnGetOpTensorDescriptor(described, &op, &sums, &nan);
    REQUIRE(a.is_allocated() && b.is_allocated(), BAD);
    REQUIRE(a.is_apart_or_in_place(c) && b.is_apart_from(c), BAD);
    REQUIRE(a.shape == c.shape && broadcasts(b.shape, c.shape), BAD);
    REQUIRE(sums == CUDNN_DATA_FLOAT && a.type == b.type, BAD);
    return fill(handle, c, 1, beta,
                [=, alpha1 = factor(alpha1), alpha2 = factor(alpha2)](Index index) {
                    float x = alpha1 * a[a.at(index)], y = alpha2 * b[b.at(index)];
                    switch (op) {
                        case CUDNN_OP_TENSOR_ADD:
                            return x + y;
                        case CUDNN_OP_TENSOR_MUL:
                            return x * y;
                        case CUDNN_OP_TENSOR_MIN:
                            return -larger(-x, -y, nan);
                        case CUDNN_OP_TENSOR_MAX:
                            return larger(x, y, nan);
                        case CUDNN_OP_TENSOR_SQRT:
                            return std::sqrt(x);
                        default:
                            return 1 - x;
                    }
                });
}

cudnnStatus_t cudnnGetReductionWorkspaceSize(cudnnHandle_t, cudnnReduceTensorDescriptor_t,
                                             cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                                             size_t* bytes) {
    return *bytes = REDUCTION_WORKSPACE, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnReduceTensor(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t described,
                                void*, size_t, void* workspace, size_t room, const void* alpha,
                                cudnnTensorDescriptor_t input, const void* from, const void* beta,
                                cudnnTensorDescriptor_t output, void* to) {
    Tensor a(input, from), c(output, to);
    cudnnReduceTensorOp_t op;
    cudnnDataType_t sums;
    cudnnNanPropagation_t nan;
    cudnnReduceTensorIndices_t indices;
    cudnnIndicesType_t index_type;
    cudnnGetReduceTensorDescriptor(described, &op, &sums, &nan, &indices, &index_type);
    REQUIRE(a.is_allocated() && broadcasts(c.shape, a.shape) && sums == CUDNN_DATA_FLOAT, BAD);
    REQUIRE(room >= REDUCTION_WORKSPACE && emulated::is_allocated(workspace, room), BAD);
    REQUIRE(a.shape != c.shape, BAD);
    REQUIRE(a.type != Type::BF16 && c.type != Type::BF16, UNSUPPORTED);
    REQUIRE(indices == CUDNN_REDUCE_TENSOR_NO_INDICES, UNSUPPORTED);
    return fill(handle, c, factor(alpha), beta, [=](Index index) {
        float sum = 0, product = 1, negated = -INFINITY, largest = -INFINITY, norm1 = 0, norm2 = 0,
              count = 0;
        for_each(a.shape, [&](Index member) {
            if (c.at(member) != c.at(index)) return;
            float v = a[a.at(member)];
            sum += v, product *= v, norm1 += std::fabs(v), norm2 += v * v, ++count;
            negated = larger(negated, -v, nan), largest = larger(largest, v, nan);
        });
        switch (op) {
            case CUDNN_REDUCE_TENSOR_ADD:
                return sum;
            case CUDNN_REDUCE_TENSOR_MUL:
                return product;
            case CUDNN_REDUCE_TENSOR_MIN:
                return -negated;
            case CUDNN_REDUCE_TENSOR_MAX:
                return largest;
            case CUDNN_REDUCE_TENSOR_AVG:
                return sum / count;
            case CUDNN_REDUCE_TENSOR_NORM1:
                return norm1;
            case CUDNN_REDUCE_TENSOR_NORM2:
                return std::sqrt(norm2);
            default:
                return NAN;
        }
    });
}
