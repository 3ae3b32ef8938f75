// OpenCL 1.2 has no operations across lanes, so a warp is a single thread. platforms/cuda/kernels/warp.cc has the same
// names for 32 lanes.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define LANES 1
#define warpBallot(condition) ((condition) ? 1u : 0u)
#define warpShuffle(value, lane) (value)
#define warpShuffleXor(value, mask) (value)
#define addAtomically(counter, number) atomic_add(counter, number)
#define setBitsAtomically(word, bits) atomic_or(word, bits)
// PoCL miscompiles constant addresses within a local structure. The offset is zero, but it cannot know that.
#define localAddress(variable) (&(variable) + get_global_offset(0))
#define SYNC_WARP
#define countBits(mask) ((int)popcount(mask))
#define lowestBit(mask) ((int)popcount(~(mask) & ((mask)-1)))
#define multiplyHigh(a, b) mul_hi((uint)(a), (uint)(b))
#define floatToBits(x) as_int(x)
#define bitsToFloat(bits) as_float(bits)
#define lowWord(x) ((uint)as_ulong(x))
#define OUT_OF_LINE
#define MOST_ROUNDS LARGEST_INT
#define BLOCKS_OF(threads, resident)

// Where a branch follows a barrier at once, PoCL may put a barrier of its own into one arm, which then runs in all
// threads or in none. Any instruction between the two prevents that.
#ifdef POCL_DEVICE_ADDRESS_BITS
#undef SYNC_THREADS
#define SYNC_THREADS                                                                                                   \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                                               \
    __asm__ volatile("")
#endif

// A product that the compiler cannot fuse with a sum. NVIDIA's sees through `volatile`, but cannot know that the offset
// is zero.
static inline double roundedProduct(double a, double b) {
    volatile double product = fma(a, b, (double)(uint)get_global_offset(0));
    return product;
}

// The sum of the absolute differences of four bytes.
static inline uint byteDistance(uint a, uint b) {
    const uint4 parts = convert_uint4(abs_diff(as_uchar4(a), as_uchar4(b)));
    return parts.x + parts.y + parts.z + parts.w;
}
