// The operations across the 32 lanes of a warp. platforms/opencl/kernels/warp.cc has the same names for one thread.

#define LANES 32
#define WHOLE_WARP 0xffffffff
#define warpBallot(condition) __ballot_sync(WHOLE_WARP, condition)
#define warpShuffle(value, lane) __shfl_sync(WHOLE_WARP, value, lane)
#define warpShuffleXor(value, mask) __shfl_xor_sync(WHOLE_WARP, value, mask)
// These two are atomic, on local memory.
#define addAtomically(counter, number) atomicAdd(counter, number)
#define setBitsAtomically(word, bits) atomicOr(word, bits)
#define localAddress(variable) (&(variable))
#define SYNC_WARP __syncwarp()
#define countBits(mask) __popc(mask)
#define lowestBit(mask) (__ffs(mask) - 1)
#define multiplyHigh(a, b) __umulhi(a, b)
#define floatToBits(x) __float_as_int(x)
#define bitsToFloat(bits) __int_as_float(bits)
#define lowWord(x) ((unsigned int)__double2loint(x))
#define OUT_OF_LINE __device__ __noinline__
// A kernel with Threads::All needs no loop, which keeps the compiler from filling its registers with invariants.
#define MOST_ROUNDS 1
#define BLOCKS_OF(threads, resident) __launch_bounds__(threads, resident)

// A product that the compiler cannot fuse with a sum.
#define roundedProduct(a, b) __dmul_rn(a, b)

// The sum of the absolute differences of four bytes.
#define byteDistance(a, b) __vsadu4(a, b)
