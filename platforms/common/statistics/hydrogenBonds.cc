// Hydrogen bonds. A subwarp owns a heavy atom, and tests in double the few acceptors that float cannot rule out.
//
// The search runs twice: it counts the bonds of each donor in each frame, and after a scan it writes their acceptors.
// A thread for each donor then puts those in order.

#include "pairWalk.cc"

typedef struct {
    int heavyAtom, hydrogen;
} Donor;

typedef struct {
    int heavyAtom, hydrogen, acceptor;
} Bond;

// As HydrogenBondSettings::isStraight().
FUNCTION bool isStraight(Position toHydrogen, Position toAcceptor, double cosine) {
    const Position onward = minus(toAcceptor, toHydrogen);
    return -inner(toHydrogen, onward) < roundedProduct(roundedProduct(cosine, norm(toHydrogen)), norm(onward));
}

// While writing, the counts fall back to zero, and so give each bond of a donor its own place.
KERNEL void BLOCKS_OF(TILE_BLOCK, 6)
    searchBonds(CELL_PARAMETERS, double threshold, double cosine, GLOBAL const Donor* RESTRICT donors,
                GLOBAL const int* RESTRICT firstDonors, int numDonors, GLOBAL mm_ulong* RESTRICT counts, int isWriting,
                GLOBAL const mm_long* RESTRICT starts, GLOBAL Bond* RESTRICT bonds, mm_long firstBond) {
    FOR_EACH_SUBWARP_ITEM (item, numRows) {
        ENTER_SYSTEM(item);
        const Row row = ROW_AT(item);
        FOR_EACH_PAIR (pair, row) {
            const int heavyAtom = row.point.id, acceptor = pair.source.id;
            const Position origin = positions[heavyAtom];
            const Position toAcceptor = nearestImage(minus(positions[acceptor], origin), geometry);
            if (!(inner(toAcceptor, toAcceptor) < threshold))
                continue;
            for (int donor = firstDonors[heavyAtom]; donor < firstDonors[heavyAtom + 1]; donor++) {
                const int hydrogen = donors[donor].hydrogen;
                const Position toHydrogen = nearestImage(minus(positions[hydrogen], origin), geometry);
                if (hydrogen == acceptor || !isStraight(toHydrogen, toAcceptor, cosine))
                    continue;
                const int slot = system * numDonors + donor;
                const mm_long count = ATOMIC_ADD(&counts[slot], (mm_ulong)(isWriting ? -1 : 1));
                if (isWriting)
                    bonds[firstBond + starts[slot] + count - 1].acceptor = acceptor;
            }
        }
    }
}

// Shell's sort. A donor seldom has more than one bond, but a wide criterion may give it thousands.
FUNCTION void sortAcceptors(GLOBAL Bond* bonds, int count) {
    for (int gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (int next = gap; next < count; next++) {
            const int acceptor = bonds[next].acceptor;
            int place = next;
            for (; place >= gap && bonds[place - gap].acceptor > acceptor; place -= gap)
                bonds[place].acceptor = bonds[place - gap].acceptor;
            bonds[place].acceptor = acceptor;
        }
    }
}

// There is a row for each donor in each frame of the batch.
KERNEL void finishBonds(GLOBAL const Donor* RESTRICT donors, int numDonors, int numRows,
                        GLOBAL const mm_long* RESTRICT starts, GLOBAL Bond* RESTRICT bonds, mm_long firstBond,
                        GLOBAL mm_long* RESTRICT frameOffsets, mm_long firstFrame) {
    FOR_EACH_ITEM (row, numRows) {
        const Donor donor = donors[row % numDonors];
        const int count = (int)(starts[row + 1] - starts[row]);
        GLOBAL Bond* own = bonds + firstBond + starts[row];
        sortAcceptors(own, count);
        for (int k = 0; k < count; k++) {
            own[k].heavyAtom = donor.heavyAtom;
            own[k].hydrogen = donor.hydrogen;
        }
        if (row % numDonors == 0)
            frameOffsets[firstFrame + row / numDonors] = firstBond + starts[row];
    }
}
