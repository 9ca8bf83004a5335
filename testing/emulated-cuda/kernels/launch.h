// What the driver tells a compiled kernel. It includes nothing, so that kernels compile quickly.
#pragma once

constexpr unsigned MAX_THREADS = 1024;
// Not a power of two, so that the threads' frames fall into different cache sets.
constexpr unsigned long STACK_BYTES = 16 * 1024 + 192;

struct Launch {
    unsigned blocks, threads;
    void** arguments;
    char* stacks;
    char* shared;
    unsigned shared_bytes;
    // Decides the order of each block's threads.
    unsigned seed;
};

// Null if all went well, else what did not.
using Entry = const char* (*)(const Launch&);
