#include "openmmdensity/Analyzer.h"
#include "AnalyzerContext.h"
#include "samples/SamplesKernel.h"
#include "support/Queries.h"

namespace DensityPlugin {

Analyzer::Analyzer(const std::string& platform, const std::map<std::string, std::string>& properties)
    : context(std::make_shared<AnalyzerContext>(platform, properties)),
      queries(std::make_unique<QueryCache>(context->getImpl())) {}

Analyzer::Analyzer(OpenMM::ContextImpl& original)
    : context(std::make_shared<AnalyzerContext>(original)), queries(std::make_unique<QueryCache>(context->getImpl())) {
    LazyKernel<CalcSamplesKernel>(context->getImpl())->useOwnQueue();
}

Analyzer::~Analyzer() {
    if (queries) {
        const auto lock = context->lockToRelease();
        queries.reset();
    }
}

void Analyzer::close() {
    const auto lock = context->lockToRelease();
    queries.reset();
    context->close();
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
