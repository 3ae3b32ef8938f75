#include "PairFunction.h"
#include "MeasureList.h"

namespace DensityPlugin {

void PairFunction::compute(bool isSlope, const double* squares, const int* sources, int count, double* results) const {
    const MeasureNumbers& c = settings.numbers;
    visitFormula(settings.type.kind, [&](auto formula) {
        for (int k = 0; k < count; k++) {
            if (formula.HAS_CUTOFF && !(squares[k] < c.threshold))
                continue;
            const double coefficient = formula.HAS_WIDTHS ? settings.coefficients[sources[k]] : 0;
            results[k] = isSlope ? formula.slope(squares[k], coefficient, c) : formula.term(squares[k], coefficient, c);
        }
    });
    for (int k = 0; std::isfinite(c.threshold) && k < count; k++)
        results[k] = squares[k] < c.threshold ? results[k] : 0;
    for (int k = 0; settings.isWeighted && k < count; k++)
        results[k] *= settings.coefficients[sources[k]] * settings.weightUnit;
}

double PairFunction::addTerms(double value, const double* squares, const int* sources, int count) const {
    double terms[BLOCK_SIZE];
    compute(false, squares, sources, count, terms);
    const Reduction reduction = settings.type.reduction;
    for (int k = 0; k < count; k++)
        value = reduceTerms(reduction, value, terms[k]);
    return value;
}

void PairFunction::computeSlopes(const double* squares, const int* sources, int count, double* slopes) const {
    compute(true, squares, sources, count, slopes);
}

} // namespace DensityPlugin
