#include "RoutineCode.h"
#include <algorithm>
#include <cmath>
#include <set>

namespace DensityPlugin {

namespace {

/**
 * A difference is in doubt if it is below this part of what was subtracted: where it only decides something, where a
 * value is divided by it, and where a slope is.
 */
constexpr double LEAST_TO_DECIDE = 0x1p-17, LEAST_FOR_VALUES = 0x1p-7, LEAST_FOR_SLOPES = 0x1p-3;

bool fitsFloat(double number) {
    return number == 0 || !std::isfinite(number) || (std::abs(number) > 1e-30 && std::abs(number) < 1e30);
}

std::string name(int line) {
    return "t" + std::to_string(line);
}

/** What is known of each line of a Routine without running it. */
struct Facts {
    explicit Facts(const std::vector<Node>& code) {
        for (const Node& node : code) {
            const auto has = [&](const std::vector<bool>& fact, int k) {
                return node.arguments[k] != NO_NODE && fact[node.arguments[k]];
            };
            const Op op = node.op;
            const bool both = has(isPositive, 0) && has(isPositive, 1);
            const bool isWhole = op == Op::Step || op == Op::Floor || op == Op::Ceil || op == Op::Cell;
            isRounded.push_back(op == Op::Separation || op == Op::SquaredDistance ||
                                (!isWhole && (has(isRounded, 0) || has(isRounded, 1) || has(isRounded, 2))));
            isPositive.push_back((op == Op::Constant && node.number >= 0) || op == Op::SquaredDistance ||
                                 op == Op::Sqrt || op == Op::Exp || op == Op::Abs || op == Op::Cosh ||
                                 (op == Op::Multiply && node.arguments[0] == node.arguments[1]) ||
                                 (op == Op::Max && (has(isPositive, 0) || has(isPositive, 1))) ||
                                 (op == Op::Pow && has(isPositive, 0)) ||
                                 (both && (op == Op::Add || op == Op::Multiply || op == Op::Divide || op == Op::Min)));
        }
    }

    /** Whether it has the rounding of a separation, which double would not have, and whether it is never negative. */
    std::vector<bool> isRounded, isPositive;
};

/** For each line, the least part of its digits that must be left, or 0 if its error does not matter beyond its size. */
std::vector<double> findNeeds(const std::vector<Node>& code, double forDivisors) {
    std::vector<double> needs(code.size());
    for (auto line = static_cast<int>(code.size()) - 1; line >= 0; line--) {
        const Node& node = code[line];
        const auto raise = [&](int k, double need) {
            if (node.arguments[k] != NO_NODE)
                needs[node.arguments[k]] = std::max(needs[node.arguments[k]], need);
        };
        const Op op = node.op;
        if (op == Op::Step || op == Op::Select)
            raise(0, LEAST_TO_DECIDE);
        if (op == Op::Divide || op == Op::Log || op == Op::Pow)
            raise(op == Op::Divide ? 1 : 0, forDivisors);
        // These have the relative errors of their arguments.
        if (op == Op::Multiply || op == Op::Chain || op == Op::Divide || op == Op::Negate || op == Op::Abs ||
            op == Op::Sqrt || op == Op::Min || op == Op::Max)
            for (int k = 0; k < 2; k++)
                raise(k, needs[line]);
    }
    return needs;
}

/** The condition under which a line is in doubt, if there is one. */
std::string writeDoubt(const Node& node, int line, double need, const Facts& facts) {
    const std::string own = name(line), a = name(node.arguments[0]);
    const auto isBelow = [](const std::string& size, double part, const std::string& whole) {
        return "fabs(" + size + ") < (Real)" + writeNumber(part) + " * fabs(" + whole + ")";
    };
    if (node.op == Op::Constant)
        return fitsFloat(node.number) ? "" : "true";
    if ((node.op == Op::Floor || node.op == Op::Ceil) && facts.isRounded[node.arguments[0]])
        return isBelow(a + " - rint(" + a + ")", LEAST_TO_DECIDE, a);
    if (need == 0 || !facts.isRounded[line])
        return "";
    if (node.op == Op::Separation)
        return isBelow(own + " * " + own, need * need, "r2");
    const bool mayCancel = node.op == Op::Subtract || (node.op == Op::Add && !facts.isPositive[line]);
    return mayCancel ? isBelow(own, need, a) : "";
}

std::string writeOperation(const Node& node) {
    const std::string a = name(node.arguments[0]), b = name(node.arguments[1]), c = name(node.arguments[2]);
    const std::string index = std::to_string(node.index), axis(1, static_cast<char>('x' + node.index % 3));
    const std::string slot = std::to_string(node.index / 4) + ".slots[" + std::to_string(node.index % 4) + "]";
    const std::string number = writeNumber(node.number);
    // clang-format off
    switch (node.op) {
    case Op::Constant: return "(Real)" + number;
    case Op::Uniform: return "uniforms[" + index + "]";
    case Op::Parameter: return "perAtom[" + index + " * (mm_long)numAtoms + atom]";
    case Op::Coordinate: return "position->" + axis;
    case Op::Input: return "*input";
    case Op::Separation: return "d." + axis;
    case Op::SquaredDistance: return "r2";
    case Op::Own: return "own" + slot;
    case Op::Other: return "other" + slot;
    case Op::Cell: return a + " > 0 ? fmin(floor(" + a + "), (Real)" + number + ") : 0";
    case Op::Lookup: return "tables[" + index + " + " + number + " * (int)" + a + "]";
    case Op::NearestImage: return "nearestImage(makePosition(" + a + ", " + b + ", " + c + "), geometry)." + axis;
    case Op::Add: return a + " + " + b;
    case Op::Subtract: return a + " - " + b;
    case Op::Multiply: return a + " * " + b;
    case Op::Divide: return a + " / " + b;
    case Op::Negate: return "-" + a;
    case Op::Chain: return a + " == 0 || " + b + " == 0 ? 0 : " + a + " * " + b;
    case Op::Finite: return "fabs(" + a + ") < INFINITE ? " + a + " : 0";
    case Op::Select: return a + " != 0 ? " + b + " : " + c;
    case Op::Step: return a + " >= 0 ? 1 : 0";
    case Op::Min: return b + " < " + a + " ? " + b + " : " + a;
    case Op::Max: return a + " < " + b + " ? " + b + " : " + a;
    case Op::Abs: return "fabs(" + a + ")";
    // CUDA's fast tanh has only three digits.
    case Op::Tanh: return a + " > 20 ? 1 : expm1(2 * " + a + ") / (expm1(2 * " + a + ") + 2)";
    default: return getFunctionName(node.op) + ("(" + a) + (countArguments(node.op) == 2 ? ", " + b : "") + ")";
    }
    // clang-format on
}

} // namespace

std::string defineRoutine(const Routine& routine, Doubts doubts) {
    const Facts facts(routine.code);
    const std::vector<double> needs =
        findNeeds(routine.code, doubts == Doubts::OfSlopes ? LEAST_FOR_SLOPES : LEAST_FOR_VALUES);
    std::ostringstream text;
    std::set<std::pair<Op, int>> quads;
    for (int line = 0; line < static_cast<int>(routine.code.size()); line++) {
        const Node& node = routine.code[line];
        if ((node.op == Op::Own || node.op == Op::Other) && quads.emplace(node.op, node.index / 4).second) {
            const std::string record = node.op == Op::Own ? "own" : "other", quad = std::to_string(node.index / 4);
            text << "const Quad " << record << quad << " = " << record << "[" << quad << "]; ";
        }
        text << "const Real " << name(line) << " = " << writeOperation(node) << "; ";
        if (const std::string doubt = writeDoubt(node, line, needs[line], facts);
            doubts != Doubts::None && !doubt.empty())
            text << "isDoubtful |= " << doubt << "; ";
    }
    for (size_t k = 0; k < routine.outputs.size(); k++)
        text << "outputs[" << std::to_string(k) << "] = " << name(routine.outputs[k]) << "; ";
    return defineIf(true, "COMPUTE_OUTPUTS", text.str()) +
           defineIf(true, "NUM_OUTPUTS", std::to_string(routine.outputs.size()));
}

void DeviceOperands::configure(const Operands& newOperands) {
    operands = &newOperands;
    tables.assign(operands->tables);
    roughTables.assign(std::vector<float>(operands->tables.begin(), operands->tables.end()));
    perAtom.assign(operands->perAtom);
}

void DeviceOperands::followGlobals(const Input& input) {
    if (operands->uniforms.outputs.empty())
        return;
    const std::vector<double> values = operands->computeUniforms(input);
    if (!uniforms.update(values))
        return;
    // NaN sends the pairs that need such a number to double.
    std::vector<float> rough(values.size());
    std::transform(values.begin(), values.end(), rough.begin(),
                   [](double value) { return fitsFloat(value) ? static_cast<float>(value) : std::nanf(""); });
    roughUniforms.assign(rough);
}

} // namespace DensityPlugin
