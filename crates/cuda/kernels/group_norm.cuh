// What the kernels of a group norm share. Small groups take one launch, group_norm. Large ones take
// three: channel_moments, group_scales and group_apply. The first and the last of those cut a
// picture into chunks of pixels and bands of channels, a block each, so that every read is of whole
// cache lines however narrow a group is. Nothing is atomic, so results repeat.
#pragma once
#include "common.cuh"

constexpr unsigned BAND = 8, ROWS = THREADS / BAND;

// The input may be two arrays side by side, of which the first has `first_channels`.
struct Tiling {
    unsigned pixels, channels, first_channels, chunk_pixels, chunks;
};

// `picture_stride` is from one picture's biases to the next one's.
struct Groups {
    unsigned count, picture_stride;
    float epsilon;
};

// `spread` is the sum of the squared distances from the mean.
struct alignas(8) Moments {
    float mean, spread;
};

// A channel becomes (x - mean) * scale + shift.
struct alignas(8) Scale {
    float mean, scale;
};

// Welford's update, which never subtracts two large sums.
struct RunningMoments {
    Vector mean = {}, spread = {};
    float seen = 0.0f;

    __device__ void add(const Vector& x) {
        float weight = fast_reciprocal(++seen);
        UNROLLED(i, WIDTH) {
            float distance = x.at[i] - mean.at[i];
            mean.at[i] += distance * weight;
            spread.at[i] += distance * (x.at[i] - mean.at[i]);
        }
    }
};

__device__ inline unsigned pixels_in(const Tiling& tiling, unsigned chunk) {
    return min(tiling.chunk_pixels, tiling.pixels - chunk * tiling.chunk_pixels);
}

// What the layer before has left to be added to a channel. It only moves that channel's mean.
__device__ inline float bias_of(const Real* bias, const Real* picture_bias, const Groups& groups,
                                unsigned picture, unsigned channel) {
    return (bias ? widen(bias[channel]) : 0.0f) +
           (picture_bias ? widen(picture_bias[picture * groups.picture_stride + channel]) : 0.0f);
}

__device__ inline float sum_of_block(float x, float (&partial)[THREADS / WARP]) {
    x = sum_of_lanes(x);
    if (threadIdx.x % WARP == 0) partial[threadIdx.x / WARP] = x;
    __syncthreads();
    float sum = 0.0f;
    UNROLLED(warp, THREADS / WARP) sum += partial[warp];
    return sum;
}

// One vector of channels, in all pixels of all pictures.
struct Column {
    const Stored* input;
    unsigned stride, vector, vectors;

    __device__ Column(const Stored* first, const Stored* second, const Tiling& tiling,
                      unsigned vector)
        : vector(vector), vectors(tiling.channels / WIDTH) {
        unsigned split = tiling.first_channels / WIDTH;
        input = vector < split ? first + vector : second + (vector - split);
        stride = vector < split ? split : vectors - split;
    }

    // Calls `visit` with the value of every step-th pixel, and its position in the result. Loading
    // a few first hides their latency.
    template <int AHEAD, typename Visit>
    __device__ void each(unsigned start, unsigned end, unsigned step, Visit visit) const {
        for (unsigned pixel = start; pixel < end; pixel += AHEAD * step) {
            Stored loaded[AHEAD];
            UNROLLED(i, AHEAD) loaded[i] = input[min(pixel + i * step, end - 1) * stride];
            UNROLLED(i, AHEAD) {
                unsigned at = pixel + i * step;
                if (at < end) visit(load(&loaded[i]), at * vectors + vector);
            }
        }
    }
};

// Writes the result, and the input as one array if `joined` is not null.
__device__ inline void normalise(Vector x, const Scale (&scales)[WIDTH], const Vector& shift,
                                 bool silu, Stored* result, Stored* joined, unsigned position) {
    if (joined) store(joined + position, x);
    UNROLLED(i, WIDTH) x.at[i] = (x.at[i] - scales[i].mean) * scales[i].scale + shift.at[i];
    if (silu) {
        UNROLLED(i, WIDTH) x.at[i] *= sigmoid(x.at[i]);
    }
    store(result + position, x);
}

// A thread's share of a large norm: one vector of channels, in every ROWS-th pixel of its block's
// chunk.
struct Share {
    unsigned picture, chunk, pixels, vectors, vector;

    __device__ Share(const Tiling& tiling) {
        vectors = tiling.channels / WIDTH;
        unsigned bands = (vectors + BAND - 1) / BAND;
        picture = blockIdx.x / bands / tiling.chunks;
        chunk = blockIdx.x / bands % tiling.chunks;
        pixels = pixels_in(tiling, chunk);
        vector = blockIdx.x % bands * BAND + threadIdx.x % BAND;
    }

    template <typename Visit>
    __device__ void each(const Stored* first, const Stored* second, const Tiling& tiling,
                         Visit visit) const {
        unsigned start = picture * tiling.pixels + chunk * tiling.chunk_pixels;
        Column(first, second, tiling, vector)
            .each<4>(start + threadIdx.x / BAND, start + pixels, ROWS, visit);
    }
};
