// Converts from a file's encoding, or any other. A filter goes from [outputs, inputs, taps] to
// [outputs, taps, inputs]; anything else has one tap.
#include "common.cuh"

enum Encoding : unsigned { F32, F16, BF16 };

KERNEL unpack(const void* __restrict__ file, Real* __restrict__ result, unsigned count,
              unsigned inputs, unsigned taps, Encoding encoding) {
    unsigned position = thread_index();
    if (position >= count) return;
    unsigned within = position % (inputs * taps);
    unsigned source = position - within + within % inputs * taps + within / inputs;
    if (encoding == F32) return put(result[position], static_cast<const float*>(file)[source]);
    unsigned short bits = static_cast<const unsigned short*>(file)[source];
    put(result[position], encoding == F16 ? widen(Half{bits}) : widen(Bfloat{bits}));
}
