// The stand-in cuDNN's classic calls for convolutions.
#include "convolution.h"

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t, cudnnTensorDescriptor_t input,
                                                      cudnnFilterDescriptor_t filter,
                                                      cudnnConvolutionDescriptor_t how,
                                                      cudnnTensorDescriptor_t output,
                                                      Algorithm algorithm, size_t* bytes) {
    Convolution convolution({input, nullptr}, input, filter, nullptr, how, {output, nullptr},
                            algorithm);
    return *bytes = convolution.workspace(), convolution.check();
}

// y = alpha · conv(x) + beta · y
cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha,
                                      cudnnTensorDescriptor_t input, const void* x,
                                      cudnnFilterDescriptor_t filter, const void* w,
                                      cudnnConvolutionDescriptor_t how, Algorithm algorithm,
                                      void* workspace, size_t room, const void* beta,
                                      cudnnTensorDescriptor_t output, void* y) {
    Tensor result(output, y);
    auto store = [result, alpha = factor(alpha), beta = factor(beta)](Index index, float sum) {
        size_t at = result.at(index);
        result.set(at, alpha * sum + result.times(beta, at));
    };
    Convolution convolution({input, x}, input, filter, w, how, result, algorithm);
    return convolution.start(handle, workspace, room, factor(beta) != 0, store);
}

// y = activation(alpha1 · conv(x) + alpha2 · z + bias)
cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void* alpha1, cudnnTensorDescriptor_t input, const void* x,
    cudnnFilterDescriptor_t filter, const void* w, cudnnConvolutionDescriptor_t how,
    Algorithm algorithm, void* workspace, size_t room, const void* alpha2,
    cudnnTensorDescriptor_t addend, const void* z, cudnnTensorDescriptor_t bias_descriptor,
    const void* b, cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t output,
    void* y) {
    emulated::count("cudnnConvolutionBiasActivationForward");
    Tensor result(output, y), other(addend, z), bias(bias_descriptor, b);
    Convolution convolution({input, x}, input, filter, w, how, result, algorithm);
    cudnnActivationMode_t mode;
    cudnnNanPropagation_t nan;
    double coefficient;
    cudnnGetActivationDescriptor(activation, &mode, &nan, &coefficient);
    bool is_relu = mode == CUDNN_ACTIVATION_RELU;
    REQUIRE(is_relu || (mode == CUDNN_ACTIVATION_IDENTITY && algorithm == PRECOMPUTED),
            UNSUPPORTED);
    REQUIRE(other.shape == result.shape && other.strides == result.strides, UNSUPPORTED);
    REQUIRE(bias.shape == (Index{1, result.shape[1], 1, 1}) && bias.strides[1] == 1, UNSUPPORTED);
    REQUIRE(other.type == result.type && bias.type == result.type, BAD);
    REQUIRE(other.is_allocated() && bias.is_allocated() && is_aligned(z, 16) && is_aligned(b, 16),
            BAD);
    REQUIRE(other.is_apart_or_in_place(result) && other.is_apart_from({input, x}), BAD);
    // The library plans this call by itself, and may need more than it reports for a plain one.
    REQUIRE(room >= convolution.workspace() + 1024, CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT);
    // The library need not fuse every shape, so here some are refused.
    if (result.shape[1] % 2) return UNSUPPORTED;
    float kept = std::getenv("EMULATED_WRONG_ALGORITHMS") ? 0 : factor(alpha2);
    auto store = [=, alpha1 = factor(alpha1)](Index index, float sum) {
        size_t at = result.at(index);
        sum = alpha1 * sum + kept * other[at] + bias[index[1]];
        result.set(at, is_relu && sum < 0 ? 0 : sum);
    };
    return convolution.start(handle, workspace, room, 1, store);
}
