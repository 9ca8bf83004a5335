// Mixes each ROTATION neighbours by a Hadamard matrix, which is its own inverse. The shader declares
// that constant. Every invocation must take part.

shared vec4 exchange[ROTATION > 1 ? THREADS : 1];

// The 4×4 Hadamard matrix is a half everywhere but on its antidiagonal, where it is minus a half.
// Its Kronecker power applies it along each base-4 digit of a position.
vec4 rotated(vec4 x) {
    if (LANES == 4) x = (x.x + x.y + (x.z + x.w)) * 0.5 - x.wzyx;
    for (uint stride = 1; stride * LANES < ROTATION; stride *= 4) {
        barrier();
        exchange[THREAD] = x;
        barrier();
        uint first = THREAD & ~(3 * stride);
        precise vec4 sum = exchange[first] + exchange[first + stride] + (exchange[first + 2 * stride] + exchange[first + 3 * stride]);
        x = sum * 0.5 - exchange[THREAD ^ 3 * stride];
    }
    return x;
}
