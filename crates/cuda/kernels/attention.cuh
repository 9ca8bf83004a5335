// What both attention kernels share. A block computes some columns of one head for some queries,
// a tile of keys at a time, and keeps a running maximum instead of the scores.
#pragma once
#include "common.cuh"

struct Problem {
    // `group` neighbouring heads share their keys and values.
    unsigned heads, group, head, queries, keys;
    // From one token's queries, keys or values to the next one's; wider in a slice of channels.
    unsigned strides[3];
    // From one picture's, head's and query's biases to the next one's.
    unsigned bias_strides[3];
    float scale;
    unsigned causal;
};

// A block's first query, key, value, bias and result.
struct Tile {
    const Real *q, *k, *v;
    const float* bias;
    Real* result;
    unsigned first_query, first_column;
    // The keys that its sequence has, and those of them that any of its queries sees.
    unsigned keys, key_end;
};

// The bias and the lengths may be null.
template <unsigned QUERIES>
__device__ inline Tile own_tile(const Real* q, const Real* k, const Real* v, const float* bias,
                                const int* lengths, Real* result, const Problem& p) {
    unsigned query_tiles = (p.queries + QUERIES - 1) / QUERIES;
    unsigned splits = (p.head + COLUMNS - 1) / COLUMNS, rest = blockIdx.x / query_tiles;
    unsigned query = blockIdx.x % query_tiles * QUERIES, column = rest % splits * COLUMNS;
    unsigned head = rest / splits % p.heads, picture = rest / splits / p.heads;
    unsigned token = picture * p.queries + query, key_column = head / p.group * p.head;
    unsigned keys = p.keys;
    if (lengths) keys = lengths[picture] < 0 ? 0 : min(keys, unsigned(lengths[picture]));
    return {q + (token * p.strides[0] + head * p.head),
            k + (picture * p.keys * p.strides[1] + key_column),
            v + (picture * p.keys * p.strides[2] + key_column + column),
            bias + (picture * p.bias_strides[0] + head * p.bias_strides[1]),
            result + ((token * p.heads + head) * p.head + column),
            query,
            column,
            keys,
            p.causal ? min(keys, query + QUERIES) : keys};
}

__device__ inline bool is_hidden(const Problem& p, const Tile& tile, unsigned query, unsigned key) {
    return key >= tile.keys || (p.causal && key > query);
}

// Positions past the ends repeat the last bias, and are never used.
__device__ inline float bias_of(const Problem& p, const Tile& tile, unsigned query, unsigned key) {
    return tile.bias[min(query, p.queries - 1) * p.bias_strides[2] + min(key, p.keys - 1)];
}

// What is taken from the logits. While all keys were hidden it is 0, which keeps NaN out.
__device__ inline float shift_for(float largest) { return largest == -infinity() ? 0.0f : largest; }

// A query that sees no key gives zeros.
__device__ inline float share_of(float total) { return total == 0.0f ? 0.0f : 1.0f / total; }
