// Finding the unit of a scaled value, as src/scaled.rs describes it.

// Magnitudes have the order of their bits.
shared uint largest_in_workgroup;

// The larger of `most` and the magnitudes of `bits`, where those are finite.
uvec4 larger(uvec4 most, uvec4 bits) {
    bits &= 0x7fffffffu;
    return max(most, mix(uvec4(0), bits, lessThan(bits, uvec4(0x7f800000u))));
}

// Every invocation must call it. It writes one word for the workgroup.
void store_largest(Tensor t, uint workgroup, uvec4 most) {
    if (THREAD == 0) largest_in_workgroup = 0;
    barrier();
    atomicMax(largest_in_workgroup, max(max(most.x, most.y), max(most.z, most.w)));
    barrier();
    if (THREAD == 0) store_word(t, workgroup, largest_in_workgroup);
}

void store_scaled(Tensor t, Tensor largest, uint index, vec4 x) {
    // The biased exponent of the unit that puts the largest magnitude between 2^14 and 2^15.
    uint unit = max(load_raw(largest, F32, 0) >> 23, 15) - 14;
    if (index == 0) store_word(t, 0, unit << 23);
    store_as(t, F16, SCALED_HEADER + index, x * uintBitsToFloat(254 - unit << 23));
}
