// The levels of the multigrid cycle that preconditions conjugate gradients. Every platform compiles this one text.
//
// An interior node's equation is  sum over its edges of e (x - x') + screening x = b.  Each coarser level joins
// 2 x 2 x 2 interior nodes, down to a single one. It adds up their screenings, their residuals and the edges that cross
// a face, and hands its solution back to all eight. Smoothing is by Jacobi's method, with Chebyshev's weights.

#define SMOOTHING_STEPS 3

// Together the steps damp every error whose eigenvalue, relative to the diagonal, lies between 1/4 and 2.
FORMULA float findSmoothingWeight(int step) {
    return step == 0 ? 0.531f : step == 1 ? 0.889f : 2.72f;
}

FORMULA bool isCoarsest(NodeGrid grid) {
    return grid.shape[0] == 3 && grid.shape[1] == 3 && grid.shape[2] == 3;
}

FORMULA NodeGrid coarsenGrid(NodeGrid grid) {
    for (int axis = 0; axis < 3; axis++)
        grid.shape[axis] = (grid.shape[axis] - 1) / 2 + 2;
    grid.pitch = (grid.shape[2] + ROW_MULTIPLE - 1) / ROW_MULTIPLE * ROW_MULTIPLE;
    return grid;
}

// The coarse index of an interior node. Coarse node I has the children 2 I - 1 and, if that is interior, 2 I.
FORMULA int findParent(int index) {
    return (index + 1) / 2;
}

// Twice the place, among the `count` nodes of the finest level, of the centre of a node of some level.
FORMULA int findTwiceCentre(int index, int level, int count) {
    const int first = (index - 1) * (1 << level) + 1, last = index * (1 << level);
    if (index == 0 || first > count - 2)
        return index == 0 ? 0 : 2 * (count - 1);
    return first + (last < count - 2 ? last : count - 2);
}

// The edge along an axis from node `at` of a coarse level, or 0 if no equation has it. `fine` is the level before,
// `edges` are its edges along the axis, and the finest level has `count` nodes along it.
FORMULA float coarsenEdge(const int* at, int axis, int level, int count, NodeGrid fine, GLOBAL const float* edges) {
    int first[3], last[3];
    for (int k = 0; k < 3; k++) {
        const int end = fine.shape[k] - 2;
        if (2 * at[k] - 1 > end || (at[k] == 0 && k != axis))
            return 0.0f;
        last[k] = 2 * at[k] < end ? 2 * at[k] : end;
        first[k] = k == axis ? last[k] : 2 * at[k] - 1;
    }
    float sum = 0.0f;
    for (int i = first[0]; i <= last[0]; i++)
        for (int j = first[1]; j <= last[1]; j++)
            for (int k = first[2]; k <= last[2]; k++)
                sum += edges[findNode(fine, i, j, k)];
    const int fineLength =
        findTwiceCentre(last[axis] + 1, level - 1, count) - findTwiceCentre(last[axis], level - 1, count);
    const int coarseLength = findTwiceCentre(at[axis] + 1, level, count) - findTwiceCentre(at[axis], level, count);
    return sum * (float)fineLength / (float)coarseLength;
}

// The sum of the fine level's values over the children of an interior coarse node.
FORMULA float sumChildren(const int* at, NodeGrid fine, GLOBAL const float* values) {
    float sum = 0.0f;
    for (int i = 2 * at[0] - 1; i <= 2 * at[0]; i++)
        for (int j = 2 * at[1] - 1; j <= 2 * at[1]; j++)
            for (int k = 2 * at[2] - 1; k <= 2 * at[2]; k++)
                sum += isInterior(fine, i, j, k) ? values[findNode(fine, i, j, k)] : 0.0f;
    return sum;
}

// The weight of an interior node's own value in its equation. `edges` holds those along x, then y, then z.
FORMULA float findDiagonal(int node, NodeGrid grid, GLOBAL const float* edges, float screening) {
    for (int axis = 0; axis < 3; axis++, edges += countNodes(grid))
        screening += edges[node] + edges[node - findStride(grid, axis)];
    return screening;
}
