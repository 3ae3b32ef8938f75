// Sorts a short run of integers in global memory, by insertion. Rows are collected in their place in the list.

#define SORT_CHUNK 32
#define USED_ROW_BUFFER 1
#define findRowSpace(row, length, rowBuffer, subwarpSize) (row)

FUNCTION void sortChunk(GLOBAL const int* from, GLOBAL int* to, int count, LOCAL_ARG int* rowBuffer) {
    for (int k = 0; k < count; k++) {
        const int key = from[k];
        int place = k;
        for (; place > 0 && to[place - 1] > key; place--)
            to[place] = to[place - 1];
        to[place] = key;
    }
}
