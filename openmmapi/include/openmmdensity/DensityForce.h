#pragma once

#include "openmmdensity/Grid.h"
#include "openmmdensity/Measure.h"
#include "openmmdensity/SelectionForce.h"
#include <future>

namespace DensityPlugin {

/** The energy U = G(sum of F(rho_i) over the particles), and the Parameters of F, of G and of a formula. */
struct EnergyFunction : Parameters {
    /** F, an OpenMM expression in rho and the parameters. Empty for an observer. */
    std::string expression;
    /** G, an OpenMM expression in total and the global parameters. If it is empty, U is the sum itself. */
    std::string total;
    /** The global parameters with respect to which U is differentiated. */
    std::vector<std::string> derivatives;
};

/** When running averages take a sample, and how the moving average weighs it. */
struct Averaging {
    /** In steps. 0 takes no samples. */
    int interval = 0;
    /** A sample x turns the moving average y into alpha * x + beta * y. The first sample is taken as it is. */
    double alpha = 0.1;
    double beta = 0.9;
};

/** Running averages, one number for each particle. All are NaN while count is 0. */
struct Averages {
    std::vector<double> mean;
    /** The mean squared deviation, divided by count and not by count - 1. */
    std::vector<double> variance;
    std::vector<double> movingAverage;
    int64_t count = 0;
};

/**
 * Measures how crowded each particle is. Without an energy function it is an observer: it adds no energy, and does no
 * work on steps that nobody asks about. Bad input throws OpenMMException and leaves the Context usable.
 */
class DensityForce : public SelectionForce {
public:
    /**
     * @param measure   what is added up for each particle
     * @param periodic  whether distances wrap around the Context's box; isPeriodicIn() has the default
     */
    explicit DensityForce(Measure measure = Measure(), std::optional<bool> periodic = {});

    const Measure& getMeasure() const { return measure; }
    void setMeasure(const Measure& newMeasure) { measure = newMeasure; }
    /** A radius in nm for every particle of the System. Measures whose sources have a size need them. */
    void setRadii(std::optional<std::vector<double>> radii);
    /**
     * A number for every particle of the System, by which its term as a source is multiplied. Fails if one is not
     * finite. Only measures that are sums take them.
     */
    void setWeights(std::optional<std::vector<double>> weights);

    /** The value of each particle at the Context's current positions. As Results, the array "values". */
    std::vector<double> getValues(OpenMM::Context& context) const;
    void getValues(OpenMM::Context& context, Results& results) const;
    /**
     * Begins getValues() for the current positions. Where the platform can, the work runs beside later steps.
     * Any thread may get the result or its error, even after the Context is deleted.
     */
    std::shared_future<std::vector<double>> startValues(OpenMM::Context& context) const;
    /** The same measure at arbitrary points, in nm. Every source contributes to each. */
    std::vector<double> getValuesAt(OpenMM::Context& context, const std::vector<OpenMM::Vec3>& points) const;
    void getValuesAt(OpenMM::Context& context, const std::vector<OpenMM::Vec3>& points, Results& results) const;
    /** The same measure on a grid, as the array "values" of the grid's shape and type. It may stay on the device. */
    void getValuesOnGrid(OpenMM::Context& context, const Grid& grid, Results& results) const;

    const Averaging& getAveraging() const { return averaging; }
    /** Samples the values whenever a step brings the step count to a multiple of this. 0 turns averaging off. */
    void setAveragingInterval(int steps);
    /** See Averaging. Fails unless alpha is positive and beta lies between 0 and 1. */
    void setMovingAverageWeights(double alpha, double beta);
    /**
     * The averages of all samples so far, that of the step just taken included. They are part of the Context's
     * checkpoints. Fails if averaging is off.
     */
    Averages getAverages(OpenMM::Context& context) const;
    /** Forgets all samples. */
    void resetAverages(OpenMM::Context& context) const;

    const EnergyFunction& getEnergyDefinition() const { return energy; }
    const std::string& getEnergyFunction() const { return energy.expression; }
    /**
     * Makes this a bias with energy sum of F(rho_i) in kJ/mol, or with `total` a function of that sum. An empty
     * expression makes it an observer again, and fails if there is a total.
     */
    void setEnergyFunction(const std::string& expression, const std::string& total = "");
    /** Adds a parameter that Context::setParameter() can change, and returns its index. Fails if the name is in use. */
    int addGlobalParameter(const std::string& name, double defaultValue);
    /** Sets the value that new Contexts start with. */
    void setGlobalParameterDefaultValue(int index, double defaultValue);
    /** Takes a value for every particle of the System, and returns the parameter's index. */
    int addPerParticleParameter(const std::string& name, std::vector<double> values);
    /** Replaces a parameter's values, which must be finite. */
    void setPerParticleParameterValues(int index, std::vector<double> values);
    /** Adds a function that the formula and the energy may call, and returns its index. The Force takes ownership. */
    int addTabulatedFunction(const std::string& name, OpenMM::TabulatedFunction* function) {
        return addTabulatedFunction(name, std::shared_ptr<OpenMM::TabulatedFunction>(function));
    }
    int addTabulatedFunction(const std::string& name, std::shared_ptr<OpenMM::TabulatedFunction> function);
    /** Changes to it reach a Context through updateParametersInContext(). */
    OpenMM::TabulatedFunction& getTabulatedFunction(int index);
    /** Asks for the derivative of the energy with respect to a global parameter. */
    void addEnergyParameterDerivative(const std::string& name);

protected:
    OpenMM::ForceImpl* createImpl() const override;

private:
    bool followsSystem() const override;
    void requireNewName(const std::string& name) const;

    Measure measure;
    Averaging averaging;
    EnergyFunction energy;
};

} // namespace DensityPlugin
