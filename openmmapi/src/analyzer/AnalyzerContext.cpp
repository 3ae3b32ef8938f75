#include "AnalyzerContext.h"
#include "density/DensityKernel.h"
#include "openmm/Force.h"
#include "openmm/Platform.h"
#include "support/Errors.h"
#include <algorithm>

namespace DensityPlugin {

using OpenMM::Platform;

namespace {

/** OpenMM shows a Context's implementation to Forces only. */
class ContextOpener : public OpenMM::Force {
public:
    using Force::getContextImpl;

protected:
    OpenMM::ForceImpl* createImpl() const override { return nullptr; }
};

/** The platforms that have this plugin's kernels, fastest first. */
std::vector<Platform*> listPlatforms() {
    std::vector<Platform*> platforms;
    for (int k = 0; k < Platform::getNumPlatforms(); k++)
        if (Platform::getPlatform(k).supportsKernels(listKernelNames()))
            platforms.push_back(&Platform::getPlatform(k));
    if (platforms.empty())
        fail("no platform has the density kernels; load the plugin's libraries with Platform::loadPluginLibrary");
    std::sort(platforms.begin(), platforms.end(), [](auto* a, auto* b) { return a->getSpeed() > b->getSpeed(); });
    return platforms;
}

/** OpenCL also runs on CPUs, where it is slower than the CPU platform. The drivers that do so name their devices. */
bool isOpenCLWithoutGpu(const Platform& platform) {
    if (platform.getName() != "OpenCL")
        return false;
    for (auto& device : platform.getDevices()) {
        std::string& name = device["DeviceName"];
        std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return std::tolower(c); });
        if (name.find("cpu") == std::string::npos && name.rfind("pthread", 0) != 0)
            return false;
    }
    return true;
}

} // namespace

AnalyzerContext::AnalyzerContext(const std::string& platformName,
                                 const std::map<std::string, std::string>& properties) {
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

void AnalyzerContext::open(Platform& platform, const std::map<std::string, std::string>& properties) {
    integrator.emplace(0.001);
    context = std::make_unique<OpenMM::Context>(system, *integrator, platform, properties);
}

void AnalyzerContext::openFastest(const std::map<std::string, std::string>& properties) {
    std::string reasons;
    for (Platform* platform : listPlatforms()) {
        try {
            if (!properties.empty() || !isOpenCLWithoutGpu(*platform))
                return open(*platform, properties);
        } catch (const std::exception& error) {
            reasons += "; " + platform->getName() + ": " + error.what();
        }
    }
    fail("no platform can be opened", reasons);
}

OpenMM::ContextImpl& AnalyzerContext::getImpl() {
    return ContextOpener().getContextImpl(*context);
}

} // namespace DensityPlugin
