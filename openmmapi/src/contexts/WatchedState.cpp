// The kernel through which a Context's state is read, set and saved, as the plugin stands in front of it.

#include "ContextHooks.h"
#include "forces/AveragesCheckpoint.h"
#include <mutex>
#include <set>

namespace DensityPlugin {

namespace {

using OpenMM::ContextImpl;
using OpenMM::UpdateStateDataKernel;

/** The Contexts that have been given positions. It is never destroyed, since a Context may outlive the statics. */
struct Positioned {
    static Positioned& get() {
        static auto* const all = new Positioned();
        return *all;
    }
    static void note(const ContextImpl& context, bool hasPositions) {
        const std::lock_guard<std::mutex> lock(get().mutex);
        if (hasPositions)
            get().contexts.insert(&context);
        else
            get().contexts.erase(&context);
    }

    std::mutex mutex;
    std::set<const ContextImpl*> contexts;
};

template <class Function>
class WatchedState;

/** `Flags` are the last parameters of getPositions(), which has one more from OpenMM 8.6 on. */
template <class... Flags>
class WatchedState<void (UpdateStateDataKernel::*)(ContextImpl&, std::vector<Vec3>&, Flags...)>
    : public UpdateStateDataKernel {
public:
    WatchedState(OpenMM::KernelImpl* impl, ContextImpl& owner)
        : UpdateStateDataKernel(impl->getName(), impl->getPlatform()), kernel(impl),
          state(kernel.getAs<UpdateStateDataKernel>()), owner(owner) {}
    ~WatchedState() override { Positioned::note(owner, false); }
    WatchedState(const WatchedState&) = delete;
    WatchedState& operator=(const WatchedState&) = delete;

    void setPositions(ContextImpl& context, const std::vector<Vec3>& positions) override {
        forEachDensity([](DensityForceImpl& density) { density.closeStep(); });
        state.setPositions(context, positions);
        Positioned::note(owner, true);
    }
    void setPeriodicBoxVectors(ContextImpl& context, const Vec3& a, const Vec3& b, const Vec3& c) override {
        forEachDensity([](DensityForceImpl& density) { density.closeStep(); });
        state.setPeriodicBoxVectors(context, a, b, c);
    }
    void setStepCount(const ContextImpl& context, long long count) override {
        forEachDensity([](DensityForceImpl& density) { density.closeStep(); });
        state.setStepCount(context, count);
        forEachDensity([](DensityForceImpl& density) { density.skipStep(); });
    }
    void createCheckpoint(ContextImpl& context, std::ostream& stream) override {
        AveragesCheckpoint::write(context, stream);
        state.createCheckpoint(context, stream);
    }
    void loadCheckpoint(ContextImpl& context, std::istream& stream) override {
        const AveragesCheckpoint averages(context, stream);
        state.loadCheckpoint(context, stream);
        Positioned::note(owner, true);
        averages.restore();
    }

    void initialize(const OpenMM::System& system) override { state.initialize(system); }
    double getTime(const ContextImpl& context) const override { return state.getTime(context); }
    void setTime(ContextImpl& context, double time) override { state.setTime(context, time); }
    long long getStepCount(const ContextImpl& context) const override { return state.getStepCount(context); }
    void getPositions(ContextImpl& context, std::vector<Vec3>& positions, Flags... flags) override {
        state.getPositions(context, positions, flags...);
    }
    void getVelocities(ContextImpl& context, std::vector<Vec3>& velocities) override {
        state.getVelocities(context, velocities);
    }
    void setVelocities(ContextImpl& context, const std::vector<Vec3>& velocities) override {
        state.setVelocities(context, velocities);
    }
    void computeShiftedVelocities(ContextImpl& context, double shift, std::vector<Vec3>& velocities) override {
        state.computeShiftedVelocities(context, shift, velocities);
    }
    void getForces(ContextImpl& context, std::vector<Vec3>& forces) override { state.getForces(context, forces); }
    void getEnergyParameterDerivatives(ContextImpl& context, std::map<std::string, double>& derivatives) override {
        state.getEnergyParameterDerivatives(context, derivatives);
    }
    void getPeriodicBoxVectors(ContextImpl& context, Vec3& a, Vec3& b, Vec3& c) const override {
        state.getPeriodicBoxVectors(context, a, b, c);
    }

private:
    template <class Visit>
    void forEachDensity(const Visit& visit) {
        for (OpenMM::ForceImpl* impl : owner.getForceImpls())
            if (auto* density = dynamic_cast<DensityForceImpl*>(impl))
                visit(*density);
    }

    OpenMM::Kernel kernel;
    UpdateStateDataKernel& state;
    ContextImpl& owner;
};

} // namespace

OpenMM::KernelImpl* watchState(OpenMM::KernelImpl* state, ContextImpl& context) {
    return new WatchedState<decltype(&UpdateStateDataKernel::getPositions)>(state, context);
}

bool wasGivenPositions(const ContextImpl& context) {
    const std::lock_guard<std::mutex> lock(Positioned::get().mutex);
    return Positioned::get().contexts.count(&context) > 0;
}

} // namespace DensityPlugin
