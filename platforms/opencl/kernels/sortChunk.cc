// Sorts a short run of integers in global memory, by insertion.

#define SORT_CHUNK 32
#define SORT_SCRATCH 1

FUNCTION void sortChunk(GLOBAL int* keys, int count, LOCAL_ARG int* scratch) {
    for (int k = 1; k < count; k++) {
        const int key = keys[k];
        int place = k;
        for (; place > 0 && keys[place - 1] > key; place--)
            keys[place] = keys[place - 1];
        keys[place] = key;
    }
}
