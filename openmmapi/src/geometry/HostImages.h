#pragma once

namespace DensityPlugin {

/**
 * nearestImage.inc for the host. A Displacement has the operators of a Vec3, and the vectors of a Periodicity convert
 * to it. `Rules` has rint() and chooseIf() for its components.
 */
template <class Displacement, class Periodicity, class Rules>
struct HostImages : Rules {
    using Rules::chooseIf;
    using Rules::rint;

    static Displacement plus(const Displacement& a, const Displacement& b) { return a + b; }
    static Displacement minus(const Displacement& a, const Displacement& b) { return a - b; }
    static auto inner(const Displacement& a, const Displacement& b) { return a.dot(b); }
    static auto getPart(const Displacement& v, int k) { return v[k]; }
    template <class Factor>
    static Displacement times(const Displacement& v, Factor factor) {
        return v * factor;
    }

#define FUNCTION [[gnu::always_inline]] static inline
#define GLOBAL
#define ROLLED
#define NO_DISPLACEMENT Displacement()
#include "nearestImage.inc"
#undef NO_DISPLACEMENT
#undef ROLLED
#undef GLOBAL
#undef FUNCTION
};

} // namespace DensityPlugin
