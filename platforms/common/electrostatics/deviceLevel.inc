// A level of the multigrid cycle on a GPU. It is compiled as C++, CUDA and OpenCL C.

typedef struct { // NOLINT(modernize-use-using)
    NodeGrid grid;
    int offset; // where its nodes start in each array, which holds all levels; its edges start at three times that
    int number; // 0 for the finest
} Level;

FORMULA Level findCoarser(Level level) {
    const Level coarser = {coarsenGrid(level.grid), level.offset + countNodes(level.grid), level.number + 1};
    return coarser;
}
