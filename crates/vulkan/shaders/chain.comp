#version 460
// What a transformer does between its GEMMs, in one pass: a norm, and then either a rotary embedding
// or `function(x) · (factor + increment) + addend`. Any part may be missing.
// A team takes a row, which is one head of one token and stays in the cache between passes.

#include "tensor.glsl"
#include "math.glsl"
#include "team.glsl"

// The numbers are those in src/lower/norm.rs.
const uint NONE = 0, LAYER_NORM = 1, INTERLEAVED = 1;
layout(constant_id = 6) const uint NORM = NONE;
layout(constant_id = 7) const uint PAIRING = NONE;
layout(constant_id = 8) const uint FUNCTION = IDENTITY;

struct Strides { uint offset, picture, token; };

layout(push_constant) uniform Arguments {
    COMMON_ARGUMENTS;
    // In a rotary embedding the last two are the cosines and the sines, in f32.
    Tensor target, source, gain, shift, factor, addend;
    // `count` is the number of rows.
    uint width, heads, tokens;
    Strides source_strides, factor_strides, addend_strides;
    float epsilon, parameter, increment;
};

uint token_in(Strides strides) {
    uint token = TEAM_ROW / heads;
    return strides.offset + token / tokens * strides.picture + token % tokens * strides.token;
}

uint row_in(Strides strides) { return token_in(strides) + TEAM_ROW % heads * width; }

// Of this team's row in the source.
uint row;
float mean = 0.0, scale;

void measure(uint end) {
    vec4 sum = vec4(0), squares = vec4(0);
    if (NORM == LAYER_NORM) {
        EACH_COLUMN(c, end) sum += load(source, row + c);
        mean = team_sum(sum) / width;
    }
    EACH_COLUMN(c, end) {
        vec4 centred = load(source, row + c) - mean;
        squares += centred * centred;
    }
    scale = inversesqrt(team_sum(squares) / width + epsilon);
}

vec4 normed(uint c) {
    vec4 x = load(source, row + c);
    if (NORM == NONE) return x;
    precise vec4 centred = x - mean;
    x = centred * scale * load(gain, c);
    return NORM == LAYER_NORM ? x + load(shift, c) : x;
}

vec4 rotated(vec4 x, uint c, uint table) {
    if (PAIRING == INTERLEAVED && LANES == 4) {
        uint at = (table + c / 2) / 2;
        vec2 cosines = uintBitsToFloat(load_pair(factor, at)), sines = uintBitsToFloat(load_pair(addend, at));
        return x * cosines.xxyy + x.yxwz * sines.xxyy * vec4(-1, 1, -1, 1);
    }
    uint gap = PAIRING == INTERLEAVED ? 1 : width / 2;
    bool is_second = PAIRING == INTERLEAVED ? c % 2 == 1 : c >= gap;
    uint at = table + (PAIRING == INTERLEAVED ? c / 2 : is_second ? c - gap : c);
    vec4 partner = normed(is_second ? c - gap : c + gap);
    return x * load_as(factor, F32, at) + (is_second ? partner : -partner) * load_as(addend, F32, at);
}

void main() {
    uint end = TEAM_ROW < count ? width : 0;
    row = row_in(source_strides);
    if (NORM != NONE) measure(end);
    uint table = token_in(factor_strides), factors = row_in(factor_strides), addends = row_in(addend_strides);
    EACH_COLUMN(c, end) {
        vec4 x = normed(c);
        if (PAIRING != NONE) {
            x = rotated(x, c, table);
        } else {
            if (FUNCTION != IDENTITY) x = unary(FUNCTION, parameter, x);
            if (present(factor)) x *= load(factor, factors + c) + increment;
            if (present(addend)) x += load(addend, addends + c);
        }
        store(target, TEAM_ROW * width + c, x);
    }
}
