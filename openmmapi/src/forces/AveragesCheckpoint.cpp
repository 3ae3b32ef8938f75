// The format, in the machine's byte order like the rest of a checkpoint: TAG, the number of Forces, and for each a
// Header and its SampleSums.

#include "AveragesCheckpoint.h"
#include "contexts/ForceLookup.h"
#include "formula/Tables.h"
#include "support/Errors.h"
#include <algorithm>
#include <iostream>

namespace DensityPlugin {

namespace {

/** A platform's data start with a small version number, so the first byte tells the two apart. */
constexpr std::array<char, 12> TAG = {'d', 'e', 'n', 's', 'i', 't', 'y', ' ', 'a', 'v', 'g', '1'};

struct Header {
    uint64_t settings;
    int64_t numSamples, numSums;
};

/** The Fowler-Noll-Vo hash, which unlike std::hash is the same in every build. */
class Digest {
public:
    template <class Values>
    void add(const Values& values) {
        const uint64_t size = values.size() * sizeof(values[0]);
        addBytes(&size, sizeof(size));
        addBytes(values.data(), size);
    }
    template <class Values>
    void add(const std::optional<Values>& values) {
        addBytes(values ? "+" : "-", 1);
        if (values)
            add(*values);
    }

    uint64_t value = 0xcbf29ce484222325;

private:
    void addBytes(const void* data, size_t size) {
        for (size_t k = 0; k < size; k++)
            value = (value ^ static_cast<const uint8_t*>(data)[k]) * 0x100000001b3;
    }
};

/** All that a Force's averages depend on. */
uint64_t digestSettings(const DensityForceImpl& density) {
    const auto& force = dynamic_cast<const DensityForce&>(density.getSettings());
    Digest digest;
    digest.add(force.getMeasure().getName());
    digest.add(force.getMeasure().getExpression());
    for (const auto& [name, value] : force.getMeasure().getParameters()) {
        digest.add(name);
        digest.add(std::array{value});
    }
    const Selection& selection = force.getSelection();
    digest.add(selection.particles);
    digest.add(selection.sources);
    digest.add(selection.groups);
    digest.add(selection.radii);
    digest.add(selection.weights);
    const Parameters parameters = selectForMeasure(force);
    for (const auto& parameter : parameters.perParticleParameters)
        digest.add(parameter.second);
    for (const auto& function : parameters.tabulatedFunctions) {
        const TableData table = TableData::read(*function.second);
        digest.add(table.limits);
        digest.add(table.values);
    }
    const Averaging& averaging = force.getAveraging();
    digest.add(std::array{force.usesPeriodicBoundaryConditions() ? 1 : 0, averaging.interval});
    digest.add(std::array{averaging.alpha, averaging.beta});
    return digest.value;
}

/** In the order of the System, which unlike the Context's does not depend on when a Force was attached. */
std::vector<DensityForceImpl*> listDensities(OpenMM::ContextImpl& context) {
    std::vector<DensityForceImpl*> densities;
    for (const PlacedForce& placed : listForces(context.getSystem()))
        if (auto* density = dynamic_cast<DensityForceImpl*>(lookForImpl(context, *placed.force)))
            densities.push_back(density);
    return densities;
}

template <class T>
void writeRaw(std::ostream& stream, const T* values, size_t count = 1) {
    stream.write(reinterpret_cast<const char*>(values), static_cast<std::streamsize>(count * sizeof(T)));
}

void requireSound(bool isSound) {
    if (!isSound)
        fail("the running averages in this checkpoint are cut short, damaged, or from a newer openmm-density; load ",
             "another checkpoint, or a saved State");
}

template <class T>
void readRaw(std::istream& stream, T* values, size_t count = 1) {
    requireSound(!stream.read(reinterpret_cast<char*>(values), static_cast<std::streamsize>(count * sizeof(T))).fail());
}

} // namespace

void AveragesCheckpoint::write(OpenMM::ContextImpl& context, std::ostream& stream) {
    const std::vector<DensityForceImpl*> densities = listDensities(context);
    std::vector<SavedAverages> saved(densities.size());
    std::transform(densities.begin(), densities.end(), saved.begin(), std::mem_fn(&DensityForceImpl::saveAverages));
    if (std::all_of(saved.begin(), saved.end(), [](const SavedAverages& averages) { return averages.count == 0; }))
        return;
    const auto numForces = static_cast<int64_t>(saved.size());
    writeRaw(stream, &TAG);
    writeRaw(stream, &numForces);
    for (int64_t k = 0; k < numForces; k++) {
        const Header header = {digestSettings(*densities[k]), saved[k].count,
                               static_cast<int64_t>(saved[k].sums.size())};
        writeRaw(stream, &header);
        writeRaw(stream, saved[k].sums.data(), saved[k].sums.size());
    }
}

AveragesCheckpoint::AveragesCheckpoint(OpenMM::ContextImpl& context, std::istream& stream) {
    for (DensityForceImpl* density : listDensities(context))
        entries.push_back({density, {}});
    if (stream.peek() != TAG[0])
        return;
    auto tag = TAG;
    int64_t numForces = 0;
    readRaw(stream, &tag);
    readRaw(stream, &numForces);
    requireSound(tag == TAG);
    for (int64_t k = 0; k < numForces; k++) {
        Header header{};
        readRaw(stream, &header);
        requireSound(header.numSamples >= 0 && header.numSums >= 0 &&
                     header.numSums <= context.getSystem().getNumParticles());
        SavedAverages averages = {header.numSamples, std::vector<SampleSums>(header.numSums)};
        readRaw(stream, averages.sums.data(), averages.sums.size());
        const auto owner = std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) {
            return !entry.averages && digestSettings(*entry.density) == header.settings;
        });
        if (owner == entries.end())
            continue;
        requireSound(averages.count == 0 ||
                     averages.sums.size() == owner->density->getQueries().getSettings().points.particles.size());
        owner->averages = std::move(averages);
    }
}

void AveragesCheckpoint::restore() const {
    for (const Entry& entry : entries)
        entry.density->restoreAverages(entry.averages.value_or(SavedAverages()));
}

} // namespace DensityPlugin
