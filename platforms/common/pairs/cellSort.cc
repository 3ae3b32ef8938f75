// Sorts a batch's Points by their cells, once placePoints has counted them.
//
// Each system has its own cells, and its sources stay together: they fill the same places of `sorted` as they have
// among the sources. Rows that are sorted too, though they are not the sources, have a second set of cells and the
// later places.

#include "points.cc"

typedef int Total;
#include "prefixSums.cc"

// A system's cells are cut into as many segments as its atoms were cut into parts.
#define SEGMENT_PARAMETERS                                                                                             \
    GLOBAL const AtomSpan *RESTRICT atomSpans, GLOBAL const SystemSpan *RESTRICT spans, int numSystems, int numParts,  \
        int numSets, GLOBAL const Layout *RESTRICT layouts

typedef struct {
    mm_long firstCell;
    int begin, end, numEarlier, firstPlace;
    bool isLast;
} Segment;

FUNCTION Segment findSegment(SEGMENT_PARAMETERS, int item) {
    const bool isOfRows = item >= numParts;
    const int part = isOfRows ? item - numParts : item;
    const int system = FIND_SYSTEM(atomSpans, firstPart, numSystems, part);
    const int numSegments = atomSpans[system + 1].firstPart - atomSpans[system].firstPart;
    Segment s;
    s.firstCell = spans[system].firstCell + (isOfRows ? spans[numSystems].firstCell : 0);
    s.firstPlace = isOfRows ? spans[numSystems].firstSource + spans[system].firstRow : spans[system].firstSource;
    s.numEarlier = part - atomSpans[system].firstPart;
    s.begin = findSegmentStart(s.numEarlier, numSegments, layouts[system].numCells);
    s.end = findSegmentStart(s.numEarlier + 1, numSegments, layouts[system].numCells);
    s.isLast = s.numEarlier == numSegments - 1;
    return s;
}

KERNEL void sumCellSegments(SEGMENT_PARAMETERS, GLOBAL const int* RESTRICT cellCounts,
                            GLOBAL int* RESTRICT segmentSums) {
    LOCAL int warpSums[NUM_WARP_SUMS];
    for (int item = GROUP_ID; item < numSets * numParts; item += NUM_GROUPS) {
        const Segment s = findSegment(atomSpans, spans, numSystems, numParts, numSets, layouts, item);
        const int sum = sumRange(cellCounts + s.firstCell, s.begin, s.end, warpSums);
        if (LOCAL_ID == 0)
            segmentSums[item] = sum;
    }
}

// Without segmentSums, each block adds up the cells before its segment itself.
KERNEL void findCellStarts(SEGMENT_PARAMETERS, GLOBAL const int* RESTRICT cellCounts, int hasSegmentSums,
                           GLOBAL const int* RESTRICT segmentSums, GLOBAL int* RESTRICT cellStarts) {
    LOCAL int warpSums[NUM_WARP_SUMS];
    for (int item = GROUP_ID; item < numSets * numParts; item += NUM_GROUPS) {
        const Segment s = findSegment(atomSpans, spans, numSystems, numParts, numSets, layouts, item);
        GLOBAL const int* counts = cellCounts + s.firstCell;
        const int earlier = sumRange(hasSegmentSums ? segmentSums + (item - s.numEarlier) : counts, 0,
                                     hasSegmentSums ? s.numEarlier : s.begin, warpSums);
        const int next = scanRange(counts, s.begin, s.end, s.firstPlace + earlier, cellStarts + s.firstCell, warpSums);
        if (s.isLast && LOCAL_ID == 0)
            cellStarts[s.firstCell + s.end] = next;
    }
}

#define SORT_PARAMETERS                                                                                                \
    GLOBAL const Point *RESTRICT points, GLOBAL const int *RESTRICT systemOfPoint,                                     \
        GLOBAL const SystemSpan *RESTRICT spans, int numSystems, int firstSource, int firstBinned, int numPoints,      \
        GLOBAL const Metric *RESTRICT metrics, GLOBAL const int *RESTRICT cellStarts

// Where cellStarts has the cell of one of the Points.
FUNCTION mm_long locateCell(SORT_PARAMETERS, int item) {
    const int system = numSystems > 1 ? systemOfPoint[item] : 0;
    return spans[system].firstCell + (item < firstSource ? spans[numSystems].firstCell : 0) +
           findCell(points[item], metrics[system].cells);
}
#define CELL_OF(item)                                                                                                  \
    locateCell(points, systemOfPoint, spans, numSystems, firstSource, firstBinned, numPoints, metrics, cellStarts, item)

// `order` tells which of the batch's sources, or rows, each place holds.
KERNEL void fillCells(SORT_PARAMETERS, GLOBAL const int* RESTRICT ranks, GLOBAL Point* RESTRICT sorted,
                      GLOBAL int* RESTRICT order) {
    FOR_EACH_ITEM (binned, numPoints - firstBinned) {
        const int item = firstBinned + binned;
        const int place = cellStarts[CELL_OF(item)] + ranks[binned];
        sorted[place] = points[item];
        order[place] = item < firstSource ? item : item - firstSource;
    }
}

// The order within a cell came from atomic operations. Sums need it fixed, so this ranks each point among its cell's.
KERNEL void rankWithinCells(SORT_PARAMETERS, GLOBAL const int* RESTRICT looseOrder, GLOBAL Point* RESTRICT sorted,
                            GLOBAL int* RESTRICT order) {
    FOR_EACH_ITEM (loosePlace, numPoints - firstBinned) {
        const int member = looseOrder[loosePlace];
        const int item = loosePlace < numPoints - firstSource ? firstSource + member : member;
        const mm_long cell = CELL_OF(item);
        const int end = cellStarts[cell + 1];
        int place = cellStarts[cell];
        for (int k = cellStarts[cell]; k < end; k++)
            place += looseOrder[k] < member ? 1 : 0;
        sorted[place] = points[item];
        order[place] = member;
    }
}
