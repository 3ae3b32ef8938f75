#include "Device.h"
#include "support/Errors.h"
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <locale>
#include <set>

namespace DensityPlugin {

namespace {

/** A launch takes a few milliseconds on a large GPU, and stays far below a second on a small one. */
constexpr int64_t PAIRS_PER_LAUNCH = int64_t{1} << 33;
constexpr int64_t PAIRS_PER_LAUNCH_ON_CPU = int64_t{1} << 26;
/** That of the desktop cards that are slowest at it. */
constexpr int WORST_DOUBLE_SLOWDOWN = 64;

/** Appends a kernel file, with each file that it includes put in at its first mention. */
void appendFile(const std::string& name, std::set<std::string>& seen, std::string& source) {
    if (!seen.insert(name).second)
        return;
    const std::string directive = "#include \"";
    std::istringstream text{std::string(getKernelFiles().at(name))};
    for (std::string line; std::getline(text, line);) {
        if (line.rfind(directive, 0) == 0)
            appendFile(line.substr(directive.size(), line.rfind('"') - directive.size()), seen, source);
        else
            source += line + "\n";
    }
}

/** Notes a variant of a kernel file in the folder that the environment names, if any, for scripts/compile-kernels. */
void logVariant(const KernelName& name, OpenMM::ComputeContext& context) {
    const char* folder = std::getenv("OPENMM_DENSITY_KERNEL_LOG");
    if (folder == nullptr)
        return;
    const char* precision = context.getUseDoublePrecision()  ? "double"
                            : context.getUseMixedPrecision() ? "mixed"
                                                             : "single";
    std::ofstream file(std::string(folder) + "/" + name.file + "-" + precision + "-" +
                       std::to_string(std::hash<std::string>()(name.defines)));
    if (!(file << name.defines))
        fail("cannot write to ", folder, ", which OPENMM_DENSITY_KERNEL_LOG names");
}

} // namespace

Device::Device(OpenMM::ComputeContext& context) : context(context) {
    if (!context.getSupportsDoublePrecision() || !context.getSupports64BitGlobalAtomics())
        fail("this device lacks double precision or 64-bit atomic operations, which the density kernels need in every ",
             "precision; use the CPU platform");
}

std::shared_ptr<Device> Device::open(OpenMM::ComputeContext& context,
                                     const std::function<std::shared_ptr<Device>()>& make) {
    static std::mutex opening;
    static std::vector<std::pair<OpenMM::ComputeContext*, std::weak_ptr<Device>>> devices;
    const std::lock_guard<std::mutex> lock(opening);
    for (auto entry = devices.begin(); entry != devices.end();) {
        if (entry->second.expired())
            entry = devices.erase(entry);
        else if (entry->first == &context)
            return entry->second.lock();
        else
            ++entry;
    }
    std::shared_ptr<Device> device = make();
    devices.emplace_back(&context, device);
    return device;
}

OpenMM::ComputeQueue& Device::getDefaultQueue() {
    struct Queues : OpenMM::ComputeContext {
        using ComputeContext::defaultQueue;
    };
    return context.*(&Queues::defaultQueue);
}

void Device::refuseWorkerThread(const char* what) {
    if (context.getNumContexts() == 1 && context.getWorkThread().isCurrentThread())
        fail("OpenMM runs this Force on a thread beside PME, so it cannot use ", what,
             " in its own Context; give its "
             "positions to an Analyzer, or set the Context's property DisablePmeStream to true");
}

int Device::getDoubleSlowdown() const {
    return context.getIsCPU() ? 1 : WORST_DOUBLE_SLOWDOWN;
}

int64_t Device::getPairsPerLaunch(bool inDouble) const {
    return (context.getIsCPU() ? PAIRS_PER_LAUNCH_ON_CPU : PAIRS_PER_LAUNCH) / (inDouble ? getDoubleSlowdown() : 1);
}

const Device::Handle& Device::getFunction(const KernelName& name) {
    Handle& function = functions[key.assign(name.function).append(name.defines)];
    if (!function) {
        Handle& program = programs[name.file + name.defines];
        if (!program) {
            std::string source = name.defines;
            std::set<std::string> seen;
            appendFile(name.file, seen, source);
            logVariant(name, context);
            program = compile(source);
        }
        function = findFunction(program, name.function);
    }
    return function;
}

std::string defineIf(bool condition, std::string_view name, std::string_view value) {
    constexpr std::string_view DIRECTIVE = "#define ";
    std::string line;
    if (condition) {
        line.reserve(DIRECTIVE.size() + name.size() + value.size() + 2);
        line.append(DIRECTIVE).append(name).append(" ").append(value).append("\n");
    }
    return line;
}

std::string writeNumber(double number) {
    if (!std::isfinite(number))
        return std::isnan(number) ? "NOT_A_NUMBER" : number > 0 ? "INFINITE" : "-INFINITE";
    std::ostringstream stream;
    stream.imbue(std::locale::classic());
    stream.precision(std::numeric_limits<double>::max_digits10);
    stream << number;
    return stream.str();
}

} // namespace DensityPlugin
