// Ends a product of scaled factors, for some columns of its result:
// function(sum · row's scale · column's scale + bias + residual). The last two may be null.
#include "function.cuh"

// They are i32 or f32.
struct alignas(16) Sums {
    int at[WIDTH];
};

struct alignas(16) Scales {
    float at[WIDTH];
};

// The counts are of vectors: in all the sums, in one of their rows, and in a row of the result.
KERNEL rescale(const Sums* __restrict__ sums, const float* __restrict__ row_scales,
               const Scales* __restrict__ column_scales, Stored* __restrict__ result,
               const Stored* __restrict__ bias, const Stored* __restrict__ residual, unsigned count,
               unsigned columns, unsigned stride, unsigned are_whole, Function function,
               float factor) {
    unsigned position = thread_index(), row = position / columns, column = position % columns;
    if (position >= count) return;
    Sums own = sums[position];
    Scales scales = column_scales[column];
    Vector v;
    UNROLLED(i, WIDTH) {
        float sum = are_whole ? float(own.at[i]) : __int_as_float(own.at[i]);
        v.at[i] = sum * scales.at[i] * row_scales[row];
    }
    if (bias) add(v, bias + column);
    if (residual) add(v, residual + (row * stride + column));
    apply(function, factor, v);
    store(result + (row * stride + column), v);
}
