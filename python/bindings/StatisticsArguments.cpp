#include "StatisticsArguments.h"

namespace DensityPlugin {

namespace {

template <size_t WIDTH>
void giveRows(Results& results, const std::string& name, const std::vector<std::array<int, WIDTH>>& rows) {
    void* data = results.allocate({name, DataType::Int32, {static_cast<int64_t>(rows.size()), WIDTH}});
    std::copy(rows.begin(), rows.end(), static_cast<std::array<int, WIDTH>*>(data));
}

} // namespace

void convert(PyObject* object, RdfOptions& options) {
    Named(object).read("cutoff", options.cutoff).read("bins", options.bins).read("byFrame", options.byFrame);
    convert(object, options.selection);
}

void convert(PyObject* object, ContactOptions& options) {
    Named(object).read("cutoff", options.cutoff).read("native", options.native).read("byFrame", options.byFrame);
    convert(object, options.selection);
}

void convert(PyObject* object, HydrogenBondOptions& options) {
    const Named named(object);
    named.read("donors", options.donors).read("acceptors", options.acceptors).read("groups", options.groups);
    named.read("cutoff", options.cutoff).read("angle", options.angle);
}

void giveStatistics(Results& results, const RadialDistribution& rdf) {
    giveVector(results, "edges", DataType::Float64, rdf.edges);
    giveVector(results, "counts", DataType::Int64, rdf.counts);
    giveVector(results, "g", DataType::Float64, rdf.g);
    giveVector(results, "cumulative", DataType::Float64, rdf.cumulative);
    giveVector(results, "numPairs", DataType::Int64, std::vector<int64_t>{rdf.numPairs});
    giveVector(results, "volumes", DataType::Float64, rdf.volumes);
    giveVector(results, "frameCounts", DataType::Int64, rdf.frameCounts);
}

void giveStatistics(Results& results, const Contacts& contacts) {
    giveRows(results, "pairs", contacts.pairs);
    giveVector(results, "counts", DataType::Int64, contacts.counts);
    giveVector(results, "nativeFractions", DataType::Float64, contacts.nativeFractions);
    giveRows(results, "framePairs", contacts.framePairs);
    giveVector(results, "frameOffsets", DataType::Int64, contacts.frameOffsets);
}

void giveStatistics(Results& results, const HydrogenBonds& found) {
    giveRows(results, "bonds", found.bonds);
    giveVector(results, "frameOffsets", DataType::Int64, found.frameOffsets);
}

} // namespace DensityPlugin
