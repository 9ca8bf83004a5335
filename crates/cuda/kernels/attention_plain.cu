// Flash attention in f32 arithmetic, for any head size, scale and card. The host defines COLUMNS,
// the columns of the result that a block computes, as a multiple of 64. A thread has 4 queries
// by 4 keys of each tile of scores, and 4 queries by 4 of every 64 columns of the result.
#include "attention.cuh"

constexpr unsigned SIDE = 64, SLICE = 16, RUNS = COLUMNS / SIDE;
static_assert(THREADS == SIDE * SIDE / 16, "a thread has 16 scores");

struct alignas(16) Four {
    float at[4];
};

// SLICE columns of SIDE tokens, transposed. The padding spreads the writes over the banks.
using Slice = Four[SLICE][SIDE / 4 + 1];

__device__ inline void fetch(Slice& slice, const Real* source, unsigned stride, unsigned tokens,
                             unsigned columns) {
    unsigned column = threadIdx.x % SLICE, first = threadIdx.x / SLICE * 4;
    Four four = {};
    UNROLLED(i, 4) {
        if (first + i < tokens && column < columns) {
            four.at[i] = widen(source[(first + i) * stride + column]);
        }
    }
    slice[column][first / 4] = four;
}

__device__ inline void add_outer_product(Four (&sums)[4], Four down, Four across) {
    UNROLLED(i, 4) UNROLLED(j, 4) sums[i].at[j] += down.at[i] * across.at[j];
}

KERNEL attention_plain(const Real* q, const Real* k, const Real* v, const float* bias,
                       const int* lengths, Real* result, Problem p) {
    __shared__ Slice queries, keys;
    __shared__ Four powers[SIDE][SIDE / 4 + 1], values[SLICE][COLUMNS / 4];
    Tile tile = own_tile<SIDE>(q, k, v, bias, lengths, result, p);
    unsigned down = threadIdx.x / 16, across = threadIdx.x % 16;
    unsigned rows = p.queries - tile.first_query, columns = p.head - tile.first_column;
    Four sums[RUNS][4] = {}, total = {}, largest;
    UNROLLED(i, 4) largest.at[i] = -infinity();

    for (unsigned key = 0; key < tile.key_end; key += SIDE) {
        Four scores[4] = {};
        for (unsigned first = 0; first < p.head; first += SLICE) {
            const Real* own_keys = tile.k + (key * p.strides[1] + first);
            fetch(queries, tile.q + first, p.strides[0], rows, p.head - first);
            fetch(keys, own_keys, p.strides[1], tile.keys - key, p.head - first);
            __syncthreads();
            UNROLLED(c, SLICE) add_outer_product(scores, queries[c][down], keys[c][across]);
            __syncthreads();
        }

        UNROLLED(i, 4) {
            float most = largest.at[i];
            UNROLLED(j, 4) {
                unsigned query = tile.first_query + 4 * down + i, own_key = key + 4 * across + j;
                float logit = scores[i].at[j] * p.scale;
                if (bias) logit += bias_of(p, tile, query, own_key);
                scores[i].at[j] = is_hidden(p, tile, query, own_key) ? -infinity() : logit;
                most = fmaxf(most, scores[i].at[j]);
            }
            most = max_of_lanes<16>(most);
            float shift = shift_for(most), decay = expf(largest.at[i] - shift);
            largest.at[i] = most;
            total.at[i] *= decay;
            UNROLLED(j, 4) {
                UNROLLED(run, RUNS) sums[run][i].at[j] *= decay;
                total.at[i] += scores[i].at[j] = expf(scores[i].at[j] - shift);
            }
        }
        UNROLLED(j, 4) {
            Four column;
            UNROLLED(i, 4) column.at[i] = scores[i].at[j];
            powers[4 * across + j][down] = column;
        }

        for (unsigned first = 0; first < SIDE && key + first < tile.keys; first += SLICE) {
            UNROLLED(pass, SLICE * COLUMNS / THREADS) {
                unsigned at = pass * THREADS + threadIdx.x, column = at % COLUMNS;
                unsigned token = key + first + at / COLUMNS;
                bool present = token < tile.keys && column < columns;
                values[at / COLUMNS][column / 4].at[column % 4] =
                    present ? widen(tile.v[token * p.strides[2] + column]) : 0.0f;
            }
            __syncthreads();
            UNROLLED(n, SLICE) UNROLLED(run, RUNS) {
                add_outer_product(sums[run], powers[first + n][down], values[n][16 * run + across]);
            }
            __syncthreads();
        }
    }

    UNROLLED(i, 4) {
        float share = share_of(sum_of_lanes<16>(total.at[i]));
        UNROLLED(run, RUNS) UNROLLED(j, 4) {
            unsigned row = 4 * down + i, column = SIDE * run + 4 * across + j;
            if (row < rows && column < columns) {
                put(tile.result[row * p.heads * p.head + column], sums[run][i].at[j] * share);
            }
        }
    }
}
