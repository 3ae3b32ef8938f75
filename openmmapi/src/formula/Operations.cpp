#include "Operations.h"
#include "support/Errors.h"
#include <algorithm>
#include <array>
#include <cmath>

namespace DensityPlugin {

int countArguments(Op op) {
    constexpr std::array BINARY = {Op::Add, Op::Subtract, Op::Multiply, Op::Divide, Op::Chain,
                                   Op::Min, Op::Max,      Op::Pow,      Op::Atan2};
    return op == Op::Select ? 3 : std::find(BINARY.begin(), BINARY.end(), op) != BINARY.end() ? 2 : 1;
}

double compute(Op op, double a, double b, double c) {
    // clang-format off
    switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Divide: return a / b;
    case Op::Negate: return -a;
    case Op::Chain: return a == 0 || b == 0 ? 0 : a * b;
    case Op::Finite: return std::isfinite(a) ? a : 0;
    case Op::Select: return a != 0 ? b : c;
    case Op::Step: return a >= 0 ? 1 : 0;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Abs: return std::abs(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Pow: return std::pow(a, b);
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tan: return std::tan(a);
    case Op::Asin: return std::asin(a);
    case Op::Acos: return std::acos(a);
    case Op::Atan: return std::atan(a);
    case Op::Atan2: return std::atan2(a, b);
    case Op::Sinh: return std::sinh(a);
    case Op::Cosh: return std::cosh(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Erf: return std::erf(a);
    case Op::Erfc: return std::erfc(a);
    default: fail("operation ", static_cast<int>(op), " needs more than its arguments");
    }
    // clang-format on
}

const char* getFunctionName(Op op) {
    constexpr std::array NAMES = {"select", "step",  "min",  "max",  "abs",  "floor", "ceil", "sqrt",
                                  "pow",    "exp",   "log",  "sin",  "cos",  "tan",   "asin", "acos",
                                  "atan",   "atan2", "sinh", "cosh", "tanh", "erf",   "erfc"};
    static_assert(NAMES.size() == static_cast<int>(Op::Erfc) - static_cast<int>(Op::Select) + 1);
    return NAMES.at(static_cast<int>(op) - static_cast<int>(Op::Select));
}

} // namespace DensityPlugin
