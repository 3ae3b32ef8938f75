// Loads the plugins and runs the suite on every Target. The slow cases, whose names start with Full, need --full.

#include "Fixture.h"
#include "openmm/Platform.h"
#include "openmm/System.h"
#include "openmm/VerletIntegrator.h"
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>

namespace DensityPlugin::Testing {

namespace {

/** What CTest takes for a skipped test. */
constexpr int EVERYTHING_SKIPPED = 77;

std::map<std::string, std::unique_ptr<Analyzer>> analyzers;
bool isFullRun = false;

std::string findFolder(const char* variable, const char* fallback) {
    const char* folder = std::getenv(variable);
    return folder != nullptr ? folder : fallback;
}

bool isRequired(const std::string& platform) {
    const char* required = std::getenv("DENSITY_TEST_REQUIRE");
    return required != nullptr && std::string(required).find(platform) != std::string::npos;
}

bool hasInstructionSet(const std::string& name) {
#ifdef __x86_64__
    if (name == "avx2")
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (name == "avx512")
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
#endif
    return name == "baseline";
}

/** Why this machine cannot run a Target even without the plugin, or nothing if it can. */
std::string findObstacle(const Target& target) {
    if (target.platform == "CPU" && !hasInstructionSet(target.variant))
        return "this processor lacks " + target.variant;
    try {
        OpenMM::System system;
        system.addParticle(1);
        OpenMM::VerletIntegrator integrator(0.001);
        const OpenMM::Context context(system, integrator, OpenMM::Platform::getPlatformByName(target.platform),
                                      target.getProperties());
    } catch (const std::exception& error) {
        return error.what();
    }
    return "";
}

} // namespace

std::map<std::string, std::string> Target::getProperties() const {
    if (isGpu())
        return {{"Precision", variant}};
    return {};
}

void OnPlatform::SetUp() {
    static std::map<std::string, std::string> obstacles;
    const std::string name = target().getName();
    if (obstacles.count(name) == 0)
        obstacles[name] = findObstacle(target());
    if (!obstacles[name].empty()) {
        ASSERT_FALSE(isRequired(target().platform)) << "DENSITY_TEST_REQUIRE has this platform: " << obstacles[name];
        GTEST_SKIP() << obstacles[name];
    }
    if (target().platform == "CPU")
        setenv("OPENMM_DENSITY_SIMD", target().variant.c_str(), 1);
    if (!analyzers[name])
        analyzers[name] = std::make_unique<Analyzer>(target().platform, target().getProperties());
}

Analyzer& OnPlatform::analyzer() {
    return *analyzers.at(target().getName());
}

bool OnPlatform::isPocl() {
    return analyzer().getProperties()["OpenCLPlatformName"] == "Portable Computing Language";
}

bool OnPlatform::isQuickRunOnPocl() {
    return !isFullRun && isPocl();
}

std::vector<Definition> OnPlatform::sample(std::vector<Definition> definitions) {
    if (!isQuickRunOnPocl())
        return definitions;
    std::set<std::string> wanted = {Measure::distanceProduct().getName(), Measure::coordination(1).getName(),
                                    Measure::gaussian().getName()};
    std::vector<Definition> kept;
    for (Definition& definition : definitions)
        if (wanted.erase(definition.measure.getName()) > 0)
            kept.push_back(std::move(definition));
    return kept;
}

std::string readDataFile(const std::string& name) {
    const std::string path = findFolder("DENSITY_TEST_DATA", DEFAULT_DENSITY_TEST_DATA) + "/" + name;
    std::ifstream file(path);
    if (!file)
        throw std::runtime_error("cannot read " + path + "; set DENSITY_TEST_DATA to its folder");
    return {std::istreambuf_iterator<char>(file), {}};
}

INSTANTIATE_TEST_SUITE_P(Every, OnPlatform,
                         testing::Values(Target{"Reference", ""}, Target{"CPU", "baseline"}, Target{"CPU", "avx2"},
                                         Target{"CPU", "avx512"}, Target{"OpenCL", "single"}, Target{"OpenCL", "mixed"},
                                         Target{"OpenCL", "double"}, Target{"CUDA", "single"}, Target{"CUDA", "mixed"},
                                         Target{"CUDA", "double"}),
                         [](const auto& info) { return info.param.getName(); });

} // namespace DensityPlugin::Testing

int main(int argc, char** argv) {
    using namespace DensityPlugin::Testing;
    testing::InitGoogleTest(&argc, argv);
    isFullRun = std::find(argv, argv + argc, std::string("--full")) != argv + argc;
    if (!isFullRun) {
        std::string& filter = testing::GTEST_FLAG(filter);
        filter += filter.find('-') == std::string::npos ? "-*.Full*" : ":*.Full*";
    }
    OpenMM::Platform::loadPluginsFromDirectory(findFolder("OPENMM_PLUGIN_DIR", DEFAULT_OPENMM_PLUGIN_DIR));
    OpenMM::Platform::loadPluginsFromDirectory(findFolder("DENSITY_PLUGIN_DIR", DEFAULT_DENSITY_PLUGIN_DIR));
    for (const std::string& failure : OpenMM::Platform::getPluginLoadFailures())
        std::cout << failure << '\n';
    const int status = RUN_ALL_TESTS();
    analyzers.clear();
    const testing::UnitTest& run = *testing::UnitTest::GetInstance();
    return status == 0 && run.skipped_test_count() > 0 && run.successful_test_count() == 0 ? EVERYTHING_SKIPPED
                                                                                           : status;
}
