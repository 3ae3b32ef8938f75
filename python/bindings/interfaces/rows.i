%{
#include "FrameRows.h"
#include "TextRows.h"
#include "support/Cores.h"
%}
CONVERTED(std::vector<TextColumn>)
WITHOUT_GIL(formatRows)
WITHOUT_GIL(addBitSums)
WITHOUT_GIL(renumber)
WITHOUT_GIL(isStretched)
int countUsableThreads();
void formatRows(const std::vector<TextColumn>& columns, Results& results);
void addBitSums(const ArrayView& array, const ArrayView& lengths, const ArrayView& sums, bool onThreads);
bool isStretched(const ArrayView& positions, const ArrayView& boxes, const ArrayView& pairs, double limit);
void renumber(const ArrayView& indices, const ArrayView& numbers);
