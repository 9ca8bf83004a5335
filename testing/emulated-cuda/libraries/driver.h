// What the stand-in driver offers the other stand-ins.
#pragma once
#include <cuda.h>

#include <cstdio>
#include <functional>

namespace emulated {

// Queues `work`, or records it if the stream is capturing. It moves the stream's clock on by
// `ticks` milliseconds, so that timings are the same in every run.
CUresult queue(CUstream stream, double ticks, std::function<CUresult()> work);

// Makes the stream fail if `holds` does not, once the work so far has run. It is no launch.
CUresult check_later(CUstream stream, std::function<bool()> holds);

// Whether this thread may wait, allocate or load code. If not, its capture is now ruined.
bool is_outside_capture();

// Whether these bytes lie within one allocation.
bool is_allocated(const void* start, size_t bytes);

// The compute capability of this thread's context, as in `sm_90`; 0 if it has none.
int architecture();
int shared_memory(int architecture);

// Whether this thread's context is on a Turing card without tensor cores.
bool is_gtx();

// Counts a call, for emulated_calls.
void count(const char* function, long times = 1);

}  // namespace emulated

// Says which rule was broken, and returns the status that the manual gives for it.
#define REQUIRE(rule, status)                                                 \
    do {                                                                      \
        if (!(rule)) {                                                        \
            std::fprintf(stderr, "emulated %s needs: %s\n", __func__, #rule); \
            return status;                                                    \
        }                                                                     \
    } while (0)
