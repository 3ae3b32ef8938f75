#pragma once

#include "openmm/Context.h"
#include "openmm/System.h"
#include "openmm/VerletIntegrator.h"
#include <memory>
#include <mutex>
#include <optional>

namespace DensityPlugin {

/** A Context of one particle. It only gives an Analyzer and its FrameIndexes a device, and is never stepped. */
class AnalyzerContext {
public:
    /** An empty name picks the fastest platform that works. */
    AnalyzerContext(const std::string& platformName, const std::map<std::string, std::string>& properties);
    /** A Context that is linked to a live one, and so shares its device and its properties. */
    explicit AnalyzerContext(OpenMM::ContextImpl& original);

    OpenMM::ContextImpl& getImpl();
    /** Held for the length of every use of the Context or its kernels. */
    [[nodiscard]] std::unique_lock<std::mutex> lock();
    /** The same for a destructor, which must not fail if the Context has been closed. */
    [[nodiscard]] std::unique_lock<std::mutex> lockToRelease() { return std::unique_lock(mutex); }
    bool isOpen() const { return context != nullptr; }
    /** Deletes the Context. The caller holds the lock, and has deleted its kernels. */
    void close() { context.reset(); }

private:
    void requireOpen() const;
    void open(OpenMM::Platform& platform, const std::map<std::string, std::string>& properties);
    void openFastest(const std::map<std::string, std::string>& properties);

    OpenMM::System system;
    std::optional<OpenMM::VerletIntegrator> integrator;
    std::unique_ptr<OpenMM::Context> context;
    std::mutex mutex;
};

} // namespace DensityPlugin
