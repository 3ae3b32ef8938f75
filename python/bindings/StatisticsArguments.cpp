#include "StatisticsArguments.h"

namespace DensityPlugin {

namespace {

void convertAtomLists(PyObject* object, Selection& selection) {
    std::array<PyObject*, 3> lists{};
    unpack(object, "OOO", lists.data(), &lists[1], &lists[2]);
    convert(lists[0], selection.particles);
    convert(lists[1], selection.sources);
    convert(lists[2], selection.groups);
}

template <size_t WIDTH>
void giveRows(Results& results, const std::string& name, const std::vector<std::array<int, WIDTH>>& rows) {
    void* data = results.allocate({name, DataType::Int32, {static_cast<int64_t>(rows.size()), WIDTH}});
    std::copy(rows.begin(), rows.end(), static_cast<std::array<int, WIDTH>*>(data));
}

} // namespace

void convert(PyObject* object, RdfOptions& options) {
    PyObject* lists = nullptr;
    int byFrame = 0;
    unpack(object, "diOp", &options.cutoff, &options.bins, &lists, &byFrame);
    convertAtomLists(lists, options.selection);
    options.byFrame = byFrame != 0;
}

void convert(PyObject* object, ContactOptions& options) {
    PyObject* lists = nullptr;
    PyObject* native = nullptr;
    int byFrame = 0;
    unpack(object, "dOOp", &options.cutoff, &lists, &native, &byFrame);
    convertAtomLists(lists, options.selection);
    convert(native, options.native);
    options.byFrame = byFrame != 0;
}

void convert(PyObject* object, HydrogenBondOptions& options) {
    std::array<PyObject*, 3> lists{};
    unpack(object, "OOddO", lists.data(), &lists[1], &options.cutoff, &options.angle, &lists[2]);
    convert(lists[0], options.donors);
    convert(lists[1], options.acceptors);
    convert(lists[2], options.groups);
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
