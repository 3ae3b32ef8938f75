#include "AnalyzerContext.h"
#include "contexts/ForceLookup.h"
#include "support/Cores.h"
#include "support/Errors.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

using OpenMM::Platform;

AnalyzerContext::AnalyzerContext(const std::string& platformName,
                                 const std::map<std::string, std::string>& properties) {
    if (listPlatforms().empty())
        fail("no platform has the density kernels; load the plugin's libraries with Platform::loadPluginLibrary");
    system.addParticle(1);
    if (platformName.empty()) {
        openFastest(properties);
        return;
    }
    std::string names;
    for (Platform* platform : listPlatforms()) {
        if (platform->getName() == platformName) {
            open(*platform, properties);
            return;
        }
        names += (names.empty() ? "" : ", ") + platform->getName();
    }
    fail("platform '", platformName, "' is not available with the density kernels; choose from ", names);
}

AnalyzerContext::AnalyzerContext(OpenMM::ContextImpl& original) {
    system.addParticle(1);
    context.reset(original.createLinkedContext(system, integrator.emplace(0.001)));
}

void AnalyzerContext::requireOpen() const {
    if (!context)
        fail("the Context has been deleted or reinitialized while its frames were being analysed");
}

std::unique_lock<std::mutex> AnalyzerContext::lock() {
    std::unique_lock<std::mutex> held(mutex);
    requireOpen();
    return held;
}

void AnalyzerContext::open(Platform& platform, const std::map<std::string, std::string>& properties) {
    integrator.emplace(0.001);
    std::map<std::string, std::string> chosen = properties;
    if (platform.getName() == "CPU" && chosen.count("CpuThreads") == 0) // OpenMM would take every core of the machine.
        chosen.emplace("Threads", std::to_string(countUsableThreads()));
    context = std::make_unique<OpenMM::Context>(system, *integrator, platform, chosen);
}

void AnalyzerContext::openFastest(const std::map<std::string, std::string>& properties) {
    std::string reasons;
    for (Platform* platform : listPlatforms()) {
        try {
            if (!properties.empty() || isWorthChoosing(*platform))
                return open(*platform, properties);
        } catch (const std::exception& error) {
            reasons += "; " + platform->getName() + ": " + error.what();
        }
    }
    fail("no platform can be opened", reasons);
}

OpenMM::ContextImpl& AnalyzerContext::getImpl() {
    requireOpen();
    return openContext(*context);
}

} // namespace DensityPlugin
