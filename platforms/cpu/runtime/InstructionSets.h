#pragma once

// A file named *Loops.cpp is compiled once for each instruction set, and gives its loops as a table of pointers.
//
// Only plain data crosses that boundary. If the loops called an inline function or a template of a shared type, such as
// std::vector, the linker could keep their AVX copy of it for the whole library.

namespace DensityPlugin {

enum class InstructionSet { Baseline, Avx2, Avx512 };

/** The one that OPENMM_DENSITY_SIMD names, or else the widest that this processor runs. */
InstructionSet chooseInstructionSet();

/** Defined by DENSITY_DEFINE_LOOPS, in the table's own *Loops.cpp. */
template <class Table, InstructionSet SET>
const Table& getLoops();

template <class Table>
const Table& chooseLoops() {
    [[maybe_unused]] const InstructionSet set = chooseInstructionSet();
#ifdef DENSITY_HAS_X86_LOOPS
    if (set == InstructionSet::Avx512)
        return getLoops<Table, InstructionSet::Avx512>();
    if (set == InstructionSet::Avx2)
        return getLoops<Table, InstructionSet::Avx2>();
#endif
    return getLoops<Table, InstructionSet::Baseline>();
}

/** Takes the table's type, and then its members. */
#define DENSITY_DEFINE_LOOPS(Table, ...)                                                                               \
    template <>                                                                                                        \
    const Table& getLoops<Table, InstructionSet::DENSITY_INSTRUCTION_SET>() {                                          \
        static const Table table = {__VA_ARGS__};                                                                      \
        return table;                                                                                                  \
    }

} // namespace DensityPlugin
