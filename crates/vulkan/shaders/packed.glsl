// The part of gemm.glsl that multiplies pairs of f16, which many GPUs do twice as fast as f32.
// A sum in f16 has only four terms before it is added to one in f32. With eight, its error
// would be too large beside that of rounding the factors.

uint source_row(uint i, uint down) { return (i * SLAB_ROWS + down) * STRIDE; }
uint weight_row(uint j, uint across) { return (ROWS + j * TEAMS_ACROSS + across) * STRIDE; }

// The even terms of a chunk are summed in one half of a pair, and the odd ones in the other.
float add_chunk(float sum, uvec4 a, uvec4 b) {
    f16vec2 pair = unpackFloat2x16(a.x) * unpackFloat2x16(b.x);
    EACH(i, 3) pair = fma(unpackFloat2x16(a[i + 1]), unpackFloat2x16(b[i + 1]), pair);
    return sum + float(pair.x) + float(pair.y);
}

void multiply(uint at, uint down, uint across) {
    uvec4 b[4 * FRAGMENTS_ACROSS];
    EACH(j, 4 * FRAGMENTS_ACROSS) b[j] = tiles[at + weight_row(j, across)];
    EACH(i, FRAGMENTS_DOWN) {
        uvec4 a = tiles[at + source_row(i, down)];
        EACH(j, FRAGMENTS_ACROSS) EACH(c, 4) SUMS(i, j)[c] = add_chunk(SUMS(i, j)[c], a, b[4 * j + c]);
    }
}

// A whole slice in f32. It is seldom needed, so it is small rather than fast.
void multiply_widened(uint at, uint down, uint across) {
    [[dont_unroll]] for (uint k = 0; k < SLICE; k++) {
        uint chunk = at + k / CHUNK, word = k / 2 % 4, shift = k % 2 * 16;
        EACH(j, FRAGMENTS_ACROSS) {
            vec4 b;
            EACH(c, 4) b[c] = unpackHalf2x16(tiles[chunk + weight_row(4 * j + c, across)][word] >> shift).x;
            EACH(i, FRAGMENTS_DOWN) SUMS(i, j) += unpackHalf2x16(tiles[chunk + source_row(i, down)][word] >> shift).x * b;
        }
    }
}

// Magnitudes have the order of their bits, and infinity and NaN come last.
shared uint largest_sum;

// Whether any sum in f16 overflowed, or all were so small that they lost digits. Every invocation
// must call it, and gets the same answer.
bool left_the_range() {
    uvec4 most = uvec4(0);
    EACH(i, FRAGMENTS_DOWN * FRAGMENTS_ACROSS) most = max(most, floatBitsToUint(sums[i]) & 0x7fffffffu);
    if (THREAD == 0) largest_sum = 0;
    barrier();
    atomicMax(largest_sum, max(max(most.x, most.y), max(most.z, most.w)));
    barrier();
    // The largest is about four times a typical sum, whose products should be normal numbers.
    return largest_sum >= 0x7f800000u || largest_sum < floatBitsToUint(sqrt(float(depth / splits)) / 4096.0);
}
