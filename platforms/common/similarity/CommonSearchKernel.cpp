#include "openmmdensity/Interrupt.h"
#include "runtime/DeviceKernel.h"
#include "similarity/SearchKernel.h"
#include "support/Memory.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

constexpr int64_t WORD = 16;
/** Rows that need padding are moved this many bytes at a time. */
constexpr int64_t BYTES_PER_PIECE = 1 << 22;
/** The limits on the queries in one launch. */
constexpr int64_t KEYS_PER_LAUNCH = 1 << 21;
constexpr int64_t BYTES_COMPARED_PER_LAUNCH = int64_t{1} << 34;
/** The host picks from up to this many keys sooner than another kernel can thin them out. */
constexpr int64_t FEW_KEYS = 4096;

} // namespace

class CommonSearchKernel : public DeviceKernel<SearchRowsKernel> {
public:
    using DeviceKernel::DeviceKernel;

    void initialize(int rowLength) override;
    void addRows(const uint8_t* newRows, int64_t count) override;
    void copyRows(uint8_t* destination) override;
    void search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) override;

private:
    void uploadPadded(Memory& memory, int64_t firstRow, const uint8_t* data, int64_t count);

    std::shared_ptr<Memory> rows;
    int64_t length = 0, paddedLength = 0, numRows = 0;
    Buffer queryRows{*device}, candidates{*device}, finalists{*device, Buffer::Kind::Mapped};
};

const KernelRegistration<CommonSearchKernel> registration;

void CommonSearchKernel::initialize(int rowLength) {
    length = rowLength;
    paddedLength = divideUp(length, WORD) * WORD;
}

void CommonSearchKernel::uploadPadded(Memory& memory, int64_t firstRow, const uint8_t* data, int64_t count) {
    if (length == paddedLength)
        return device->upload(memory, firstRow * length, data, count * length);
    const int64_t perPiece = std::min(count, divideUp(BYTES_PER_PIECE, paddedLength));
    std::vector<uint8_t> padded(perPiece * paddedLength);
    for (int64_t done = 0; done < count; done += perPiece) {
        const int64_t size = std::min(perPiece, count - done);
        for (int64_t row = 0; row < size; row++)
            std::copy_n(data + (done + row) * length, length, &padded[row * paddedLength]);
        device->upload(memory, (firstRow + done) * paddedLength, padded.data(), size * paddedLength);
    }
}

void CommonSearchKernel::addRows(const uint8_t* newRows, int64_t count) {
    const DeviceScope scope(*device);
    const int64_t needed = (numRows + count) * paddedLength;
    if (!rows || static_cast<size_t>(needed) > rows->getBytes()) {
        const int64_t bytes = std::max(needed, (numRows + numRows / 2) * paddedLength);
        requireDeviceMemory(*device, static_cast<double>(bytes), "the index", Remedy::index);
        const std::shared_ptr<Memory> larger = device->allocate(bytes);
        if (rows)
            device->copy(*rows, *larger, numRows * paddedLength);
        rows = larger;
    }
    uploadPadded(*rows, numRows, newRows, count);
    numRows += count;
}

void CommonSearchKernel::copyRows(uint8_t* destination) {
    const DeviceScope scope(*device);
    const int64_t perPiece = std::min(numRows, divideUp(BYTES_PER_PIECE, paddedLength));
    std::vector<uint8_t> padded(perPiece * paddedLength);
    for (int64_t done = 0; done < numRows; done += perPiece) {
        const int64_t size = std::min(perPiece, numRows - done);
        device->download(*rows, done * paddedLength, padded.data(), size * paddedLength);
        for (int64_t row = 0; row < size; row++)
            std::copy_n(&padded[row * paddedLength], length, destination + (done + row) * length);
    }
}

void CommonSearchKernel::search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) {
    const DeviceScope scope(*device);
    const int numKept = std::min(k, BLOCK);
    const int64_t numChunks = divideUp(numRows, BLOCK);
    const int64_t numCandidates = numChunks * numKept;
    const int64_t most =
        std::min({KEYS_PER_LAUNCH / numCandidates, BYTES_COMPARED_PER_LAUNCH / (numRows * paddedLength),
                  BYTES_PER_PIECE / paddedLength});
    const int64_t perLaunch = std::clamp<int64_t>(most, 1, numQueries);
    const bool thinsAgain = numCandidates * perLaunch > FEW_KEYS && numChunks > 1 && numKept <= BLOCK / 4;
    const int64_t numFinalists = thinsAgain ? divideUp(numCandidates, BLOCK) * numKept : numCandidates;
    queryRows.fit<char>(perLaunch * paddedLength);
    finalists.fit<uint64_t>(perLaunch * numFinalists);
    candidates.fit<uint64_t>(thinsAgain ? perLaunch * numCandidates : 0);

    for (int64_t done = 0; done < numQueries; done += perLaunch) {
        InterruptScope::check();
        const auto size = static_cast<int>(std::min(perLaunch, numQueries - done));
        uploadPadded(queryRows.get(), 0, queries + done * length, size);
        device->launch({"search.cc", "searchRows", ""}, numChunks * size * BLOCK, BLOCK, *rows,
                       static_cast<int>(numRows), static_cast<int>(paddedLength / WORD), queryRows, size, numKept,
                       thinsAgain ? candidates : finalists);
        if (thinsAgain)
            device->launch({"search.cc", "thinKeys", ""}, divideUp(numCandidates, BLOCK) * size * BLOCK, BLOCK,
                           candidates, static_cast<int>(numCandidates), size, numKept, finalists);
        device->finish();
        const uint64_t* found = finalists.read<uint64_t>(size * numFinalists);
        for (int64_t query = 0; query < size; query++)
            std::partial_sort_copy(found + query * numFinalists, found + (query + 1) * numFinalists,
                                   keys + (done + query) * k, keys + (done + query + 1) * k);
    }
}

} // namespace DensityPlugin
