// What both attention kernels share. A block computes some columns of one head for some queries,
// a tile of keys at a time, and keeps a running maximum instead of the scores.
#pragma once
#include "common.cuh"

struct Problem {
    unsigned heads, head, queries, keys;
    // From one token's queries, keys or values to the next one's; wider after a joint GEMM.
    unsigned strides[3];
    float scale;
    unsigned causal;
};

// A block's first query, key, value and result.
struct Tile {
    const Real *q, *k, *v;
    Real* result;
    unsigned first_query, first_column, key_end;
};

template <unsigned QUERIES>
__device__ inline Tile own_tile(const Real* q, const Real* k, const Real* v, Real* result,
                                const Problem& p) {
    unsigned query_tiles = (p.queries + QUERIES - 1) / QUERIES;
    unsigned splits = (p.head + COLUMNS - 1) / COLUMNS, rest = blockIdx.x / query_tiles;
    unsigned query = blockIdx.x % query_tiles * QUERIES, column = rest % splits * COLUMNS;
    unsigned head = rest / splits % p.heads * p.head, picture = rest / splits / p.heads;
    unsigned token = picture * p.queries + query;
    return {q + (token * p.strides[0] + head),
            k + (picture * p.keys * p.strides[1] + head),
            v + (picture * p.keys * p.strides[2] + head + column),
            result + (token * p.heads * p.head + head + column),
            query,
            column,
            p.causal ? min(p.keys, query + QUERIES) : p.keys};
}

__device__ inline bool is_hidden(const Problem& p, unsigned query, unsigned key) {
    return key >= p.keys || (p.causal && key > query);
}
