// The stand-in driver's kernels. A "cubin" is source text from the stand-in NVRTC, and g++
// compiles it when a function is asked for.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "../kernels/launch.h"
#include "driver.h"

struct CUfunc_st {
    std::string name;
    Entry entry;
    // The size of each parameter, then 0.
    const unsigned* sizes;
    unsigned most_shared = 48 * 1024;
};

struct CUmod_st {
    std::string source;
    std::vector<std::unique_ptr<CUfunc_st>> functions;
};

namespace {

// A kernel's shared memory and its threads' state are static, so one runs at a time.
std::mutex compiling, running;
alignas(64) char stacks[MAX_THREADS * STACK_BYTES], shared[227 * 1024];
unsigned launches;

// A misaligned access or an index outside an array traps, as the first does on a GPU.
const std::string COMPILER =
    "g++ -x c++ -std=c++17 -O2 -march=x86-64-v3 -shared -fPIC -fvisibility=hidden -nostdinc "
    "-fno-strict-aliasing -fno-math-errno -fno-exceptions -fcf-protection=none "
    "-fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error -Werror=stack-usage=8192 "
    "-I '" RUNTIME "' -include builtins.h";

void* compile(const std::string& module, const std::string& name) {
    std::string source = module + R"(
        #pragma GCC visibility push(default)
        template <typename... P> const unsigned* sizes_of(void (*)(P...)) {
            static const unsigned sizes[] = {sizeof(P)..., 0};
            return sizes;
        }
        extern "C" const unsigned* emulated_sizes() { return sizes_of()" +
                         name + R"(); }
        extern "C" const char* emulated_entry(const Launch& launch) {
            return emulated::run<)" +
                         name + ">(launch); }\n";
    std::string path = COMPILED "/" + name + std::to_string(std::hash<std::string>()(source));
    std::lock_guard lock(compiling);
    if (access((path + ".so").c_str(), F_OK) != 0) {
        std::string own = path + "." + std::to_string(getpid());
        std::ofstream(own + ".cu") << source;
        if (std::system((COMPILER + " '" + own + ".cu' -o '" + own + "'").c_str())) return nullptr;
        std::rename(own.c_str(), (path + ".so").c_str());
        std::remove((own + ".cu").c_str());
    }
    return dlopen((path + ".so").c_str(), RTLD_NOW);
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    std::string start = "// sm_" + std::to_string(emulated::architecture()) + "\n";
    auto text = static_cast<const char*>(image);
    REQUIRE(!std::strncmp(text, start.c_str(), start.size()), CUDA_ERROR_NO_BINARY_FOR_GPU);
    return *module = new CUmod_st{text + start.size()}, CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) { return delete module, CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    emulated::count(name);
    void* library = compile(module->source, name);
    REQUIRE(library, CUDA_ERROR_NOT_FOUND);
    auto sizes = reinterpret_cast<const unsigned* (*)()>(dlsym(library, "emulated_sizes"));
    auto entry = reinterpret_cast<Entry>(dlsym(library, "emulated_entry"));
    *function = module->functions.emplace_back(new CUfunc_st{name, entry, sizes()}).get();
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int bytes) {
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE(bytes <= emulated::shared_memory(emulated::architecture()), CUDA_ERROR_INVALID_VALUE);
    return function->most_shared = bytes, CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void** parameters, void** extra) {
    emulated::count("cuLaunchKernel");
    REQUIRE(blocks_y * blocks_z * threads_y * threads_z == 1 && threads % 32 == 0 && !extra,
            CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE(blocks > 0 && blocks < 1u << 31, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(threads > 0 && threads <= MAX_THREADS, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(shared_bytes <= function->most_shared, CUDA_ERROR_INVALID_VALUE);
    std::vector<std::vector<char>> copies;
    size_t total = 0;
    for (const unsigned* size = function->sizes; *size; total += *size++) {
        auto bytes = static_cast<const char*>(parameters[copies.size()]);
        copies.emplace_back(bytes, bytes + *size);
    }
    REQUIRE(total <= 4096, CUDA_ERROR_INVALID_VALUE);
    return emulated::queue(stream, 1 + blocks / 100.0, [=]() mutable {
        std::vector<void*> arguments;
        for (auto& copy : copies) arguments.push_back(copy.data());
        std::lock_guard lock(running);
        Launch launch = {blocks, threads,      arguments.data(), stacks,
                         shared, shared_bytes, ++launches};
        const char* fault = function->entry(launch);
        if (fault) std::fprintf(stderr, "emulated %s: %s\n", function->name.c_str(), fault);
        return fault ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
    });
}
