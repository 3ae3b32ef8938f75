#include "Arguments.h"
#include "Buffer.h"
#include "support/Errors.h"

namespace DensityPlugin {

void Arguments::add(Buffer& buffer) {
    add(buffer.get());
}

void Arguments::add(const Arguments& list) {
    if (numEntries + list.numEntries > MOST_ENTRIES || numWords + list.numWords > MOST_WORDS)
        fail("a kernel has more arguments than Arguments has room for");
    for (const Entry& entry : list)
        entries[numEntries++] = {entry.memory, entry.array, numWords + entry.firstWord, entry.size};
    std::memcpy(words.data() + numWords, list.words.data(), sizeof(uint64_t) * list.numWords);
    numWords += list.numWords;
}

} // namespace DensityPlugin
