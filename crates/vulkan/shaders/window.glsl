// Moves a matrix from or to a window on a dense tensor of three axes, by VK_NV_cooperative_matrix2.
// The window's last axis runs along a row of a Left or a Result, and down a column of a Right.

struct Window {
    Tensor tensor;
    // Its first element, which is a multiple of 8, as is the last size.
    uint start;
    uvec3 size;
    // It may be negative.
    uvec3 corner;
};

#ifndef EMULATED

SOURCE(16) Factors { Factor at[]; };
TARGET(16) TargetFactors { Factor at[]; };

uvec2 address_of(Window w) { return uvec2(w.tensor.x & ~15u, w.tensor.y); }

// The masks change nothing. They tell the compiler that it may move 16 bytes at a time.
#define LAYOUT(w, a, b, c) sliceTensorLayoutNV( \
    setTensorLayoutDimensionNV(createTensorLayoutNV(3, CLAMP), w.size.x, w.size.y, w.size.z & ~7u), \
    w.corner.x, a, w.corner.y, b, w.corner.z & ~7u, c)

void load_left(inout Left m, Window w) {
    coopMatLoadTensorNV(m, Factors(address_of(w)).at, w.start, LAYOUT(w, TM / PATCH, PATCH, TK));
}

void load_right(inout Right m, Window w) {
    coopMatLoadTensorNV(m, Factors(address_of(w)).at, w.start, LAYOUT(w, TN, 1, TK), createTensorViewNV(3, false, 2, 1, 0));
}

void store_result(Result m, Window w) {
    TargetFactors view = TargetFactors(address_of(w));
    coopMatStoreTensorNV(m, view.at, w.start, LAYOUT(w, TM / PATCH, PATCH, TN));
}

#else

// The same, by the addressing that GL_NV_cooperative_matrix2 defines.

bool find(Window w, uvec3 within, out uint index) {
    uvec3 at = w.corner + within;
    index = w.start + (at.x * w.size.y + at.y) * w.size.z + at.z;
    return all(lessThan(at, w.size));
}

Factor element(Window w, uvec3 within) {
    uint index;
    if (find(w, within, index)) return Factor(load_one(w.tensor, F16, index));
    // With no clamp, what lies outside is undefined.
    return Factor(uintBitsToFloat(CLAMP == 0 ? 0x7fc00000u : 0));
}

#define ELEMENT const in uint row, const in uint column, const in Factor x, \
    const in Tensor t, const in uint start, const in uvec3 size, const in uvec3 corner
#define WINDOW Window(t, start, size, corner)
#define FIELDS(w) w.tensor, w.start, w.size, w.corner

Factor left_element(ELEMENT) { return element(WINDOW, uvec3(row / PATCH, row % PATCH, column)); }
Factor right_element(ELEMENT) { return element(WINDOW, uvec3(column, 0, row)); }

Factor store_element(ELEMENT) {
    uint index;
    if (find(WINDOW, uvec3(row / PATCH, row % PATCH, column), index) || CLAMP == 0) store(t, index, vec4(x));
    return x;
}

void load_left(inout Left m, Window w) { coopMatPerElementNV(m, Left(0.0), left_element, FIELDS(w)); }
void load_right(inout Right m, Window w) { coopMatPerElementNV(m, Right(0.0), right_element, FIELDS(w)); }
void store_result(Result m, Window w) { coopMatPerElementNV(m, m, store_element, FIELDS(w)); }

#endif
