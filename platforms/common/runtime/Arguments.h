#pragma once

#include "openmm/common/ArrayInterface.h"
#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace DensityPlugin {

/** A block of memory that kernels can use. */
class Memory {
public:
    explicit Memory(size_t bytes) : bytes(bytes) {}
    virtual ~Memory() = default;
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;
    size_t getBytes() const { return bytes; }

private:
    size_t bytes;
};

class Buffer;

/**
 * The arguments of a kernel: values, Memory, Buffers, OpenMM's arrays, or further lists of these. It allocates nothing,
 * because the time of a small query is largely that of queueing its kernels.
 */
class Arguments {
public:
    /** Each starts at a word of its own. That of an array is left for the platform to fill in. */
    struct Entry {
        Memory* memory;
        OpenMM::ArrayInterface* array;
        int firstWord, size;
    };

    template <class... Items>
    explicit Arguments(Items&&... items) {
        (add(items), ...);
    }
    Arguments(const Arguments& list) { add(list); }
    Arguments& operator=(const Arguments&) = delete;
    ~Arguments() = default;

    const Entry* begin() const { return entries.data(); }
    const Entry* end() const { return begin() + numEntries; }
    int size() const { return numEntries; }
    const uint64_t* getWords() const { return words.data(); }
    int getNumWords() const { return numWords; }

private:
    static constexpr int MOST_ENTRIES = 64, MOST_WORDS = 128;
    static constexpr int WORD = sizeof(uint64_t);

    /** Returns the entry's words, of which the last is zero. */
    uint64_t* append(Memory* memory, OpenMM::ArrayInterface* array, int size) {
        const int first = numWords;
        entries.at(numEntries++) = {memory, array, first, size};
        numWords += (size + WORD - 1) / WORD;
        words.at(numWords - 1) = 0;
        return &words[first];
    }
    void add(Buffer& buffer);
    void add(Memory& memory) { append(&memory, nullptr, WORD); }
    void add(OpenMM::ArrayInterface& array) { append(nullptr, &array, WORD); }
    void add(const Arguments& list);
    void add(bool flag) { add(static_cast<int>(flag)); }
    template <class T, class = std::enable_if_t<std::is_trivially_copyable_v<T>>>
    void add(const T& value) {
        static_assert(!std::is_pointer_v<T>);
        std::memcpy(append(nullptr, nullptr, sizeof(T)), &value, sizeof(T));
    }

    int numEntries = 0, numWords = 0;
    std::array<Entry, MOST_ENTRIES> entries;
    std::array<uint64_t, MOST_WORDS> words;
};

} // namespace DensityPlugin
