// A GEMM's arguments, and what follows its sums.
//
// Every GEMM is a convolution: `count` rows (pixels) by `columns`, summed over `depth`, which
// runs through the kernel's rows, its columns and the channels. Weights are [column][depth].

layout(push_constant) uniform Arguments {
    COMMON_ARGUMENTS;
    Tensor target, source, weights, bias, picture_bias, residual;
    // Columns and channels are those of one group, which is one matrix in a batch of GEMMs.
    uint columns, depth, channels;
    // From one pixel to the next, and from one group to the next.
    uint source_stride, target_stride, source_step, target_step;
    uint height, width, target_width, target_pixels;
    // Each has 16 bits for down, then 16 for across.
    uint strides, dilations, paddings;
    // The kernel's width, then 1 if the source is read at twice its size.
    uint kernel_and_doubling;
    uint function;
    float parameter;
    // Above 1, the depth is shared between so many workgroups, which leave their sums in f32.
    uint splits;
};

uint target_index(uint group, uint row, uint column) { return row * target_stride + group * target_step + column; }

uvec2 split_pair(uint pair) { return uvec2(pair & 0xffffu, pair >> 16); }

// A shader may have these as constants.
#ifndef FIXED_EPILOGUE
#define FUNCTION function
#define HAS_BIAS present(bias)
#define HAS_PICTURE_BIAS present(picture_bias)
#endif

// `gates` counts only under GEGLU. A residual never comes with a function, and is already in `sums`.
vec4 finished(uint group, uint row, uint column, vec4 sums, vec4 gates) {
    uint channel = group * columns + column;
    if (HAS_BIAS) sums += load(bias, channel);
    if (FUNCTION != IDENTITY) {
        bool is_gated = FUNCTION == GEGLU;
        if (is_gated && HAS_BIAS) gates += load(bias, columns + column);
        vec4 y = unary(is_gated ? GELU : FUNCTION, parameter, is_gated ? gates : sums);
        sums = is_gated ? sums * y : y;
    }
    if (HAS_PICTURE_BIAS) sums += load(picture_bias, row / target_pixels * target_stride + channel);
    return sums;
}

void finish(uint group, uint row, uint column, vec4 sums, vec4 gates) {
    store(target, target_index(group, row, column), finished(group, row, column, sums, gates));
}
