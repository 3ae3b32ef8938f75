%{
#include "TextRows.h"
%}
CONVERTED(std::vector<TextColumn>)
WITHOUT_GIL(formatRows)
void formatRows(const std::vector<TextColumn>& columns, Results& results);
