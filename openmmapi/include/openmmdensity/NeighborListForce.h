#pragma once

#include "openmmdensity/NeighborList.h"
#include "openmmdensity/SelectionForce.h"

namespace DensityPlugin {

/**
 * Lists each particle's neighbors on request. It adds no energy, and does no work on steps that nobody asks about.
 * Bad input throws OpenMMException and leaves the Context usable.
 */
class NeighborListForce : public SelectionForce {
public:
    /** The cutoff is in nm, and may exceed the box. By default the Force is periodic if its System is. */
    explicit NeighborListForce(double cutoff, std::optional<bool> periodic = {});

    /** With cutoffs by type, the largest. */
    double getCutoff() const { return cutoff; }
    /** Sets one cutoff for all pairs, in place of any by type. */
    void setCutoff(double distance);
    /** Sets cutoffs by type, as NeighborOptions has them, with a type for every particle of the System. */
    void setCutoffs(const std::vector<std::vector<double>>& table, const std::vector<int>& atomTypes);
    /** Both are empty unless the cutoffs are by type. */
    const std::vector<std::vector<double>>& getCutoffs() const { return cutoffs; }
    const std::vector<int>& getTypes() const { return types; }
    bool getHalf() const { return half; }
    /** Whether to list each pair once. A pair that both of its atoms would list goes to the lower index. */
    void setHalf(bool isHalf) { half = isHalf; }

    /** The list at the Context's current positions. As Results, arrays named like the members of NeighborList. */
    NeighborList getNeighbors(OpenMM::Context& context, const NeighborFields& fields = {}) const;
    void getNeighbors(OpenMM::Context& context, const NeighborFields& fields, Results& results) const;
    /**
     * Each particle's k nearest sources at the Context's current positions, as Analyzer::nearest() gives them. The
     * Force's selection and periodicity apply; its cutoff and its half flag do not.
     *
     * @param within  if given, only sources closer than this many nm are listed
     */
    NeighborList getNearest(OpenMM::Context& context, int k, const NeighborFields& fields = {},
                            std::optional<double> within = {}) const;
    void getNearest(OpenMM::Context& context, int k, const NeighborFields& fields, std::optional<double> within,
                    Results& results) const;
    /** Analyzer::edgeIndex() and Analyzer::padded(), for a list on the Context's GPU. */
    void edgeIndex(OpenMM::Context& context, const DeviceList& list, Results& results) const;
    void padded(OpenMM::Context& context, const DeviceList& list, std::optional<int64_t> width, Results& results) const;
    /** The selection and the half flag that a Context works with, which changes since its last update do not affect. */
    const Selection& getSelectionInContext(OpenMM::Context& context) const;
    bool getHalfInContext(OpenMM::Context& context) const;

protected:
    OpenMM::ForceImpl* createImpl() const override;

private:
    double cutoff = 0;
    std::vector<std::vector<double>> cutoffs;
    std::vector<int> types;
    bool half = false;
};

} // namespace DensityPlugin
