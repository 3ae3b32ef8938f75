// Sorts distinct integers with a block of SORT_BLOCK threads, in local memory if they are no more than MOST_LOCAL_KEYS.

#include "base.cc"

typedef int Total;
#define SCAN_BLOCK SORT_BLOCK
#include "prefixSums.cc"

#define DIGIT_BITS 5
#define MOST_FIRST_WORDS 256

typedef struct {
    int keys[MOST_LOCAL_KEYS];
    unsigned int digits[MOST_LOCAL_KEYS];
    unsigned short ranks[MOST_LOCAL_KEYS], numBefore[MOST_LOCAL_KEYS];
    int warpSums[NUM_WARP_SUMS];
} SortSpace;

// Writes the first `count` of space->keys, which are less than `range`, to `sorted`.
//
// The keys are ranked one digit at a time, from the highest. Keys that agree so far have the same rank, and share a
// word in which each sets the bit of its next digit. A key's new rank is the number of bits before its own. Unlike a
// sorting network this takes linear time, and only two rounds for up to 262,144 sources.
FUNCTION void sortLocalKeys(LOCAL_ARG SortSpace* space, int count, int range, GLOBAL int* RESTRICT sorted) {
    int shift = 0;
    while ((range - 1) >> (shift + DIGIT_BITS) >= MOST_FIRST_WORDS)
        shift += DIGIT_BITS;
    for (int k = LOCAL_ID; k < count; k += SORT_BLOCK)
        space->ranks[k] = (unsigned short)(space->keys[k] >> (shift + DIGIT_BITS));
    for (int numWords = ((range - 1) >> (shift + DIGIT_BITS)) + 1; shift >= 0; shift -= DIGIT_BITS) {
        const int perThread = (numWords + SORT_BLOCK - 1) / SORT_BLOCK | 1; // odd, to spread over the banks
        const int firstWord = LOCAL_ID * perThread;
        const int endWord = min(firstWord + perThread, numWords);
        for (int word = firstWord; word < endWord; word++)
            space->digits[word] = 0;
        SYNC_THREADS;
        for (int k = LOCAL_ID; k < count; k += SORT_BLOCK)
            setBitsAtomically(&space->digits[space->ranks[k]], 1u << (space->keys[k] >> shift & 31));
        SYNC_THREADS;
        int numBits = 0;
        for (int word = firstWord; word < endWord; word++)
            numBits += countBits(space->digits[word]);
        const BlockSums sums = scanBlock(numBits, space->warpSums);
        int before = sums.before;
        numWords = sums.all;
        for (int word = firstWord; word < endWord; word++) {
            space->numBefore[word] = (unsigned short)before;
            before += countBits(space->digits[word]);
        }
        SYNC_THREADS;
        for (int k = LOCAL_ID; k < count; k += SORT_BLOCK) {
            const int word = space->ranks[k];
            const unsigned int lower = (1u << (space->keys[k] >> shift & 31)) - 1;
            space->ranks[k] = (unsigned short)(space->numBefore[word] + countBits(space->digits[word] & lower));
        }
        SYNC_THREADS;
    }
    for (int k = LOCAL_ID; k < count; k += SORT_BLOCK)
        sorted[space->ranks[k]] = space->keys[k];
}

// Any number of keys in place, by a bitonic network whose comparisons all put the smaller key first, so that the
// missing keys up to a power of two never move.
FUNCTION void sortGlobalKeys(GLOBAL int* keys, int count) {
    for (int run = 1; run < count; run *= 2) {
        for (int stride = run; stride > 0; stride /= 2) {
            for (int pair = LOCAL_ID; pair + (pair & -stride) < count; pair += SORT_BLOCK) {
                const int k = pair + (pair & -stride);
                const int partner = k ^ (stride == run ? 2 * run - 1 : stride);
                if (partner < count && keys[partner] < keys[k]) {
                    const int smaller = keys[partner];
                    keys[partner] = keys[k];
                    keys[k] = smaller;
                }
            }
            SYNC_THREADS;
        }
    }
}
