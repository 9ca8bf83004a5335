// What the stand-in cuDNN remembers of the graph API's descriptors.
#pragma once
#include <map>
#include <memory>
#include <string>

#include "tensor.h"

struct Descriptor {
    cudnnBackendDescriptorType_t kind;
    std::map<cudnnBackendAttributeName_t, std::string> values;
    std::map<cudnnBackendAttributeName_t, std::vector<std::shared_ptr<Descriptor>>> parts;
    bool is_final = false, is_destroyed = false;
    // Of an engine's configuration: its place among the proposals, and what its notes say.
    int rank = 0;
    bool uses_tensor_cores = false, compiles = false;

    template <typename T>
    std::vector<T> all(cudnnBackendAttributeName_t name) const {
        auto found = values.find(name);
        if (found == values.end()) return {};
        auto first = reinterpret_cast<const T*>(found->second.data());
        return {first, first + found->second.size() / sizeof(T)};
    }

    template <typename T>
    T one(cudnnBackendAttributeName_t name) const {
        return all<T>(name).at(0);
    }

    const Descriptor& part(cudnnBackendAttributeName_t name) const { return *parts.at(name).at(0); }
};

// The library need not accept or fit every engine that it proposes, so here one in four runs.
inline bool is_refused(const Descriptor& config) { return config.rank % 4 % 3 == 0; }
inline size_t workspace_of(const Descriptor& config) {
    return config.rank % 4 == 1 ? 1000 : size_t(1) << 32;
}

// Queues the work of a plan on the memory of a variant pack.
cudnnStatus_t execute(cudnnHandle_t handle, const Descriptor& plan, const Descriptor& pack);
