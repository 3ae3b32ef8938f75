// The steps around the FFT. A thread owns a node or a frequency.

#include "raster.cc"

// The index in the doubled mesh of a node's copy in one of the eight corners. Corner 0 is the node's own place.
FUNCTION int findInDoubled(int node, int corner, Raster mesh) {
    const int nx = mesh.shape[0], ny = mesh.shape[1], nz = mesh.shape[2];
    const int x = node % nx, y = node / nx % ny, z = node / nx / ny;
    return ((z + (corner >> 2) * nz) * 2 * ny + y + (corner >> 1 & 1) * ny) * 2 * nx + x + (corner & 1) * nx;
}

// Copies the nodes into a corner of the doubled mesh, and clears the rest. With `isTest` each node has the weight 1.
KERNEL void doubleMesh(GLOBAL const mm_long* RESTRICT nodes, int isTest, Raster mesh, GLOBAL float* RESTRICT doubled) {
    FOR_EACH_ITEM (node, mesh.shape[0] * mesh.shape[1] * mesh.shape[2]) {
        const float weight = isTest ? 1 : (float)nodes[node] * (1 / NODE_SCALE);
        UNROLL
        for (int corner = 0; corner < 8; corner++)
            doubled[findInDoubled(node, corner, mesh)] = corner == 0 ? weight : 0;
    }
}

// `factors` are Influence::factors.
KERNEL void applyInfluence(GLOBAL const float* RESTRICT factors, Raster mesh, GLOBAL float2* RESTRICT spectrum) {
    const int width = mesh.shape[0] + 1, ny = mesh.shape[1], nz = mesh.shape[2];
    FOR_EACH_ITEM (item, width * 2 * ny * 2 * nz) {
        const int x = item % width, y = item / width % (2 * ny), z = item / width / (2 * ny);
        const float factor = factors[(min(z, 2 * nz - z) * (ny + 1) + min(y, 2 * ny - y)) * width + x];
        spectrum[item] = make_float2(spectrum[item].x * factor, spectrum[item].y * factor);
    }
}

// After that test has been through the FFT and back, adds up how far its nodes are from what they should be.
KERNEL void sumTestErrors(GLOBAL const float* RESTRICT doubled, Raster mesh, GLOBAL mm_ulong* RESTRICT total) {
    const int numNodes = mesh.shape[0] * mesh.shape[1] * mesh.shape[2];
    mm_long sum = 0;
    FOR_EACH_ITEM (node, numNodes)
        sum += (mm_long)((doubled[findInDoubled(node, 0, mesh)] / (8.0 * numNodes) - 1) * NODE_SCALE);
    ATOMIC_ADD(total, (mm_ulong)sum);
}
