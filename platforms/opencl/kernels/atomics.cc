// The atomic operations that OpenMM has no common name for. platforms/cuda/kernels/atomics.cc has the same.

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define incrementLocal(counter) atomic_inc(counter)
#define setBits(word, bits) atomic_or(word, bits)
// On 64 bits. It returns what was there.
#define compareAndSwap(word, expected, value) atom_cmpxchg(word, (mm_ulong)(expected), value)
