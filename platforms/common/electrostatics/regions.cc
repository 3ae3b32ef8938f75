// What the kernels that write around each atom share.

#include "doubleGeometry.cc"

#include "nodeGrid.inc"

#ifdef __OPENCL_VERSION__
#define raiseTo(address, value) atomic_max(address, value)
#else
#define raiseTo(address, value) atomicMax(address, value)
#endif

#define FOR_EACH_BLOCK_ITEM(item, count) for (int item = GROUP_ID; item < (count); item += NUM_GROUPS)

FUNCTION int countRegion(Region region) {
    return region.size[0] * region.size[1] * region.size[2];
}

// Gives the indices of one of a region's nodes, and returns its place in the arrays.
FUNCTION int findRegionNode(Region region, int item, NodeGrid grid, int* at) {
    at[0] = region.first[0] + item / region.size[2] / region.size[1];
    at[1] = region.first[1] + item / region.size[2] % region.size[1];
    at[2] = region.first[2] + item % region.size[2];
    return findNode(grid, at[0], at[1], at[2]);
}
