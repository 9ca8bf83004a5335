// A convolution of the stand-in cuDNN, from the real descriptors.
#pragma once
#include <cmath>
#include <cstdlib>

#include "tensor.h"

using Algorithm = cudnnConvolutionFwdAlgo_t;
constexpr Algorithm PRECOMPUTED = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;

struct Convolution {
    Tensor x, y;
    Numbers w;
    Index filter, wanted;
    cudnnTensorFormat_t format;
    cudnnConvolutionMode_t mode;
    cudnnDataType_t sums;
    int padding[2], stride[2], dilation[2], groups;
    Algorithm algorithm;

    // The graph API fills in the rest.
    Convolution(Tensor x, Tensor y) : x(x), y(y) {}

    Convolution(Tensor x, cudnnTensorDescriptor_t input, cudnnFilterDescriptor_t weights,
                const void* memory, cudnnConvolutionDescriptor_t how, Tensor y, Algorithm algorithm)
        : x(x), y(y), algorithm(algorithm) {
        cudnnDataType_t code;
        cudnnMathType_t math;
        cudnnGetFilter4dDescriptor(weights, &code, &format, &filter[0], &filter[1], &filter[2],
                                   &filter[3]);
        cudnnGetConvolution2dDescriptor(how, padding, padding + 1, stride, stride + 1, dilation,
                                        dilation + 1, &mode, &sums);
        cudnnGetConvolutionGroupCount(how, &groups);
        cudnnGetConvolutionMathType(how, &math);
        auto& [n, c, h, width] = wanted = {};
        cudnnGetConvolution2dForwardOutputDim(how, input, weights, &n, &c, &h, &width);
        // Since Ampere, every math type but this one allows TF32.
        this->x.as_tf32 = math != CUDNN_FMA_MATH && emulated::architecture() >= 80;
        w = {type_of(code), memory, this->x.as_tf32};
    }

    size_t depth() const { return size_t(filter[1]) * filter[2] * filter[3]; }
    size_t workspace() const { return algorithm == PRECOMPUTED ? 4 * depth() + 100 : 0; }

    cudnnStatus_t check() const {
        REQUIRE(x.type == w.type && y.type == w.type && w.type != Type::OTHER, BAD);
        REQUIRE(y.shape == wanted && x.shape[1] == filter[1] * groups && filter[0] % groups == 0,
                BAD);
        REQUIRE(sums == CUDNN_DATA_FLOAT, UNSUPPORTED);
        REQUIRE(w.type != Type::BF16 || emulated::architecture() >= 80,
                CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH);
        REQUIRE(format == CUDNN_TENSOR_NCHW || (x.strides[1] == 1 && y.strides[1] == 1),
                UNSUPPORTED);
        // The library need not have the usual algorithm for every shape, so here some lack it.
        bool is_dilated = dilation[0] * dilation[1] > 1;
        bool suits = algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM ||
                     (algorithm == PRECOMPUTED && !is_dilated);
        return suits ? CUDNN_STATUS_SUCCESS : UNSUPPORTED;
    }

    // Calls `store(index, sum)` for each element of the result. A patch is [row, column, channel].
    template <typename Store>
    void run(Store store) const {
        int inputs = filter[1], taps = filter[2] * filter[3], outputs = filter[0] / groups;
        int height = y.shape[2], width = y.shape[3];
        std::vector<float> wide(x.bytes() / size_of(x.type));
        for (size_t i = 0; i < wide.size(); ++i) wide[i] = x[i];
        for (int group = 0; group < groups; ++group) {
            auto patch = [&](int pixel, float* to) {
                for (int tap = 0; tap < taps; ++tap, to += inputs) {
                    int row = pixel / width % height * stride[0] + tap / filter[3] * dilation[0] -
                              padding[0];
                    int column =
                        pixel % width * stride[1] + tap % filter[3] * dilation[1] - padding[1];
                    if (row < 0 || row >= x.shape[2] || column < 0 || column >= x.shape[3]) {
                        std::memset(to, 0, inputs * sizeof(float));
                        continue;
                    }
                    const float* from =
                        &wide[x.at({pixel / width / height, group * inputs, row, column})];
                    if (x.strides[1] == 1) {
                        std::memcpy(to, from, inputs * sizeof(float));
                    } else {
                        for (int c = 0; c < inputs; ++c) to[c] = from[size_t(c) * x.strides[1]];
                    }
                }
            };
            auto weight = [&](int k, int output) {
                int tap = mode == CUDNN_CONVOLUTION ? taps - 1 - k / inputs : k / inputs,
                    c = k % inputs;
                int within = format == CUDNN_TENSOR_NHWC ? tap * inputs + c : c * taps + tap;
                return w[(group * outputs + output) * depth() + within];
            };
            int last = -1;
            Index index = {};
            multiply(y.shape[0] * height * width, depth(), outputs, patch, weight,
                     [&](int pixel, int output, float sum) {
                         if (pixel != last)
                             index = {pixel / width / height, 0, pixel / width % height,
                                      pixel % width};
                         last = pixel, index[1] = group * outputs + output;
                         store(index, sum);
                     });
        }
    }

    template <typename Store>
    cudnnStatus_t start(cudnnHandle_t handle, void* scratch, size_t room, int extra_ticks,
                        Store store) const {
        emulated::count("cudnnConvolutionForward");
        if (algorithm != PRECOMPUTED) emulated::count("IMPLICIT_GEMM");
        if (cudnnStatus_t status = check()) return status;
        REQUIRE(x.is_allocated() && y.is_allocated() && x.is_apart_from(y), BAD);
        REQUIRE(emulated::is_allocated(w.start, filter[0] * depth() * size_of(w.type)), BAD);
        REQUIRE(room >= workspace() && emulated::is_allocated(scratch, room), BAD);
        for (const void* memory : {x.start, w.start, y.start, static_cast<const void*>(scratch)}) {
            REQUIRE(is_aligned(memory, 16), CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER);
        }
        bool is_native = emulated::architecture() < 100 || cudnnGetVersion() >= 90700;
        REQUIRE(is_native || !std::getenv("CUDA_DISABLE_PTX_JIT"), CUDNN_STATUS_EXECUTION_FAILED);
        // The real library does so for some shapes, and reports success.
        bool gives_nan = emulated::is_gtx() && w.type == Type::F16;
        return queue(handle, extra_ticks + (algorithm == PRECOMPUTED ? 10 : 20), [=, *this] {
            std::memset(scratch, 0xff, workspace());
            run([&](Index index, float sum) { store(index, gives_nan ? NAN : sum); });
        });
    }
};
