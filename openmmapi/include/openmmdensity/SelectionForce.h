#pragma once

#include "openmm/Context.h"
#include "openmm/Force.h"
#include "openmmdensity/Fingerprint.h"
#include "openmmdensity/PackedIndex.h"
#include "openmmdensity/Selection.h"

namespace DensityPlugin {

/**
 * What DensityForce and NeighborListForce share: a selection of atoms, and the choice of periodicity.
 * Changes reach an existing Context through updateParametersInContext().
 *
 * A query takes the Context whose System holds the Force, be it inside a CustomCVForce or an ATMForce, and sees that
 * Context's own positions. With any other Context it throws an OpenMMException that gives the remedy.
 */
class SelectionForce : public OpenMM::Force {
public:
    const Selection& getSelection() const { return selection; }
    /** The atoms that get a value or a row, in this order. By default all. */
    void setParticles(std::optional<std::vector<int>> indices);
    /** The atoms that contribute or are listed. By default the particles. */
    void setSources(std::optional<std::vector<int>> indices);
    /** An integer for every particle of the System. Pairs within one group are left out. */
    void setGroups(std::optional<std::vector<int>> ids);

    /** Whether the Force was told to be periodic. One that only follows its System does not make that periodic. */
    bool usesPeriodicBoundaryConditions() const override { return periodic.value_or(false); }
    /** Sets whether distances wrap around the Context's current box, whatever the System does. */
    void setUsesPeriodicBoundaryConditions(bool usesPeriodic) { periodic = usesPeriodic; }
    bool isPeriodicityChosen() const { return periodic.has_value(); }
    /**
     * Whether the Force is periodic in a Context of this System, be it inside another Force. Unless that was chosen it
     * is as the System is, but the distance product, distance sum and inverse square see whole molecules and no images.
     */
    bool isPeriodicIn(const OpenMM::System& system) const;

    /**
     * Copies the settings to a Context. It cannot change an energy function or add parameters to one, nor reach a Force
     * inside an ATMForce. If it throws OpenMMException, the Context is unchanged.
     */
    void updateParametersInContext(OpenMM::Context& context);

    /** A range of the packed distances between the particles, in nm, as the array "distances". */
    void getDistances(OpenMM::Context& context, const PackedRange& range, Results& results) const;
    /** The fingerprint of the particles' conformation, as the array "fingerprints". It is never periodic. */
    void getFingerprint(OpenMM::Context& context, const FingerprintFormat& format, Results& results) const;

    /** Expires when this Force is destroyed, which a System does without telling other holders. */
    std::weak_ptr<void> getLifetime() const { return lifetime.token; }

protected:
    explicit SelectionForce(std::optional<bool> periodic) : periodic(periodic) {}

    /** Takes the place of OpenMM's function, to say what to do about a Force that the Context lacks. */
    OpenMM::ForceImpl& getImplInContext(OpenMM::Context& context) const;

    Selection selection;

private:
    friend class SelectionForceImpl;

    /** A copy of a Force has a life of its own. */
    struct Lifetime {
        Lifetime() = default;
        Lifetime(const Lifetime& /*other*/) {}
        Lifetime& operator=(const Lifetime& /*other*/) { return *this; } // NOLINT(*-self-assignment)
        std::shared_ptr<void> token = std::make_shared<char>();
    };

    virtual bool followsSystem() const { return true; }

    std::optional<bool> periodic;
    Lifetime lifetime;
};

} // namespace DensityPlugin
