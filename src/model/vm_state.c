#include "model/vm_state.h"

#include "model/release.h"
#include "util/assets.h"
#include "util/json.h"
#include "util/json_internal.h"

#include <string.h>

enum { COMPONENT_GC = 2, COMPONENT_JNI = 4, COMPONENT_JIT = 5 };

/* Optimizations up to this one have had the same numbers since FIRST_STABLE_RELEASE. */
static constexpr unsigned MAX_STABLE_OPTIMIZATION = 0x37;
static constexpr char FIRST_STABLE_RELEASE[] = "0.15.0";
static constexpr unsigned PHASE_INLINING_REPORT = 0x0e;
static constexpr unsigned PHASE_EXPAND_INSTRUCTIONS = 0x11;

static const struct {
    const char *name, *meaning;
} components[] = {
    [1] = {"interpreter", "interpreting bytecodes"},
    [COMPONENT_GC] = {"gc", "collecting garbage"},
    [3] = {"stack-growth", "growing a Java stack"},
    [COMPONENT_JNI] = {"jni", "in a native method"},
    [COMPONENT_JIT] = {"jit", "compiling"},
    [6] = {"verifier", "verifying a class file"},
    [7] = {"verifier", "verifying bytecodes"},
    [8] = {"shared-cache", "using the shared class cache"},
    [0x11] = {"stack-validation", "validating a stack"},
    [0x20] = {"checkpoint", "taking a checkpoint"},
    [0x40] = {"restore", "restoring a checkpoint"},
};

static const char *const collector_phases[] = {
    [0x02] = "marking",
    [0x03] = "sweeping",
    [0x04] = "compacting",
    [0x06] = "concurrent marking: initializing",
    [0x07] = "making the heap walkable",
    [0x08] = "concurrent marking: clearing the new mark bits",
    [0x09] = "concurrent marking: scanning the remembered set",
    [0x0a] = "concurrent marking: cleaning cards",
    [0x0b] = "concurrent sweeping",
    [0x0c] = "concurrent sweeping",
    [0x0d] = "walking objects",
    [0x0f] = "scavenging",
    [0x10] = "scrubbing cards",
    [0x11] = "class unloading",
    [0x12] = "starting a concurrent collection",
    [0x13] = "starting a concurrent sweep",
    [0x14] = "starting a global collection",
    [0x15] = "starting a scavenge",
    [0x16] = "concurrent marking",
    [0x17] = "concurrent sweeping",
    [0x18] = "starting a metronome collection",
    [0x19] = "allocating an object",
    [0x1a] = "allocating an array",
    [0x1e] = "concurrent marking: completing",
    [0x20] = "resizing the heap",
    [0x21] = "resizing the heap",
    [0x22] = "checking the heap",
    [0x23] = "checking the heap",
    [0x24] = "tracing the collector",
    [0x25] = "idle, as a collector's worker",
    [0x26] = "concurrent scavenging",
};

static const char *const code_generation_phases[] = {
    "reserving the code cache",    "lowering trees",
    "uncommoning call constants",  "setting up instruction selection",
    "instruction selection",       "creating the stack atlas",
    "register assignment",         "mapping the stack",
    "peephole optimization",       "binary encoding",
    "emitting snippets",           "processing relocations",
    "finding commoned references", "removing unused locals",
    "the inlining report",         "inserting debug counters",
    "cleaning up flags",           "expanding instructions",
};

const char *get_vm_state_component(uint64_t state)
{
    return state >> 16 < COUNT_OF(components) ? components[state >> 16].name : nullptr;
}

static bool is_before(const char *release, const char *other)
{
    return release && compare_releases(release, other) < 0;
}

static const char *get_optimization_name(unsigned number, const char *release, struct arena *arena)
{
    const struct asset *asset = asset_find("structs/jit/optimizations.json");
    json_auto_t *tables = json_parse_internal(asset->text, asset->size);
    const bool is_stable = number <= MAX_STABLE_OPTIMIZATION && !is_before(release, FIRST_STABLE_RELEASE);
    const json_t *selected = nullptr, *table;
    size_t index;
    json_array_foreach(json_get_path(tables, "releases"), index, table) {
        const char *first = json_get_string(table, "first"), *last = json_get_string(table, "last");
        if ((release && !is_before(release, first) && !is_before(last, release)) ||
            (is_stable && strcmp(first, FIRST_STABLE_RELEASE) == 0))
            selected = table;
    }
    return arena_strdup(arena, json_string_value(json_array_get(json_get_path(selected, "names"), number - 1)));
}

static const char *get_code_generation_phase_name(unsigned phase, const char *release)
{
    /* Releases before 0.11.0 have one more phase here, and only 0.18.0 added the last one. */
    if (phase >= PHASE_INLINING_REPORT && is_before(release, "0.11.0"))
        return nullptr;
    if (phase == PHASE_EXPAND_INSTRUCTIONS && is_before(release, "0.18.0"))
        return nullptr;
    return phase < COUNT_OF(code_generation_phases) ? code_generation_phases[phase] : nullptr;
}

static const char *describe_compiler_state(unsigned high, unsigned low, const char *release, struct arena *arena)
{
    if (high == 0xff && low == 0xff)
        return "compiling, before any phase";
    if (high == 0xff) {
        const char *phase = get_code_generation_phase_name(low, release);
        return phase ? arena_printf(arena, "code generation: %s", phase)
                     : arena_printf(arena, "code generation phase 0x%02x", low);
    }
    if (high == 0)
        return low == 0x80 ? "IL generation" : "in a call into the JIT";
    const char *name = get_optimization_name(high, release, arena);
    return arena_printf(arena, "%soptimization 0x%02x%s%s", low == 0xff ? "" : "an analysis for ", high,
                        name ? ", " : "", name ?: "");
}

const char *describe_vm_state(uint64_t state, const char *release, struct arena *arena)
{
    const uint64_t component = state >> 16;
    const unsigned detail = state & 0xffff;
    if (state == UINT32_MAX)
        return "on a thread that the JVM does not know";
    if (component == COMPONENT_JIT)
        return describe_compiler_state(detail >> 8, detail & 0xff, release, arena);
    if (component == COMPONENT_GC && detail < COUNT_OF(collector_phases) && collector_phases[detail])
        return collector_phases[detail];
    if (component == COMPONENT_GC && detail >> 8 == 1)
        return "cleaning cards";
    return component < COUNT_OF(components) ? components[component].meaning : nullptr;
}
