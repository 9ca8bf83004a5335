// The stand-in driver: contexts, memory, streams, events and graphs. Work runs as late as it may,
// when something waits for it, so a missing wait gives a wrong result.
#include "driver.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

struct CUctx_st {
    int architecture;
    bool is_gtx = false;
};

using Work = std::function<CUresult()>;

// A stream's work that has not run yet. Events share it, since they may outlive the stream.
class Backlog {
    // Its work may wait for another stream, whose work waits for an earlier part of this one.
    std::recursive_mutex turn;
    std::deque<Work> work;
    size_t done = 0;
    CUresult status = CUDA_SUCCESS;

  public:
    void add(Work more) {
        std::lock_guard lock(turn);
        work.push_back(std::move(more));
    }

    size_t end() {
        std::lock_guard lock(turn);
        return done + work.size();
    }

    bool has_reached(size_t position) {
        std::lock_guard lock(turn);
        return done >= position;
    }

    // Runs the work before this position, until some fails. As on a GPU, a failure stays.
    CUresult run_until(size_t position) {
        std::lock_guard lock(turn);
        for (; done < position; ++done, work.pop_front()) {
            if (!status) status = work.front()();
        }
        return status;
    }
};

struct CUgraph_st {
    // A launch that is still queued outlives its graph.
    std::shared_ptr<std::vector<Work>> work = std::make_shared<std::vector<Work>>();
    double ticks = 0;
    long launches = 0;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
    CUcontext context;
    double clock = 0;
    CUgraph capture = nullptr;
    bool is_spoilt = false;
    std::shared_ptr<Backlog> backlog = std::make_shared<Backlog>();
};

struct CUevent_st {
    double clock = -1;
    std::shared_ptr<Backlog> backlog;
    size_t position = 0;
};

namespace {

constexpr size_t PAGE = 4096, ALIGNMENT = 256, TOTAL_MEMORY = size_t(24) << 30;

// A new card, the oldest with mma.sync, one without, a Turing card without tensor cores, and a card
// that is newer than the first releases of cuDNN 9.
CUctx_st devices[] = {{90}, {75}, {70}, {75, true}, {120}};

thread_local CUcontext current;
thread_local CUstream capturing;

std::mutex books;
using Allocations = std::map<const char*, size_t>;
Allocations allocations, pinned;
std::map<std::string, long> calls;
size_t used, most_used;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

bool lies_in(const Allocations& all, const void* pointer, size_t bytes) {
    std::lock_guard lock(books);
    auto start = static_cast<const char*>(pointer);
    auto found = all.upper_bound(start);
    return found != all.begin() && (--found, start + bytes <= found->first + found->second);
}

// As `queue`, for what is no launch.
CUresult append(CUstream stream, double ticks, Work work) {
    REQUIRE(stream && stream->context == current, CUDA_ERROR_INVALID_CONTEXT);
    if (!stream->capture) {
        stream->clock += ticks;
        return stream->backlog->add(std::move(work)), CUDA_SUCCESS;
    }
    REQUIRE(stream == capturing, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    stream->capture->work->push_back(std::move(work));
    stream->capture->ticks += ticks;
    return CUDA_SUCCESS;
}

}  // namespace

CUresult emulated::queue(CUstream stream, double ticks, std::function<CUresult()> work) {
    if (stream) stream->capture ? void(++stream->capture->launches) : count("launches");
    return append(stream, ticks, std::move(work));
}

CUresult emulated::check_later(CUstream stream, std::function<bool()> holds) {
    return append(stream, 0, [=] { return holds() ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED; });
}

bool emulated::is_outside_capture() {
    if (capturing) capturing->is_spoilt = true;
    return !capturing;
}

bool emulated::is_allocated(const void* pointer, size_t bytes) {
    return lies_in(allocations, pointer, bytes);
}

int emulated::architecture() { return current ? current->architecture : 0; }
bool emulated::is_gtx() { return current && current->is_gtx; }

int emulated::shared_memory(int architecture) {
    if (architecture == 120) return 1024 * 99;
    return 1024 * (architecture == 90 ? 227 : architecture == 75 ? 64 : 96);
}

void emulated::count(const char* function, long times) {
    std::lock_guard lock(books);
    calls[function] += times;
}

using emulated::count, emulated::is_allocated, emulated::is_outside_capture, emulated::queue;

// How often a function has been called, or one of the counters that the README lists, for the
// tests.
extern "C" long emulated_calls(const char* function) {
    std::lock_guard lock(books);
    return calls[function];
}

// The most bytes that were allocated at once since the last call, for the tests.
extern "C" size_t emulated_peak() {
    std::lock_guard lock(books);
    return std::exchange(most_used, used);
}

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return *count = std::size(devices), CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int index) { return *device = index, CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* context) { return *context = current, CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }

CUresult cuGetErrorString(CUresult, const char** message) {
    return *message = "the emulated driver refused", CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    return *context = &devices[device], CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int room, CUdevice device) {
    auto [architecture, is_gtx] = devices[device];
    std::snprintf(name, room, "Emulated %ssm_%d", is_gtx ? "GTX 1660 " : "", architecture);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    int architecture = devices[device].architecture;
    switch (attribute) {
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
            *value = architecture / 10;
            break;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
            *value = architecture % 10;
            break;
        case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
            *value = 1;
            break;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
            *value = emulated::shared_memory(architecture);
            break;
        default:
            return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
    REQUIRE(current, CUDA_ERROR_INVALID_CONTEXT);
    std::lock_guard lock(books);
    return *free = TOTAL_MEMORY - used, *total = TOTAL_MEMORY, CUDA_SUCCESS;
}

// New memory holds NaN, and ends as near to an unreadable page as its alignment allows.
CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
    count("cuMemAlloc");
    REQUIRE(current, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(is_outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
    std::lock_guard lock(books);
    if (bytes > TOTAL_MEMORY - used) return CUDA_ERROR_OUT_OF_MEMORY;
    size_t length = round_up(bytes, PAGE);
    void* pages = mmap(nullptr, length + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    char* first = static_cast<char*>(pages) + PAGE;
    mprotect(first, length, PROT_READ | PROT_WRITE);
    std::memset(first, 0xff, length);
    char* start = first + length - round_up(bytes, ALIGNMENT);
    allocations[start] = bytes, used += bytes;
    most_used = std::max(most_used, used);
    return *address = CUdeviceptr(start), CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    count("cuMemFree");
    REQUIRE(is_outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    std::lock_guard lock(books);
    auto found = allocations.find(reinterpret_cast<char*>(address));
    REQUIRE(current && found != allocations.end(), CUDA_ERROR_INVALID_VALUE);
    char* first = reinterpret_cast<char*>(address / PAGE * PAGE);
    munmap(first - PAGE, round_up(found->second, PAGE) + 2 * PAGE);
    used -= found->second;
    allocations.erase(found);
    return CUDA_SUCCESS;
}

// With EMULATED_NO_PINNED_MEMORY, the system has none to give.
CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned flags) {
    count("cuMemHostAlloc");
    REQUIRE(current, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(is_outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(bytes > 0 && !flags, CUDA_ERROR_INVALID_VALUE);
    if (std::getenv("EMULATED_NO_PINNED_MEMORY")) return CUDA_ERROR_OUT_OF_MEMORY;
    *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*start == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    std::lock_guard lock(books);
    return pinned[static_cast<char*>(*start)] = bytes, CUDA_SUCCESS;
}

// A copy that is still queued then faults.
CUresult cuMemFreeHost(void* start) {
    REQUIRE(is_outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    std::lock_guard lock(books);
    auto found = pinned.find(static_cast<char*>(start));
    REQUIRE(current && found != pinned.end(), CUDA_ERROR_INVALID_VALUE);
    munmap(start, found->second);
    return pinned.erase(found), CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream) {
    REQUIRE(is_allocated((void*)to, bytes), CUDA_ERROR_INVALID_VALUE);
    return queue(stream, 1, [=] { return std::memset((void*)to, byte, bytes), CUDA_SUCCESS; });
}

static Work copy(void* to, const void* from, size_t bytes) {
    return [=] { return std::memcpy(to, from, bytes), CUDA_SUCCESS; };
}

static void count_host_bytes(const void* host, size_t bytes) {
    count(lies_in(pinned, host, bytes) ? "pinned bytes" : "pageable bytes", bytes);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    REQUIRE(is_allocated((void*)to, bytes), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(is_allocated((void*)from, bytes), CUDA_ERROR_INVALID_VALUE);
    return queue(stream, 1, copy((void*)to, (void*)from, bytes));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    REQUIRE(is_outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(is_allocated((void*)to, bytes), CUDA_ERROR_INVALID_VALUE);
    count_host_bytes(from, bytes);
    return append(stream, 1, copy((void*)to, from, bytes));
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
    REQUIRE(is_outside_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(is_allocated((void*)from, bytes), CUDA_ERROR_INVALID_VALUE);
    count_host_bytes(to, bytes);
    return append(stream, 1, copy(to, (void*)from, bytes));
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
    REQUIRE(current, CUDA_ERROR_INVALID_CONTEXT);
    return *stream = new CUstream_st{current}, CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    stream->backlog->run_until(stream->backlog->end());
    return delete stream, CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    count("waits");
    if (stream->capture) stream->is_spoilt = true;
    REQUIRE(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return stream->backlog->run_until(stream->backlog->end());
}

// It waits for the moment that the event marks now, whatever becomes of the event.
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    count("cuStreamWaitEvent");
    REQUIRE(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    REQUIRE(event->backlog && !flags, CUDA_ERROR_INVALID_VALUE);
    if (event->backlog == stream->backlog) return CUDA_SUCCESS;
    return append(stream, 0, [mark = *event] { return mark.backlog->run_until(mark.position); });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
    REQUIRE(current && !(flags & CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_VALUE);
    return *event = new CUevent_st, CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) { return delete event, CUDA_SUCCESS; }

// Asking runs nothing, so an event is only reached once something has waited for it.
CUresult cuEventQuery(CUevent event) {
    bool is_reached = !event->backlog || event->backlog->has_reached(event->position);
    return is_reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) {
    count("waits");
    return event->backlog ? event->backlog->run_until(event->position) : CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    REQUIRE(!stream->capture, CUDA_ERROR_CAPTURED_EVENT);
    return *event = {stream->clock, stream->backlog, stream->backlog->end()}, CUDA_SUCCESS;
}

// The name from before CUDA 12.8, which drivers keep.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
    count("cuEventElapsedTime");
    REQUIRE(start->clock >= 0 && end->clock >= 0, CUDA_ERROR_INVALID_HANDLE);
    return *milliseconds = end->clock - start->clock, CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
    count("cuStreamBeginCapture");
    REQUIRE(stream && !stream->capture && !capturing, CUDA_ERROR_ILLEGAL_STATE);
    stream->capture = new CUgraph_st, stream->is_spoilt = false;
    return capturing = stream, CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
    REQUIRE(stream == capturing, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    *graph = stream->capture;
    stream->capture = nullptr, capturing = nullptr;
    REQUIRE(!stream->is_spoilt, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph, unsigned long long) {
    return *ready = new CUgraphExec_st{*graph}, CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) { return delete graph, CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec ready) { return delete ready, CUDA_SUCCESS; }

CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
    count("cuGraphLaunch");
    REQUIRE(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    count("launches", ready->launches);
    return append(stream, ready->ticks, [recorded = ready->work] {
        for (auto& work : *recorded) {
            if (CUresult status = work()) return status;
        }
        return CUDA_SUCCESS;
    });
}
