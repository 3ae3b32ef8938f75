#pragma once

namespace DensityPlugin {

#ifdef __x86_64__
template <class Loops>
[[gnu::target("avx2,bmi2"), gnu::flatten]] auto runWithAvx2(const Loops& loops) {
    return loops();
}
#endif

/** Calls `loops`, compiled for AVX2 if the processor has that. The results are the same either way. */
template <class Loops>
auto runWide(const Loops& loops) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return runWithAvx2(loops);
#endif
    return loops();
}

} // namespace DensityPlugin
