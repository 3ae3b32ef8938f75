// Contacts between groups. A subwarp owns a row. All rows share a hash table that has an entry for each pair of groups
// that touch, with a bit for each frame of a block in which they do.

#include "atomics.cc"
#include "pairWalk.cc"

// A table in which an entry finds no slot in this many tries counts as full.
#define MOST_PROBES 128
// 2^64 divided by the golden ratio.
#define HASH_FACTOR 0x9e3779b97f4a7c15UL

// The host's Contact. A slot is empty if its code is 0.
typedef struct {
    mm_ulong code;
    unsigned int frames[2];
} Contact;

// The slot after the table's last holds no entry, but these two words.
#define IS_FULL(table, slotBits) table[(mm_long)1 << (slotBits)].frames[0]
#define NUM_LISTED(table, slotBits) table[(mm_long)1 << (slotBits)].frames[1]

// Most pairs find their contact noted already, so each word is read before it is changed. A stale read only costs that
// change.
FUNCTION void noteContact(GLOBAL Contact* table, int slotBits, int a, int b, int frame) {
    const mm_ulong code = (mm_ulong)min(a, b) << 32 | (mm_ulong)max(a, b);
    const mm_ulong hash = code * HASH_FACTOR;
    mm_ulong slot = (hash ^ hash >> 32) * HASH_FACTOR >> (64 - slotBits);
    for (int probe = 0; probe < MOST_PROBES; probe++) {
        mm_ulong found = table[slot].code;
        if (found == 0)
            found = compareAndSwap(&table[slot].code, 0, code);
        if (found == 0 || found == code) {
            const unsigned int bit = 1u << (frame & 31);
            if ((table[slot].frames[frame >> 5] & bit) == 0)
                setBits(&table[slot].frames[frame >> 5], bit);
            return;
        }
        slot = (slot + 1) & (((mm_ulong)1 << slotBits) - 1);
    }
    IS_FULL(table, slotBits) = 1;
}

// `firstFrame` is the place of the batch in its block.
KERNEL void BLOCKS_OF(TILE_BLOCK, 8)
    findContacts(CELL_PARAMETERS, double threshold, int firstFrame, GLOBAL Contact* table, int slotBits) {
    FOR_EACH_SUBWARP_ITEM (item, numRows) {
        ENTER_SYSTEM(item);
        Row row = ROW_AT(item);
        row.isBusy = row.isBusy && IS_FULL(table, slotBits) == 0;
        row.halfFrom = HALF_FROM(item);
        row.tooClose = 0;
        int lastGroup = row.key;
        FOR_EACH_PAIR (pair, row) {
            const int other = groups[pair.source.id];
            if (other != lastGroup && (pair.isSure || SEPARATE_EXACTLY(pair, row).isInside)) {
                noteContact(table, slotBits, row.key, other, firstFrame + system);
                lastGroup = other;
            }
        }
    }
}

// Copies the entries into a list, in any order.
KERNEL void listContacts(GLOBAL Contact* table, int slotBits, GLOBAL Contact* RESTRICT list) {
    for (mm_long slot = GLOBAL_ID; slot < (mm_long)1 << slotBits; slot += GLOBAL_SIZE)
        if (table[slot].code != 0)
            list[ATOMIC_ADD(&NUM_LISTED(table, slotBits), 1u)] = table[slot];
}
