// Sums and maxima over teams of neighbouring invocations, whatever the size of a subgroup.
// Every invocation of the workgroup must call them together.

layout(constant_id = 5) const uint TEAM = 32;

// For shaders in which each team takes a row.
#define TEAM_ROW (INVOCATION / TEAM)
#define EACH_COLUMN(c, end) for (uint c = THREAD % TEAM * LANES; c < (end); c += TEAM * LANES)

shared float team_values[THREADS];

float combined(float a, float b, bool is_maximum) { return is_maximum ? max(a, b) : a + b; }

float team_total(float x, bool is_maximum) {
    barrier();
    team_values[THREAD] = x;
    barrier();
    uint leader = THREAD / TEAM * TEAM;
    float total = team_values[leader];
    REPEAT(i, TEAM - 1, total = combined(total, team_values[leader + i + 1], is_maximum))
    return total;
}

float team_sum(vec4 x) { return team_total(LANES == 4 ? x.x + x.y + (x.z + x.w) : x.x, false); }
float team_max(vec4 x) { return team_total(LANES == 4 ? max(max(x.x, x.y), max(x.z, x.w)) : x.x, true); }
