#include "Convolution.h"
#include "mesh/Influence.h"
#include "openmm/internal/ThreadPool.h"
#include <atomic>

namespace DensityPlugin {

namespace {

ForEachIndex useThreads(OpenMM::ThreadPool& threads) {
    return [&threads](int64_t count, const std::function<void(int64_t)>& task) {
        std::atomic<int64_t> next = 0;
        std::atomic<bool> isOutOfMemory = false;
        threads.execute([&](OpenMM::ThreadPool& /*pool*/, int /*thread*/) {
            try {
                for (int64_t index = next++; index < count; index = next++)
                    task(index);
            } catch (const std::bad_alloc&) {
                isOutOfMemory = true;
            }
        });
        threads.waitForThreads();
        if (isOutOfMemory)
            throw std::bad_alloc();
    };
}

} // namespace

struct Convolution::Transform {
    Transform(OpenMM::ComputeContext& context, const std::array<int, 3>& shape)
        : context(context), fft(context.createFFT(2 * shape[2], 2 * shape[1], 2 * shape[0], true)) {}
    ~Transform() {
        const OpenMM::ContextSelector selector(context);
        fft.reset();
    }
    Transform(const Transform&) = delete;
    Transform& operator=(const Transform&) = delete;

    OpenMM::ComputeContext& context;
    OpenMM::FFT3D fft;
    double gain = 1;
};

Convolution::Convolution(Device& device)
    : device(device), doubled(device.getContext().createArray()), spectrum(device.getContext().createArray()) {}

void Convolution::fit(OpenMM::ArrayInterface& array, int64_t numComplex) {
    const auto size = static_cast<size_t>(numComplex);
    if (!array.isInitialized())
        array.initialize(device.getContext(), size, 2 * sizeof(float), "mesh");
    else if (array.getSize() < size || array.getSize() > 4 * size)
        array.resize(size);
}

// GPU libraries take their sines from quick hardware, and a signal comes back from both transforms some parts in 10^7
// too weak. That would be the mesh's largest error, so it is measured on an evenly filled mesh.
std::shared_ptr<Convolution::Transform> Convolution::makeTransform(const Mesh& mesh, const Raster& raster) {
    constexpr int64_t SUMMING_THREADS = 1 << 16;
    auto transform = std::make_shared<Transform>(device.getContext(), mesh.shape);
    Buffer total(device);
    total.assign(std::vector<int64_t>{0});
    device.launch({"convolution.cc", "doubleMesh", ""}, mesh.getNumNodes(), BLOCK, total, true, raster, *doubled);
    device.flush();
    transform->fft->execFFT(*doubled, *spectrum, true);
    transform->fft->execFFT(*spectrum, *doubled, false);
    device.launch({"convolution.cc", "sumTestErrors", ""}, SUMMING_THREADS, BLOCK, *doubled, raster, total);
    int64_t sum = 0;
    device.download(total.get(), 0, &sum, sizeof(sum));
    // An eighth of the test is its mean over the doubled mesh, which takes no sines.
    transform->gain += static_cast<double>(sum) / NODE_SCALE / static_cast<double>(mesh.getNumNodes()) * 8 / 7;
    return transform;
}

std::shared_ptr<Convolution::Prepared> Convolution::prepare(const Mesh& mesh, const Raster& raster) {
    // Planning an FFT can take a good part of a second.
    const Prepared* sameShape = cache.findSameShape(mesh);
    const Influence influence(mesh, useThreads(device.getContext().getThreadPool()));
    Prepared prepared = {sameShape != nullptr ? sameShape->transform : makeTransform(mesh, raster), Buffer(device),
                         influence.mean};
    prepared.factors.assign(influence.factors);
    return std::make_shared<Prepared>(std::move(prepared));
}

Convolution::Result Convolution::run(const Mesh& mesh, const Raster& raster, Buffer& nodes) {
    // The FFT uses both arrays for complex numbers.
    const int64_t numComplex = int64_t{4} * (mesh.shape[0] + 1) * mesh.shape[1] * mesh.shape[2];
    fit(*doubled, numComplex);
    fit(*spectrum, numComplex);
    const std::shared_ptr<Prepared> prepared = cache.get(mesh, [&] { return prepare(mesh, raster); });
    OpenMM::FFT3DImpl& fft = *prepared->transform->fft;
    device.launch({"convolution.cc", "doubleMesh", ""}, mesh.getNumNodes(), BLOCK, nodes, false, raster, *doubled);
    device.flush();
    fft.execFFT(*doubled, *spectrum, true);
    device.launch({"convolution.cc", "applyInfluence", ""}, numComplex, BLOCK, prepared->factors, raster, *spectrum);
    device.flush();
    fft.execFFT(*spectrum, *doubled, false);
    return {*doubled, prepared->transform->gain, prepared->mean};
}

} // namespace DensityPlugin
