#version 460
// A team takes a row, which stays in the cache between passes.

#include "tensor.glsl"
#include "team.glsl"

layout(push_constant) uniform Arguments {
    COMMON_ARGUMENTS;
    Tensor target, source;
    // `count` is the number of rows.
    uint width;
};

void main() {
    uint row = TEAM_ROW * width, end = TEAM_ROW < count ? width : 0;
    vec4 most = vec4(-3e38), sum = vec4(0);
    EACH_COLUMN(c, end) most = max(most, load(source, row + c));
    float largest = team_max(most);
    EACH_COLUMN(c, end) sum += exp(load(source, row + c) - largest);
    float scale = 1.0 / team_sum(sum);
    EACH_COLUMN(c, end) store(target, row + c, exp(load(source, row + c) - largest) * scale);
}
