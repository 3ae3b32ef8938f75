#pragma once

#include "HostGather.h"
#include "samples/SamplesKernel.h"

namespace DensityPlugin {

class HostSamplesKernel : public CalcSamplesKernel {
public:
    HostSamplesKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcSamplesKernel(platform), context(context) {}

    std::shared_ptr<SampleBlock> startBlock(const std::vector<int>& newAtoms, int numRows) override {
        atoms = newAtoms;
        block = std::make_shared<SampleBlock>();
        block->onHost.resize(numRows * atoms.size());
        return block;
    }
    void add(int row, bool /*anyImage*/) override {
        const std::vector<Vec3>& positions = *getData(context).positions;
        for (size_t place = 0; place < atoms.size(); place++)
            block->onHost[row * atoms.size() + place] = positions[atoms[place]];
    }
    void finish(int /*firstRow*/, int /*endRow*/) override {}

private:
    OpenMM::ContextImpl& context;
    std::vector<int> atoms;
    std::shared_ptr<SampleBlock> block;
};

} // namespace DensityPlugin
