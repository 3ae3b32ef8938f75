// What a Census adds up over its bins. It is compiled as C++, CUDA and OpenCL C.
// NOLINTBEGIN(modernize-use-using)

// Sums over some points of their bins' three indices, and of the squares of those.
typedef struct {
    double x, y, z, squares;
} Moments;

// All numbers are whole. They start as zeros.
typedef struct {
    double fullestBlock;  // the most sources in a block
    double numBlockPairs; // the sum over bins of the particles in the bin, times the sources in its block
    Moments particles, sources;
} Tallies;

TALLY_FUNCTION Moments addMoments(Moments a, Moments b) {
    const Moments sum = {a.x + b.x, a.y + b.y, a.z + b.z, a.squares + b.squares};
    return sum;
}

TALLY_FUNCTION Tallies addTallies(Tallies a, Tallies b) {
    const Tallies sum = {a.fullestBlock > b.fullestBlock ? a.fullestBlock : b.fullestBlock,
                         a.numBlockPairs + b.numBlockPairs, addMoments(a.particles, b.particles),
                         addMoments(a.sources, b.sources)};
    return sum;
}

TALLY_FUNCTION Tallies tallyBin(double x, double y, double z, double particles, double sources, double inBlock) {
    const double square = x * x + y * y + z * z;
    const Tallies bin = {inBlock,
                         particles * inBlock,
                         {particles * x, particles * y, particles * z, particles * square},
                         {sources * x, sources * y, sources * z, sources * square}};
    return bin;
}

// NOLINTEND(modernize-use-using)
