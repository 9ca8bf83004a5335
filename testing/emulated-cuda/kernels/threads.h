// Runs a kernel's threads as fibers, one block at a time. Each warp runs on as far as barriers
// let it, and the order of the threads changes from block to block, so a race changes results.
#pragma once
#include "launch.h"

namespace emulated {

struct Context {
    void *resume, *stack, *frame;
};

// Every register is declared lost, so the compiler saves only those that are in use.
[[gnu::always_inline]] inline void switch_to(Context* from, Context* to) {
    asm volatile(
        "lea 1f(%%rip), %%rax\n mov %%rax, (%0)\n mov %%rsp, 8(%0)\n mov %%rbp, 16(%0)\n"
        "mov 8(%1), %%rsp\n mov 16(%1), %%rbp\n jmp *(%1)\n 1:"
        : "+D"(from), "+S"(to)
        :
        : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
          "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
          "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
}

// What a warp does together, given each lane's operands.
using Collective = void (*)(void* const* lanes);

// Where a thread has stopped: at a collective, at the barrier on a line, or at its end.
struct Stop {
    Collective collective;
    int barrier;
    bool operator!=(Stop other) const {
        return collective != other.collective || barrier != other.barrier;
    }
};

static Context scheduler, contexts[MAX_THREADS];
static Stop stops[MAX_THREADS];
static void* operands[MAX_THREADS];
static const Launch* launch;
static const char* fault;
static struct {
    unsigned x;
} thread, block;

[[gnu::always_inline]] inline void stop(Stop where) {
    stops[thread.x] = where;
    switch_to(&contexts[thread.x], &scheduler);
}

[[gnu::always_inline]] inline void together(Collective collective, void* own) {
    operands[thread.x] = own;
    stop({collective, 0});
}

// Runs a warp's live threads until all have ended or reached a barrier.
inline void run_warp(unsigned first, unsigned flip, bool is_new) {
    for (;; is_new = false) {
        for (unsigned lane = 0; lane < 32; ++lane) {
            thread.x = first + (lane ^ flip);
            if (is_new || stops[thread.x] != Stop{}) switch_to(&scheduler, &contexts[thread.x]);
        }
        Collective collective = stops[first].collective;
        for (unsigned lane = 1; lane < 32; ++lane) {
            if (stops[first + lane].collective != collective) fault = "a warp has diverged";
        }
        if (!collective || fault) return;
        collective(operands + first);
    }
}

inline void run_block(void (*body)(), bool backwards) {
    unsigned threads = launch->threads;
    __builtin_memset(launch->shared, 0xff, launch->shared_bytes);
    for (unsigned t = 0; t < threads; ++t) {
        // As after a call, the stack is 8 bytes short of a multiple of 16.
        contexts[t] = {(void*)body, launch->stacks + (t + 1) * STACK_BYTES - 8, nullptr};
    }
    for (bool is_new = true; !fault; is_new = false) {
        for (unsigned first = 0; first < threads && !fault; first += 32) {
            run_warp(backwards ? threads - 32 - first : first, backwards ? 31 : 0, is_new);
        }
        for (unsigned t = 1; t < threads && !fault; ++t) {
            if (stops[t] != stops[0]) fault = "only some threads reached a barrier";
        }
        if (!stops[0].barrier) return;
    }
}

template <unsigned long... POSITIONS>
struct Arguments {
    template <typename... Parameters>
    static void pass(void (*kernel)(Parameters...)) {
        kernel(*static_cast<Parameters*>(launch->arguments[POSITIONS])...);
    }
};

template <typename... Parameters>
inline void call_with_arguments(void (*kernel)(Parameters...)) {
    Arguments<__integer_pack(sizeof...(Parameters))...>::pass(kernel);
}

template <auto KERNEL>
const char* run(const Launch& wanted) {
    launch = &wanted, fault = nullptr;
    void (*body)() = [] {
        call_with_arguments(KERNEL);
        stop({});
    };
    for (block.x = 0; block.x < wanted.blocks && !fault; ++block.x) {
        run_block(body, (wanted.seed + block.x) * 2654435761u >> 31);
    }
    return fault;
}

}  // namespace emulated
