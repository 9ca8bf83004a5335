// Moves all of a run's inputs into the arena, or its outputs out of it, in one launch. Values
// outside the arena are always 32 bits.
#include "common.cuh"

constexpr unsigned MAX_MOVES = 64, EACH = 8;

enum Conversion : unsigned { NONE, NARROW, WIDEN };

struct Move {
    const void* from;
    void* to;
    unsigned count;
    Conversion conversion;
};

// Move i has the blocks from starts[i] on; the unused starts are past the last block.
struct Moves {
    Move moves[MAX_MOVES];
    unsigned starts[MAX_MOVES];
};

KERNEL transfer(Moves all) {
    unsigned which = 0;
    for (unsigned step = MAX_MOVES / 2; step; step /= 2) {
        if (all.starts[which + step] <= blockIdx.x) which += step;
    }
    Move move = all.moves[which];
    unsigned first = (blockIdx.x - all.starts[which]) * THREADS * EACH + threadIdx.x;
    float values[EACH];
    UNROLLED(i, EACH) {
        unsigned at = min(first + i * THREADS, move.count - 1);
        values[i] = move.conversion == WIDEN ? widen(static_cast<const Real*>(move.from)[at])
                                             : static_cast<const float*>(move.from)[at];
    }
    UNROLLED(i, EACH) {
        unsigned at = first + i * THREADS;
        if (at >= move.count) return;
        if (move.conversion == NARROW) {
            put(static_cast<Real*>(move.to)[at], values[i]);
        } else {
            static_cast<float*>(move.to)[at] = values[i];
        }
    }
}
