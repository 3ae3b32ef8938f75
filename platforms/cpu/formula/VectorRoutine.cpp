#include "VectorRoutine.h"
#include "pairs/Tiling.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** The doubles in a cache line, which no vector exceeds. */
constexpr int LINE = 8;
/** Arrays that lie a power of two apart would share the sets of the cache. */
constexpr int ENTRY_STRIDE = VectorRoutine::CAPACITY + 9 * LINE;
constexpr int FIRST_CONSTANT = 4 * ENTRY_STRIDE;
/** The blocks should have this many doubles together, which fit the first-level cache. */
constexpr int CACHED_DOUBLES = 3072;
constexpr int SHORTEST_BLOCK = 8 * LINE, LONGEST_BLOCK = 64 * LINE;

} // namespace

VectorRoutine::VectorRoutine(const Step& source, const StepFrame& frame) : lattice(makePlain(frame.lattice)) {
    const std::vector<Node>& code = source.routine.code;
    std::vector<size_t> lastUses(code.size());
    for (size_t k = 0; k < code.size(); k++) {
        lastUses[k] = k;
        for (const int argument : code[k].arguments)
            if (argument != NO_NODE)
                lastUses[argument] = k;
    }

    // Until their size is known, an Operand that is a block has the block's number.
    const auto isBlock = [](const Operand& operand) { return operand.step != 0 && operand.isWhole == 0; };
    std::vector<Operand> places(code.size());
    std::vector<int> freeBlocks;
    int numBlocks = 0;
    const auto release = [&](int node, size_t now) {
        if (node != NO_NODE && lastUses[node] == now && isBlock(places[node])) {
            freeBlocks.push_back(places[node].offset);
            lastUses[node] = code.size();
        }
    };
    for (size_t k = 0; k < code.size(); k++) {
        const Node& node = code[k];
        readsVectors = readsVectors || node.op == Op::Separation;
        readsColumns = readsColumns || node.op == Op::Other;
        if (node.op == Op::Constant || node.op == Op::Uniform) {
            places[k] = {FIRST_CONSTANT + static_cast<int>(constants.size()), 0, 0};
            constants.insert(constants.end(), LINE, node.op == Op::Constant ? node.number : frame.uniforms[node.index]);
        } else if (node.op == Op::Separation || node.op == Op::SquaredDistance) {
            places[k] = {(node.op == Op::Separation ? node.index : 3) * ENTRY_STRIDE, 1, 1};
        } else {
            VectorLine line = {node.op, node.index, -1, node.number, {}, {}};
            for (int n = 0; n < MOST_ARGUMENTS && node.arguments[n] != NO_NODE; n++) {
                line.arguments[n] = places[node.arguments[n]];
                release(node.arguments[n], k);
            }
            if (freeBlocks.empty())
                freeBlocks.push_back(numBlocks++);
            line.result = places[k] = {freeBlocks.back(), 1, 0};
            freeBlocks.pop_back();
            lines.push_back(line);
        }
        for (int output = 0; output < source.countOutputs(); output++)
            if (source.routine.outputs[output] == static_cast<int>(k))
                lines.push_back({node.op, 0, output, 0, {}, {places[k]}});
        release(static_cast<int>(k), k);
    }

    const int blockSize = std::clamp(CACHED_DOUBLES / LINE / (numBlocks + 1) * LINE, SHORTEST_BLOCK, LONGEST_BLOCK);
    const auto findBlock = [&](int block) {
        return FIRST_CONSTANT + static_cast<int>(constants.size()) + block * (blockSize + LINE);
    };
    size = findBlock(numBlocks);
    for (VectorLine& line : lines)
        for (Operand* operand : {&line.result, &line.arguments[0], &line.arguments[1], &line.arguments[2]})
            if (isBlock(*operand))
                operand->offset = findBlock(operand->offset);
    const Operands& operands = *frame.operands;
    step = {lines.data(),
            static_cast<int>(lines.size()),
            blockSize,
            reinterpret_cast<const double*>(frame.positions.data()),
            operands.perAtom.empty() ? nullptr : operands.perAtom.data() + frame.settings.firstAtom,
            frame.inputs,
            operands.tables.data(),
            operands.numAtoms,
            frame.records,
            frame.numSlots,
            source.firstSlot,
            &lattice};
}

double* VectorRoutine::prepare(std::vector<double>& workspace, Entries& entries) const {
    workspace.resize(std::max<size_t>(workspace.size(), size + LINE));
    double* start = workspace.data() + (-reinterpret_cast<uintptr_t>(workspace.data()) / sizeof(double)) % LINE;
    std::copy(constants.begin(), constants.end(), start + FIRST_CONSTANT);
    for (ptrdiff_t k = 0; k < 4; k++)
        (k < 3 ? entries.vectors[k] : entries.squares) = start + k * ENTRY_STRIDE;
    entries.count = 0;
    return start;
}

} // namespace DensityPlugin
