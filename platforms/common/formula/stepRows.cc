// The rows and columns of a formula's step in the cell list.
//
// The rows are the particles unless ROWS_ARE_SOURCES, and the columns are the sources unless COLUMNS_ARE_PARTICLES,
// which is only for a single system.

#include "pairWalk.cc"

#ifdef COLUMNS_ARE_PARTICLES
#define ENTER_COLUMNS cellStarts += spans[1].firstCell
#else
#define ENTER_COLUMNS
#endif

#ifdef ROWS_ARE_SOURCES
#define ENTER_ROWS_SYSTEM(item) ENTER_SYSTEM_NUMBER(spans[1].firstSource > (item) ? 0 : systemOfPoint[numRows + (item)])
#define ROWS_POINT(item) sorted[item]
#define ROWS_ATOM(item) sorted[item].id
#else
#define ENTER_ROWS_SYSTEM(item) ENTER_SYSTEM(item)
#define ROWS_POINT(item) POINT_OF(item)
// Reading it anew spares the registers that would hold the Point across a call.
#define ROWS_ATOM(item) points[ROW_OF(item)].id
#endif
