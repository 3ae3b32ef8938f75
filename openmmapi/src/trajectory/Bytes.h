#pragma once

// Bytes of files, and the numbers in them.

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <system_error>
#include <type_traits>
#include <unistd.h>
#include <vector>

namespace DensityPlugin {

/** Reads from an open file without moving in it. Returns how many bytes there were before its end. */
inline int64_t readAt(int file, int64_t offset, int64_t size, uint8_t* bytes) {
    int64_t done = 0;
    while (done < size) {
        const ssize_t count = pread(file, bytes + done, size - done, offset + done);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            throw std::system_error(errno, std::generic_category());
        done += count > 0 ? count : 0;
    }
    return done;
}

/** Room for this many values, which the calling thread keeps from one frame to the next. */
template <class T>
T* getScratch(int64_t count) {
    thread_local std::vector<T> values;
    if (static_cast<int64_t>(values.size()) < count)
        values.resize(count);
    return values.data();
}

/** A number of 4 or 8 bytes, at any address. */
template <class T, bool IS_BIG_ENDIAN = true>
T loadNumber(const uint8_t* bytes) {
    std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t> bits;
    std::memcpy(&bits, bytes, sizeof(T));
    if constexpr (IS_BIG_ENDIAN != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        bits = sizeof(T) == 4 ? __builtin_bswap32(bits) : __builtin_bswap64(bits);
    T number;
    std::memcpy(&number, &bits, sizeof(T));
    return number;
}

} // namespace DensityPlugin
