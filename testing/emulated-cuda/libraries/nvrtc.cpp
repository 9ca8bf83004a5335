// The stand-in NVRTC. Its "cubin" is the source with its defines and its headers, except for
// ptx.cuh, which the driver supplies. Other tests compile the kernels with the real NVRTC.
#include <nvrtc.h>

#include <cstring>
#include <map>
#include <sstream>
#include <string>

#include "driver.h"

struct _nvrtcProgram {
    std::string source, cubin;
    std::map<std::string, std::string> headers;

    // Each header is taken once, as `#pragma once` asks.
    void expand(const std::string& text) {
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) {
            auto header = headers.find(line);
            if (header != headers.end()) {
                expand(std::string(std::move(header->second)));
            } else if (line != "#pragma once") {
                cubin += line + "\n";
            }
        }
    }
};

// No real release has this number, so the two never share cached kernels.
nvrtcResult nvrtcVersion(int* major, int* minor) { return *major = *minor = 0, NVRTC_SUCCESS; }
const char* nvrtcGetErrorString(nvrtcResult) { return "the emulated NVRTC refused"; }
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) { return delete *program, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram, size_t* size) { return *size = 1, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram, char* log) { return *log = 0, NVRTC_SUCCESS; }

// It knows every emulated card, so nobody should ask it for PTX.
constexpr int ARCHITECTURES[] = {70, 75, 90, 120};
nvrtcResult nvrtcGetPTXSize(nvrtcProgram, size_t*) { return NVRTC_ERROR_INVALID_PROGRAM; }
nvrtcResult nvrtcGetPTX(nvrtcProgram, char*) { return NVRTC_ERROR_INVALID_PROGRAM; }

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
    return *count = std::size(ARCHITECTURES), NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* all) {
    return std::memcpy(all, ARCHITECTURES, sizeof ARCHITECTURES), NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int count,
                               const char* const* texts, const char* const* names) {
    *program = new _nvrtcProgram{source};
    for (int i = 0; i < count; ++i) {
        (*program)->headers["#include \"" + std::string(names[i]) + "\""] = texts[i];
    }
    (*program)->headers.erase("#include \"ptx.cuh\"");
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
    emulated::count("nvrtcCompileProgram");
    std::string target, defines;
    for (int i = 0; i < count; ++i) {
        std::string option = options[i];
        size_t equals = option.find('=');
        std::string name = option.substr(0, equals), value = option.substr(equals + 1);
        if (name == "--gpu-architecture") {
            target = value;
        } else if (name.rfind("-D", 0) == 0) {
            defines += "#define " + name.substr(2) + " " + value + "\n";
        } else {
            REQUIRE(option == "--std=c++17" || option == "-default-device",
                    NVRTC_ERROR_INVALID_OPTION);
        }
    }
    // Cards that have the same instructions share what g++ makes of a kernel.
    bool is_old = std::stoi(target.substr(target.find('_') + 1)) < 80;
    defines += is_old ? "#define __CUDA_ARCH__ 700\n" : "#define __CUDA_ARCH__ 800\n";
    program->cubin = "// " + target + "\n" + defines;
    program->expand(program->source);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
    return *size = program->cubin.size() + 1, NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
    return std::strcpy(cubin, program->cubin.c_str()), NVRTC_SUCCESS;
}
