#include "Warnings.h"
#include "openmmdensity/Interrupt.h"
#include <atomic>
#include <iostream>

namespace DensityPlugin {

namespace {

void printWarning(const std::string& message) {
    std::cerr << "openmm-density: warning: " << message << '\n';
}

std::atomic<WarningHandler> warningHandler = printWarning;

} // namespace

WarningHandler setWarningHandler(WarningHandler handler) {
    return warningHandler.exchange(handler != nullptr ? handler : printWarning);
}

void sendWarning(const std::string& message) {
    warningHandler.load()(message);
}

} // namespace DensityPlugin
