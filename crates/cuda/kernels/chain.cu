// A transformer's work between its GEMMs, in one pass and with one rounding:
//   function(rotate(norm(x))) * (factor + offset) + addend
// Each link may be missing. Values are [pictures, tokens, channels], and a token's channels are cut
// into the runs that are normalised and rotated. Some lanes of a warp share a run.
#include "function.cuh"

enum Norm : unsigned { NO_NORM, RMS, LAYER };

// From one picture to the next and from one token to the next; 0 repeats an operand.
struct Strides {
    unsigned picture, token;
};

// Lengths and strides count vectors, but for those of the tables, which count floats.
struct Chain {
    unsigned runs, run_length, lanes, runs_a_token, tokens;
    Strides input, tables, factors, addends, results;
    Norm norm;
    unsigned interleaved;
    Function function;
    float epsilon, function_factor, offset;
};

constexpr int PAIRS = (WIDTH + 1) / 2;

// The cosines or the sines for one vector of interleaved pairs.
struct alignas(sizeof(float) * PAIRS) Angles {
    float at[PAIRS];
};

// Vector `at` of a head, which `read` gives the vectors of.
template <typename Read>
__device__ inline Vector rotate(Read read, unsigned at, const Chain& c, const float* cosines,
                                const float* sines) {
    auto angles = [](const float* table, unsigned index) {
        return reinterpret_cast<const Angles*>(table)[index];
    };
    Vector x = read(at), y;
    if (WIDTH > 1 && c.interleaved) {
        Angles cos = angles(cosines, at), sin = angles(sines, at);
        UNROLLED(i, WIDTH) {
            float partner = x.at[(i ^ 1) % WIDTH];
            y.at[i] = x.at[i] * cos.at[i / 2] + (i % 2 ? partner : -partner) * sin.at[i / 2];
        }
        return y;
    }
    unsigned apart = c.interleaved ? 1 : c.run_length / 2;
    bool is_second = c.interleaved ? at % 2 : at >= apart;
    unsigned first = is_second ? at - apart : at, pair = c.interleaved ? at / 2 : first;
    Vector partner = read(is_second ? first : at + apart);
    UNROLLED(part, WIDTH / PAIRS) {
        unsigned index = pair * (WIDTH / PAIRS) + part;
        Angles cos = angles(cosines, index), sin = angles(sines, index);
        UNROLLED(j, PAIRS) {
            int i = part * PAIRS + j;
            y.at[i] = x.at[i] * cos.at[j] + partner.at[i] * (is_second ? sin.at[j] : -sin.at[j]);
        }
    }
    return y;
}

// Unless told that four blocks are enough, the compiler spills registers to fit in more.
extern "C" __global__ void __launch_bounds__(THREADS, 4)
chain(const Stored* __restrict__ input, Stored* __restrict__ result,
      const Stored* __restrict__ gains, const Stored* __restrict__ shifts,
      const float* __restrict__ cosines, const float* __restrict__ sines,
      const Stored* __restrict__ factors, const Stored* __restrict__ addends, Chain c) {
    unsigned own_run = blockIdx.x * (THREADS / c.lanes) + threadIdx.x / c.lanes;
    // Lanes past the last run repeat it, because the whole warp must take part in the sums.
    unsigned run = min(own_run, c.runs - 1), lane = threadIdx.x & (c.lanes - 1);
    unsigned row = run / c.runs_a_token, column = run % c.runs_a_token * c.run_length;
    unsigned picture = row / c.tokens, token = row % c.tokens;
    auto start = [&](Strides strides) { return picture * strides.picture + token * strides.token; };
    input += start(c.input) + column;

    // The passes after the first read from the cache.
    auto average = [&](auto term) {
        float sum = 0.0f;
#pragma unroll 4
        for (unsigned at = lane; at < c.run_length; at += c.lanes) {
            Vector x = load(input + at);
            UNROLLED(i, WIDTH) sum += term(x.at[i]);
        }
        for (unsigned apart = c.lanes / 2; apart; apart /= 2) {
            sum += __shfl_xor_sync(WHOLE_WARP, sum, apart);
        }
        return sum / (c.run_length * WIDTH);
    };
    float mean = 0.0f, scale = 1.0f;
    if (c.norm == LAYER) mean = average([](float x) { return x; });
    if (c.norm != NO_NORM) {
        scale = 1.0f / sqrtf(average([&](float x) { return (x - mean) * (x - mean); }) + c.epsilon);
    }
    if (own_run >= c.runs) return;

    auto normalised = [&](unsigned at) {
        Vector x = load(input + at);
        if (c.norm == NO_NORM) return x;
        Vector gain = load(gains + at);
        UNROLLED(i, WIDTH) x.at[i] = (x.at[i] - mean) * scale * gain.at[i];
        if (c.norm == LAYER) add(x, shifts + at);
        return x;
    };
    unsigned angles = start(c.tables), place = start(c.results) + column;
    unsigned factor = start(c.factors) + column, addend = start(c.addends) + column;
#pragma unroll 1
    for (unsigned at = lane; at < c.run_length; at += c.lanes) {
        Vector x =
            cosines ? rotate(normalised, at, c, cosines + angles, sines + angles) : normalised(at);
        apply(c.function, c.function_factor, x);
        if (factors) {
            Vector y = load(factors + (factor + at));
            UNROLLED(i, WIDTH) x.at[i] *= y.at[i] + c.offset;
        }
        if (addends) add(x, addends + (addend + at));
        store(result + (place + at), x);
    }
}
