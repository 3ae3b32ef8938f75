#pragma once

// The one list of the measures. docs/architecture.md says how to add one.

#include "Coordination.h"
#include "DistanceProduct.h"
#include "DistanceSum.h"
#include "Gaussian.h"
#include "InverseSquare.h"
#include "SurfaceArea.h"
#include "Switch.h"
#include "UserFormulas.h"
#include <type_traits>

namespace DensityPlugin {

/** Calls visit(Type()) for each measure. The first is the default. */
template <class Visit>
void forEachMeasure(Visit&& visit) {
    visit(Measures::DistanceProduct());
    visit(Measures::DistanceSum());
    visit(Measures::InverseSquare());
    visit(Measures::Coordination());
    visit(Measures::Switch());
    visit(Measures::Gaussian());
    visit(Measures::SurfaceArea());
    visit(Measures::Custom());
    visit(Measures::General());
}

/** Whether a Formula has a term and a slope. */
template <class Formula, class = void>
inline constexpr bool HAS_TERMS = false;
template <class Formula>
inline constexpr bool HAS_TERMS<Formula, std::void_t<decltype(&Formula::template term<double>)>> = true;

[[noreturn]] void failNoFormula(Measure::Kind kind);

/** Calls visit(Formula()) with the formula of a kind. Fails if that has no term and slope. */
template <class Visit>
void visitFormula(Measure::Kind kind, Visit&& visit) {
    bool isFound = false;
    forEachMeasure([&](auto measure) {
        using Type = decltype(measure);
        if constexpr (HAS_TERMS<typename Type::Formula>) {
            if (Type::KIND == kind) {
                isFound = true;
                visit(typename Type::Formula());
            }
        }
    });
    if (!isFound)
        failNoFormula(kind);
}

} // namespace DensityPlugin
