#include "simd/Loops.h"
#include "support/Errors.h"
#include <cstdlib>

namespace DensityPlugin {

namespace {

struct InstructionSet {
    std::string name;
    /** Null if this processor cannot run them. */
    const Loops* loops;
};

/** Narrowest first. */
std::vector<InstructionSet> listInstructionSets() {
    std::vector<InstructionSet> sets = {{"baseline", &baselineLoops}, {"avx2", nullptr}, {"avx512", nullptr}};
#ifdef DENSITY_HAS_X86_LOOPS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        sets[1].loops = &avx2Loops;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        sets[2].loops = &avx512Loops;
#endif
    return sets;
}

} // namespace

const Loops& chooseLoops() {
    const char* variable = std::getenv("OPENMM_DENSITY_SIMD");
    const std::string wanted = variable == nullptr ? "" : variable;
    const Loops* chosen = nullptr;
    bool isKnown = false;
    std::string available;
    for (const InstructionSet& set : listInstructionSets()) {
        isKnown = isKnown || set.name == wanted;
        if (set.loops == nullptr)
            continue;
        available += (available.empty() ? "" : ", ") + set.name;
        if (wanted.empty() || set.name == wanted)
            chosen = set.loops;
    }
    if (chosen == nullptr)
        fail("OPENMM_DENSITY_SIMD is '", wanted, "', ",
             isKnown ? "which this processor does not support" : "which is an unknown instruction set",
             "; unset it, or choose from ", available);
    return *chosen;
}

} // namespace DensityPlugin
