// The atomic operations that OpenMM has no common name for. platforms/opencl/kernels/atomics.cc has the same.

#define incrementLocal(counter) atomicAdd(counter, 1u)
#define setBits(word, bits) atomicOr(word, bits)
// On 64 bits. It returns what was there.
#define compareAndSwap(word, expected, value) atomicCAS(word, (mm_ulong)(expected), value)
