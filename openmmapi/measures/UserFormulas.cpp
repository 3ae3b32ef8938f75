#include "UserFormulas.h"
#include "formula/Translator.h"

namespace DensityPlugin::Measures {

MeasureProperties deriveUserFormula(const Measure& measure) {
    Translator(nullptr, 0).read(measure);
    MeasureProperties properties;
    if (const auto cutoff = measure.findParameter("cutoff")) {
        requirePositive("cutoff", *cutoff);
        properties.range = *cutoff;
        properties.jumpsAtCutoff = true;
    }
    return properties;
}

} // namespace DensityPlugin::Measures
