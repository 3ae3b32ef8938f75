#include "InstructionSets.h"
#include "support/Errors.h"
#include <cstdlib>
#include <optional>
#include <vector>

namespace DensityPlugin {

namespace {

struct Candidate {
    std::string name;
    InstructionSet set;
    bool isSupported;
};

/** Narrowest first. */
std::vector<Candidate> listInstructionSets() {
    std::vector<Candidate> sets = {{"baseline", InstructionSet::Baseline, true},
                                   {"avx2", InstructionSet::Avx2, false},
                                   {"avx512", InstructionSet::Avx512, false}};
#ifdef DENSITY_HAS_X86_LOOPS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        sets[1].isSupported = true;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512cd"))
        sets[2].isSupported = true;
#endif
    return sets;
}

} // namespace

InstructionSet chooseInstructionSet() {
    const char* variable = std::getenv("OPENMM_DENSITY_SIMD");
    const std::string wanted = variable == nullptr ? "" : variable;
    std::optional<InstructionSet> chosen;
    bool isKnown = false;
    std::string available;
    for (const Candidate& candidate : listInstructionSets()) {
        isKnown = isKnown || candidate.name == wanted;
        if (!candidate.isSupported)
            continue;
        available += (available.empty() ? "" : ", ") + candidate.name;
        if (wanted.empty() || candidate.name == wanted)
            chosen = candidate.set;
    }
    if (!chosen)
        fail("OPENMM_DENSITY_SIMD is '", wanted, "', ",
             isKnown ? "which this processor does not support" : "which is an unknown instruction set",
             "; unset it, or choose from ", available);
    return *chosen;
}

} // namespace DensityPlugin
