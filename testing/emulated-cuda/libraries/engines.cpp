// What the stand-in cuDNN's engines compute: a convolution with additions after it, or attention.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "backend.h"
#include "convolution.h"

namespace {

// The tensors of one call.
struct Pack {
    std::map<int64_t, void*> memory;
    bool is_sound = true;

    // A virtual one has no memory.
    Tensor tensor(const Descriptor& descriptor) {
        auto index = [&](cudnnBackendAttributeName_t name) {
            auto all = descriptor.all<int64_t>(name);
            return Index{int(all.at(0)), int(all.at(1)), int(all.at(2)), int(all.at(3))};
        };
        auto is = [&](auto name) { return descriptor.all<char>(name) == std::vector<char>{1}; };
        void* start = memory[descriptor.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID)];
        Tensor tensor(type_of(descriptor.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE)), start,
                      index(CUDNN_ATTR_TENSOR_DIMENSIONS), index(CUDNN_ATTR_TENSOR_STRIDES));
        size_t alignment = descriptor.one<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT);
        is_sound &= is(CUDNN_ATTR_TENSOR_IS_VIRTUAL) ? !start && tensor.type == Type::F32
                    : is(CUDNN_ATTR_TENSOR_IS_BY_VALUE)
                        ? start && !tensor.is_allocated()
                        : tensor.is_allocated() && is_aligned(start, alignment);
        return tensor;
    }
};

using Nodes = std::vector<std::shared_ptr<Descriptor>>;

bool are_wrong() { return std::getenv("EMULATED_WRONG_ALGORITHMS"); }

cudnnStatus_t convolve(cudnnHandle_t handle, const Nodes& nodes, Pack pack, bool as_tf32,
                       std::function<void()> use_workspace) {
#define FORWARD(name) CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_##name
    const Descriptor &first = *nodes[0], &how = first.part(FORWARD(CONV_DESC));
    const Descriptor* last = &first.part(FORWARD(Y));
    std::vector<Tensor> addends;
    for (size_t i = 1; i < nodes.size(); ++i) {
        const Descriptor& step = nodes[i]->part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
        REQUIRE(step.one<int>(CUDNN_ATTR_POINTWISE_MODE) == CUDNN_POINTWISE_ADD, UNSUPPORTED);
        REQUIRE(&nodes[i]->part(CUDNN_ATTR_OPERATION_POINTWISE_XDESC) == last, UNSUPPORTED);
        REQUIRE(!pack.tensor(*last).start, UNSUPPORTED);
        addends.push_back(pack.tensor(nodes[i]->part(CUDNN_ATTR_OPERATION_POINTWISE_BDESC)));
        last = &nodes[i]->part(CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
    }
    Tensor x = pack.tensor(first.part(FORWARD(X))), w = pack.tensor(first.part(FORWARD(W)));
    Tensor y = pack.tensor(*last);
    REQUIRE(pack.is_sound && x.is_apart_from(y) && w.is_apart_from(y), BAD);
    Convolution convolution(x, y);
    convolution.x.as_tf32 = w.as_tf32 = as_tf32;
    convolution.w = w, convolution.filter = w.shape, convolution.groups = x.shape[1] / w.shape[1];
    convolution.format = w.strides[1] == 1 ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    convolution.mode = how.one<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE);
    for (int axis = 0; axis < 2; ++axis) {
        convolution.padding[axis] = how.all<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS)[axis];
        convolution.stride[axis] = how.all<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES)[axis];
        convolution.dilation[axis] = how.all<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS)[axis];
    }
    float alpha = first.one<float>(FORWARD(ALPHA)) * (are_wrong() ? 0.5f : 1);
    float beta = first.one<float>(FORWARD(BETA));
    return queue(handle, 9, [=] {
        use_workspace();
        convolution.run([&](Index index, float sum) {
            sum = alpha * sum + y.times(beta, y.at(index));
            for (const Tensor& addend : addends) sum += addend[addend.at(index)];
            y.set(y.at(index), sum);
        });
    });
}

cudnnStatus_t attend(cudnnHandle_t handle, const Descriptor& node, Pack pack,
                     std::function<void()> use_workspace) {
#define OPERAND(name) pack.tensor(node.part(CUDNN_ATTR_OPERATION_SDPA_FWD_##name##DESC))
    emulated::count("fused attention");
    Tensor q = OPERAND(Q), k = OPERAND(K), v = OPERAND(V), o = OPERAND(O),
           by_value = OPERAND(SCALE);
    REQUIRE(pack.is_sound && o.is_apart_from(q) && o.is_apart_from(k) && o.is_apart_from(v), BAD);
    float scale = by_value[0] * (are_wrong() ? 0.5f : 1);
    return queue(handle, 0.5, [=] {
        use_workspace();
        int queries = q.shape[2], keys = k.shape[2], channels = q.shape[3];
        std::vector<float> logits(size_t(queries) * keys);
        for (int i = 0; i < q.shape[0] * q.shape[1]; ++i) {
            int n = i / q.shape[1], head = i % q.shape[1],
                shared = head / (q.shape[1] / k.shape[1]);
            multiply(
                queries, channels, keys,
                [&](int query, float* to) {
                    for (int c = 0; c < channels; ++c) to[c] = q[q.at({n, head, query, c})];
                },
                [&](int c, int key) { return k[k.at({n, shared, key, c})]; },
                [&](size_t query, int key, float sum) {
                    logits[query * keys + key] = scale * sum;
                });
            multiply(
                queries, keys, channels,
                [&](size_t query, float* to) {
                    const float* row = &logits[query * keys];
                    float largest = *std::max_element(row, row + keys), total = 0;
                    for (int key = 0; key < keys; ++key)
                        total += to[key] = std::exp(row[key] - largest);
                    for (int key = 0; key < keys; ++key) to[key] /= total;
                },
                [&](int key, int c) { return v[v.at({n, shared, key, c})]; },
                [&](int query, int c, float sum) { o.set(o.at({n, head, query, c}), sum); });
        }
    });
}

}  // namespace

cudnnStatus_t execute(cudnnHandle_t handle, const Descriptor& plan, const Descriptor& variant) {
    const Descriptor& config = plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
    const Nodes& nodes =
        config.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH).parts.at(CUDNN_ATTR_OPERATIONGRAPH_OPS);
    auto ids = variant.all<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    auto pointers = variant.all<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
    Pack pack;
    for (size_t i = 0; i < ids.size(); ++i) pack.memory[ids[i]] = pointers.at(i);
    void* workspace = variant.one<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
    size_t room = workspace_of(config);
    REQUIRE(emulated::is_allocated(workspace, room) && is_aligned(workspace, 16), BAD);
    auto use_workspace = [=] { std::memset(workspace, 0xff, room); };
    if (nodes[0]->kind == CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR) {
        return attend(handle, *nodes[0], pack, use_workspace);
    }
    return convolve(handle, nodes, pack, config.uses_tensor_cores, use_workspace);
}
