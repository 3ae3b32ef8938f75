// The sum of maps over frames, in double. A thread owns a point, so the order of the additions is that of the frames.

#include "base.cc"

#define FOR_EACH_POINT(point) for (mm_long point = GLOBAL_ID; point < numPoints; point += GLOBAL_SIZE)

KERNEL void addMap(GLOBAL const double* RESTRICT map, mm_long numPoints, int isFirst, GLOBAL double* RESTRICT sum) {
    FOR_EACH_POINT(point)
    sum[point] = isFirst ? map[point] : sum[point] + map[point];
}

KERNEL void writeMean(GLOBAL const double* RESTRICT sum, mm_long numPoints, double count,
                      GLOBAL OUTPUT_TYPE* RESTRICT mean) {
    FOR_EACH_POINT(point)
    mean[point] = (OUTPUT_TYPE)(sum[point] / count);
}
