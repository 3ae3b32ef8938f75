#pragma once

// Each consumer has a Queries class: the half of its work that no platform does, shared by the Forces and the Analyzer.
// It checks arguments, keeps its kernels, and hands them new settings only when those differ from the last call's.
// Kernels still check the coordinates themselves, and the size of results.

#include "openmm/Kernel.h"
#include "openmm/Platform.h"
#include "openmm/internal/ContextImpl.h"
#include <memory>
#include <typeindex>
#include <unordered_map>

namespace DensityPlugin {

/** A kernel that is created when it is first used. */
template <class Interface>
class LazyKernel {
public:
    explicit LazyKernel(OpenMM::ContextImpl& context) : context(context) {}
    Interface* operator->() {
        if (impl == nullptr) {
            kernel = context.getPlatform().createKernel(Interface::Name(), context);
            impl = &kernel.getAs<Interface>();
        }
        return impl;
    }

private:
    OpenMM::ContextImpl& context;
    OpenMM::Kernel kernel;
    Interface* impl = nullptr;
};

/** One Queries object of each class that is asked for, made on first use from the Context. */
class QueryCache {
public:
    explicit QueryCache(OpenMM::ContextImpl& context) : context(context) {}

    template <class Queries>
    Queries& get() {
        std::shared_ptr<void>& queries = entries[typeid(Queries)];
        if (!queries)
            queries = std::make_shared<Queries>(context);
        return *static_cast<Queries*>(queries.get());
    }

private:
    OpenMM::ContextImpl& context;
    std::unordered_map<std::type_index, std::shared_ptr<void>> entries;
};

} // namespace DensityPlugin
