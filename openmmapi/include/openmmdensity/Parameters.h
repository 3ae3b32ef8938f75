#pragma once

#include "openmm/TabulatedFunction.h"
#include <memory>
#include <string>
#include <tuple>
#include <vector>

namespace DensityPlugin {

/** The names that a formula or an energy function may use, with their values. */
struct Parameters {
    /** Holds one of OpenMM's tabulated functions. A copy has a function of its own. */
    class Function {
    public:
        explicit Function(std::shared_ptr<OpenMM::TabulatedFunction> function) : function(std::move(function)) {}
        Function(const Function& other);
        Function(Function&&) noexcept = default;
        Function& operator=(Function other) noexcept {
            function.swap(other.function);
            return *this;
        }
        ~Function() = default;

        OpenMM::TabulatedFunction& operator*() const { return *function; }
        bool operator==(const Function& other) const;

    private:
        std::shared_ptr<OpenMM::TabulatedFunction> function;
    };

    /** One value each. In a Context these are the defaults. */
    std::vector<std::pair<std::string, double>> globalParameters;
    /** A value for every atom, selected or not. */
    std::vector<std::pair<std::string, std::vector<double>>> perParticleParameters;
    std::vector<std::pair<std::string, Function>> tabulatedFunctions;

    bool operator==(const Parameters& other) const {
        return std::tie(globalParameters, perParticleParameters, tabulatedFunctions) ==
               std::tie(other.globalParameters, other.perParticleParameters, other.tabulatedFunctions);
    }
};

} // namespace DensityPlugin
