#include "openmmdensity/Analyzer.h"
#include "AnalyzerContext.h"
#include "support/Queries.h"

namespace DensityPlugin {

Analyzer::Analyzer(const std::string& platform, const std::map<std::string, std::string>& properties)
    : context(std::make_shared<AnalyzerContext>(platform, properties)),
      queries(std::make_unique<QueryCache>(context->getImpl())) {}

Analyzer::~Analyzer() {
    const auto lock = context->lock();
    queries.reset();
}

std::string Analyzer::getPlatformName() const {
    return context->getImpl().getPlatform().getName();
}

std::map<std::string, std::string> Analyzer::getProperties() const {
    OpenMM::ContextImpl& impl = context->getImpl();
    std::map<std::string, std::string> properties;
    for (const std::string& name : impl.getPlatform().getPropertyNames())
        properties[name] = impl.getPlatform().getPropertyValue(impl.getOwner(), name);
    return properties;
}

} // namespace DensityPlugin
