// Flash attention on tensor cores, in f16 or bf16 with f32 sums, for a positive scale.
// The host defines:
//   HEAD          the head size, a multiple of 8
//   COLUMNS       the columns of the result that a block computes; it divides HEAD
//   KEYS          the keys of a tile, a multiple of 16
//   ROW_TILES     the tiles of 16 queries that a warp computes
//   BIASED        whether there is a bias, which would cost the others registers
//   SHARED_BYTES  the dynamic shared memory of a block
// The next keys arrive while the values are multiplied, and the values while the keys are.
#include "attention.cuh"

constexpr int QUERIES = 16 * ROW_TILES * THREADS / WARP;
// A chunk is 8 numbers: a row of a matrix of load_matrices.
constexpr int HEAD_CHUNKS = HEAD / 8, COLUMN_CHUNKS = COLUMNS / 8, DEPTH = (HEAD_CHUNKS + 1) / 2;
// With an odd number of chunks to a row, eight rows lie in different banks.
constexpr int HEAD_PITCH = 8 * (HEAD_CHUNKS | 1), COLUMN_PITCH = 8 * (COLUMN_CHUNKS | 1);
// Wider queries would leave too few registers for the sums.
constexpr bool KEEPS_QUERIES = HEAD * ROW_TILES <= 128;

struct Shared {
    Real q[QUERIES][HEAD_PITCH], k[KEYS][HEAD_PITCH], v[KEYS][COLUMN_PITCH];
};

static_assert(sizeof(Shared) == SHARED_BYTES, "the host asks for another size");

// Starts copying the rows from `first` on, with zeros for those from `end` on.
template <int CHUNKS, int ROWS, int PITCH>
__device__ inline void fetch(Real (&tile)[ROWS][PITCH], const Real* source, unsigned stride,
                             unsigned first, unsigned end) {
    // A thread keeps to one column, so that it needs only one address.
    constexpr int AT_ONCE = THREADS / CHUNKS;
    if (threadIdx.x >= AT_ONCE * CHUNKS) return;
    unsigned column = threadIdx.x % CHUNKS * 8;
    UNROLLED(pass, (ROWS + AT_ONCE - 1) / AT_ONCE) {
        unsigned row = pass * AT_ONCE + threadIdx.x / CHUNKS;
        if ((pass + 1) * AT_ONCE > ROWS && row >= ROWS) break;
        unsigned token = min(first + row, end - 1);
        start_copy(&tile[row][column], source + (token * stride + column), first + row < end);
    }
}

// The column of chunk `pair` * 2 + `second`. An odd last chunk is loaded twice, and used once.
template <int CHUNKS>
__device__ inline unsigned column_of(int pair, unsigned second) {
    return 16 * pair + (2 * pair + 1 < CHUNKS ? 8 * second : 0);
}

// One warp's queries. Of each tile of 16, a lane holds two rows, as mma8 describes.
struct Rows {
    Shared& shared;
    const unsigned lane = threadIdx.x % WARP, first = threadIdx.x / WARP * 16 * ROW_TILES;
    unsigned queries[KEEPS_QUERIES ? DEPTH : 1][ROW_TILES][4];
    float scores[ROW_TILES][KEYS / 8][4];
    float sums[ROW_TILES][COLUMN_CHUNKS][4] = {};
    float largest[ROW_TILES][2], total[ROW_TILES][2] = {};

    __device__ Rows(Shared& shared) : shared(shared) {
        UNROLLED(t, ROW_TILES) largest[t][0] = largest[t][1] = -infinity();
    }

    __device__ unsigned row(int tile, int lower) const {
        return first + 16 * tile + 8 * lower + lane / 4;
    }

    __device__ void load_queries(int pair, unsigned (&tiles)[ROW_TILES][4]) {
        unsigned column = column_of<HEAD_CHUNKS>(pair, lane / 16);
        UNROLLED(t, ROW_TILES) {
            load_matrices(tiles[t], &shared.q[first + 16 * t + lane % 16][column]);
        }
    }

    __device__ void multiply_keys() {
        UNROLLED(t, ROW_TILES) UNROLLED(n, KEYS / 8) UNROLLED(i, 4) scores[t][n][i] = 0.0f;
        UNROLLED(pair, DEPTH) {
            auto& q = queries[KEEPS_QUERIES ? pair : 0];
            if (!KEEPS_QUERIES) load_queries(pair, q);
            unsigned column = column_of<HEAD_CHUNKS>(pair, lane / 8 % 2);
            UNROLLED(n, KEYS / 16) {
                unsigned k[4];
                load_matrices(k, &shared.k[16 * n + lane / 16 * 8 + lane % 8][column]);
                UNROLLED(t, ROW_TILES) UNROLLED(j, 2) {
                    if (2 * pair + 1 < HEAD_CHUNKS) {
                        mma16<Real>(scores[t][2 * n + j], q[t], k[2 * j], k[2 * j + 1]);
                    } else {
                        mma8<Real>(scores[t][2 * n + j], q[t][0], q[t][1], k[2 * j]);
                    }
                }
            }
        }
    }

    // With a bias, this also scales the scores.
    __device__ void mask(const Problem& p, const Tile& tile, unsigned first_key) {
        UNROLLED(t, ROW_TILES) UNROLLED(n, KEYS / 8) UNROLLED(i, 4) {
            unsigned query = tile.first_query + row(t, i / 2);
            unsigned key = first_key + 8 * n + lane % 4 * 2 + i % 2;
            float& score = scores[t][n][i];
            if (BIASED) score = score * p.scale + bias_of(p, tile, query, key);
            if (is_hidden(p, tile, query, key)) score = -infinity();
        }
    }

    // Turns scores into powers below 1, and rescales what was summed under an earlier maximum.
    __device__ void exponentiate(float scale) {
        // A bias may be near the least float, so it goes to base 2 only after the shift.
        const float factor = BIASED ? 1.0f : scale * LOG2_E, after = BIASED ? LOG2_E : 1.0f;
        UNROLLED(t, ROW_TILES) UNROLLED(lower, 2) {
            float most = -infinity();
            UNROLLED(n, KEYS / 8) UNROLLED(i, 2) most = fmaxf(most, scores[t][n][2 * lower + i]);
            most = fmaxf(largest[t][lower], max_of_lanes<4>(most) * factor);
            float shift = BIASED ? shift_for(most) : most;
            float decay = fast_exp2((largest[t][lower] - shift) * after);
            largest[t][lower] = most;
            total[t][lower] *= decay;
            UNROLLED(c, COLUMN_CHUNKS) UNROLLED(i, 2) sums[t][c][2 * lower + i] *= decay;
            UNROLLED(n, KEYS / 8) UNROLLED(i, 2) {
                float& score = scores[t][n][2 * lower + i];
                score = fast_exp2((score * factor - shift) * after);
                total[t][lower] += score;
            }
        }
    }

    // Two neighbouring tiles of sums are laid out as the A of mma16.
    __device__ void multiply_values() {
        UNROLLED(n, KEYS / 16) {
            unsigned powers[ROW_TILES][4];
            UNROLLED(t, ROW_TILES) UNROLLED(i, 4) {
                const float* two = &scores[t][2 * n + i / 2][i % 2 * 2];
                powers[t][i] = to_pair<Real>(two[0], two[1]);
            }
            UNROLLED(pair, (COLUMN_CHUNKS + 1) / 2) {
                unsigned v[4], column = column_of<COLUMN_CHUNKS>(pair, lane / 16);
                load_matrices_transposed(v, &shared.v[16 * n + lane % 16][column]);
                UNROLLED(t, ROW_TILES) UNROLLED(j, 2) {
                    int c = 2 * pair + j;
                    if (c >= COLUMN_CHUNKS) break;
                    mma16<Real>(sums[t][c], powers[t], v[2 * j], v[2 * j + 1]);
                }
            }
        }
    }

    // Goes through the warp's own rows of shared.q, so that each store is of 16 bytes.
    __device__ void write(Real* result, unsigned stride, unsigned end) {
        __syncwarp();
        UNROLLED(t, ROW_TILES) UNROLLED(lower, 2) {
            float share = share_of(sum_of_lanes<4>(total[t][lower]));
            unsigned* pairs = reinterpret_cast<unsigned*>(shared.q[row(t, lower)]) + lane % 4;
            UNROLLED(c, COLUMN_CHUNKS) {
                const float* two = &sums[t][c][2 * lower];
                pairs[4 * c] = to_pair<Real>(two[0] * share, two[1] * share);
            }
        }
        __syncwarp();
        for (unsigned at = lane; at < 16 * ROW_TILES * COLUMN_CHUNKS; at += WARP) {
            unsigned query = first + at / COLUMN_CHUNKS, column = at % COLUMN_CHUNKS * 8;
            if (query >= end) break;
            *reinterpret_cast<Stored*>(result + (query * stride + column)) =
                *reinterpret_cast<const Stored*>(&shared.q[query][column]);
        }
    }
};

KERNEL attention_mma(const Real* q, const Real* k, const Real* v, const float* bias,
                     const int* lengths, Real* result, Problem p) {
    Shared& shared = *static_cast<Shared*>(dynamic_shared());
    Tile tile = own_tile<QUERIES>(q, k, v, bias, lengths, result, p);
    fetch<HEAD_CHUNKS>(shared.q, tile.q, p.strides[0], 0, p.queries - tile.first_query);
    if (tile.keys) fetch<HEAD_CHUNKS>(shared.k, tile.k, p.strides[1], 0, tile.keys);
    finish_copies();
    __syncthreads();
    Rows rows(shared);
    if (KEEPS_QUERIES) {
        UNROLLED(pair, DEPTH) rows.load_queries(pair, rows.queries[KEEPS_QUERIES ? pair : 0]);
    }
#pragma unroll 1
    for (unsigned key = 0; key < tile.key_end; key += KEYS) {
        fetch<COLUMN_CHUNKS>(shared.v, tile.v, p.strides[2], key, tile.keys);
        rows.multiply_keys();
        if (BIASED || p.causal || key + KEYS > tile.keys) rows.mask(p, tile, key);
        finish_copies();
        __syncthreads();
        if (key + KEYS < tile.key_end) {
            fetch<HEAD_CHUNKS>(shared.k, tile.k, p.strides[1], key + KEYS, tile.keys);
        }
        rows.exponentiate(p.scale);
        rows.multiply_values();
        finish_copies();
        __syncthreads();
    }
    rows.write(tile.result, p.heads * HEAD, p.queries - tile.first_query);
}
