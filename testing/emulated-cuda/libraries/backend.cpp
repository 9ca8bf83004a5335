// The stand-in cuDNN's graph API. NVIDIA's library checks every descriptor but the plan, and its
// own heuristics propose the engines, from a description of the emulated card.
#include "backend.h"

#include <dlfcn.h>

#include <algorithm>
#include <mutex>

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

namespace {

constexpr auto PLAN = CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;

std::mutex books;
std::map<cudnnBackendDescriptor_t, std::shared_ptr<Descriptor>> descriptors;

std::shared_ptr<Descriptor> find(cudnnBackendDescriptor_t raw) {
    std::lock_guard lock(books);
    return descriptors.at(raw);
}

size_t size_of(cudnnBackendAttributeType_t type) {
    if (type == CUDNN_TYPE_BOOLEAN) return 1;
    return type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_HANDLE ? 8
                                                                                                : 4;
}

// An H100's figures, with this thread's architecture.
cudnnBackendDescriptor_t card() {
    static std::map<int, cudnnBackendDescriptor_t> cards;
    std::lock_guard lock(books);
    int architecture = emulated::architecture();
    cudnnBackendDescriptor_t& card = cards[architecture];
    if (card) return card;
    std::string json =
        R"({"deviceVer":)" + std::to_string(10 * architecture) +
        R"(,"maxSharedMemoryPerBlockOptin":)" +
        std::to_string(emulated::shared_memory(architecture)) +
        R"(,"driverVer":13020,"maxGridSize":[2147483647,65535,65535],"maxBlockSize":[1024,1024,64],
        "regsPerBlock":65536,"multiProcessorCount":132,"smCountOrigin":0,"warpSize":32,
        "maxSharedMemoryPerBlock":49152,"oversizedSharedMemoryPerBlock":0,
        "reservedSharedMemoryPerBlock":1024,"maxRegistersPerSM":65536,"maxCtasPerSM":32,
        "maxThreadsPerBlock":1024,"maxThreadsPerSM":2048,"pciDeviceId":0,"isTccDriver":0,
        "supportCoopLaunch":1,"smClockRateKHz":1980000,"memClockRateKHz":2619000,
        "memoryBusWidth":5120,"l2CacheSize":52428800,"totalGlobalMem":85899345920,
        "deviceName":"Emulated","cudaDeviceId":0})";
    REAL(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &card);
    REAL(cudnnBackendSetAttribute)(card, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                   json.size() + 1, json.data());
    if (REAL(cudnnBackendFinalize)(card)) __builtin_trap();
    return card;
}

bool has_note(cudnnBackendDescriptor_t config, cudnnBackendAttributeName_t name,
              cudnnBackendAttributeType_t type, int note) {
    cudnnBackendDescriptor_t engine;
    int64_t count;
    int notes[32];
    auto get = REAL(cudnnBackendGetAttribute);
    REAL(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine);
    if (get(config, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count,
            &engine) ||
        get(engine, name, type, std::size(notes), &count, notes)) {
        __builtin_trap();
    }
    REAL(cudnnBackendDestroyDescriptor)(engine);
    return std::count(notes, notes + count, note);
}

bool is_whole(const Descriptor& descriptor) {
    for (auto& [name, parts] : descriptor.parts) {
        for (auto& part : parts) {
            if (!is_whole(*part)) return false;
        }
    }
    return !descriptor.is_destroyed;
}

}  // namespace

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind,
                                           cudnnBackendDescriptor_t* raw) {
    // NVIDIA's engines ask for the driver by this name, which our own search path then gives them.
    [[maybe_unused]] static void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    REQUIRE(kind != CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR || cudnnGetVersion() >= 91300,
            UNSUPPORTED);
    if (cudnnStatus_t status = REAL(cudnnBackendCreateDescriptor)(kind, raw)) return status;
    std::lock_guard lock(books);
    descriptors[*raw] = std::make_shared<Descriptor>(Descriptor{kind});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t raw) {
    std::lock_guard lock(books);
    descriptors.extract(raw).mapped()->is_destroyed = true;
    return REAL(cudnnBackendDestroyDescriptor)(raw);
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t raw,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void* values) {
    auto own = find(raw);
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        auto parts = static_cast<const cudnnBackendDescriptor_t*>(values);
        for (int i = 0; i < count; ++i) own->parts[name].push_back(find(parts[i]));
    } else {
        own->values[name].assign(static_cast<const char*>(values), count * size_of(type));
    }
    // The handle is not one of NVIDIA's.
    if (type == CUDNN_TYPE_HANDLE) return CUDNN_STATUS_SUCCESS;
    return REAL(cudnnBackendSetAttribute)(raw, name, type, count, values);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t raw) {
    auto own = find(raw);
    if (own->kind == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
        REQUIRE(own->values.count(CUDNN_ATTR_OPERATIONGRAPH_HANDLE), BAD);
    } else if (own->kind == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR) {
        cudnnBackendDescriptor_t device = card();
        REAL(cudnnBackendSetAttribute)(raw, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
                                       CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &device);
    } else if (own->kind == PLAN) {
        REQUIRE(own->values.count(CUDNN_ATTR_EXECUTION_PLAN_HANDLE), BAD);
        REQUIRE(emulated::architecture() && emulated::is_outside_capture(), BAD);
        const Descriptor& config = own->part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
        if (is_refused(config)) return UNSUPPORTED;
        emulated::count(config.compiles ? "compiled plans" : "precompiled plans");
    }
    cudnnStatus_t status =
        own->kind == PLAN ? CUDNN_STATUS_SUCCESS : REAL(cudnnBackendFinalize)(raw);
    return own->is_final = !status, status;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t raw,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room,
                                       int64_t* count, void* values) {
    auto own = find(raw);
    if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
        REQUIRE(own->is_final && type == CUDNN_TYPE_INT64 && room == 1, BAD);
        const Descriptor& config = own->part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
        return *static_cast<int64_t*>(values) = workspace_of(config), *count = 1,
               CUDNN_STATUS_SUCCESS;
    }
    cudnnStatus_t status = REAL(cudnnBackendGetAttribute)(raw, name, type, room, count, values);
    for (int i = 0; !status && name == CUDNN_ATTR_ENGINEHEUR_RESULTS && i < std::min(*count, room);
         ++i) {
        cudnnBackendDescriptor_t result = static_cast<cudnnBackendDescriptor_t*>(values)[i];
        auto config = find(result);
        config->parts = own->parts, config->rank = *count == 1 ? 1 : i;
        config->uses_tensor_cores =
            has_note(result, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                     CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
        config->compiles =
            has_note(result, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                     CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION);
    }
    return status;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t raw_plan,
                                  cudnnBackendDescriptor_t raw_pack) {
    emulated::count("cudnnBackendExecute");
    auto plan = find(raw_plan), pack = find(raw_pack);
    REQUIRE(plan->kind == PLAN && plan->is_final && pack->is_final && is_whole(*plan), BAD);
    REQUIRE(plan->one<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE) == handle, BAD);
    if (cudnnStatus_t status = execute(handle, *plan, *pack)) return status;
    // A plan's kernels go with it, so it must outlive its work.
    return emulated::check_later(handle->stream, [=] { return !plan->is_destroyed; })
               ? CUDNN_STATUS_EXECUTION_FAILED
               : CUDNN_STATUS_SUCCESS;
}
