// The XTC decoder on frames that are written here bit by bit, sound and damaged. Python compares it with MDAnalysis.

#include "trajectory/XtcFile.h"
#include "trajectory/XtcFrame.h"
#include <cstdio>
#include <gtest/gtest.h>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <unistd.h>
#include <utility>

namespace DensityPlugin::Testing {

namespace {

__extension__ using Wide = unsigned __int128;
using Bytes = std::vector<uint8_t>;
using Triple = std::array<int64_t, 3>;

constexpr float PRECISION = 1024;

struct BitWriter {
    void add(Wide number, int count) {
        for (int bit = count - 1; bit >= 0; bit--, size++) {
            bytes.resize(size / 8 + 1);
            bytes.back() |= static_cast<uint8_t>((number >> bit & 1) << (7 - size % 8));
        }
    }
    void addPacked(const Triple& digits, const Triple& radices, int count) {
        const Wide number = (Wide(digits[0]) * radices[1] + digits[1]) * radices[2] + digits[2];
        for (int done = 0; done < count; done += 8)
            add(number >> done, std::min(8, count - done));
    }

    Bytes bytes;
    size_t size = 0;
};

int countBits(Wide number) {
    return number == 0 ? 0 : 1 + countBits(number / 2);
}

/** A random frame, and the multiples of 1 / PRECISION that it holds. */
struct RandomFrame {
    explicit RandomFrame(std::mt19937_64& random) {
        const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
        const int edgeBits = 3 + static_cast<int>(below(16)), numAtoms = 10 + static_cast<int>(below(200));
        const int64_t edge = int64_t{1} << edgeBits, margin = 4 * edge;
        const int rangeBits = 1 + static_cast<int>(below(30));
        Triple ranges, lowest;
        for (int axis = 0; axis < 3; axis++) {
            ranges[axis] = 2 * margin + 1 + below(int64_t{1} << rangeBits);
            lowest[axis] = -below(ranges[axis]);
        }
        BitWriter stream;
        const auto keep = [&](const Triple& place) {
            for (int axis = 0; axis < 3; axis++)
                multiples.push_back(static_cast<int32_t>(lowest[axis] + place[axis]));
        };
        for (int64_t atom = 0, numSteps = 0; atom < numAtoms; atom += 1 + numSteps) {
            Triple own;
            for (int axis = 0; axis < 3; axis++)
                own[axis] = margin + below(ranges[axis] - 2 * margin);
            if (*std::max_element(ranges.begin(), ranges.end()) < 1 << 24)
                stream.addPacked(own, ranges, countBits(Wide(ranges[0]) * ranges[1] * ranges[2]));
            else
                for (int axis = 0; axis < 3; axis++)
                    stream.add(own[axis], countBits(ranges[axis]));
            const int64_t before = std::exchange(numSteps, std::min(below(2) * below(9), numAtoms - atom - 1));
            stream.add(numSteps == before ? 0 : 32 + 3 * numSteps + 1, numSteps == before ? 1 : 6);
            Triple place = own;
            for (int step = 0; step < numSteps; step++) {
                const Triple digits = {below(edge), below(edge), below(edge)};
                stream.addPacked(digits, {edge, edge, edge}, 3 * edgeBits);
                for (int axis = 0; axis < 3; axis++)
                    place[axis] += digits[axis] - edge / 2;
                keep(place);
                if (step == 0)
                    keep(own);
            }
            if (numSteps == 0)
                keep(own);
        }
        const bool isLong = below(2) == 0;
        const int64_t precisionBits = 0x44800000;
        BitWriter header;
        for (const int64_t word : std::initializer_list<int64_t>{isLong ? 2023 : 1995, numAtoms, 0, 0, 0, 0, 0, 0, 0, 0,
                                                                 0, 0, 0, numAtoms, precisionBits})
            header.add(word, 32);
        for (int k = 0; k < 6; k++)
            header.add(lowest[k % 3] + k / 3 * (ranges[k % 3] - 1), 32);
        header.add(Wide{3} * edgeBits, 32);
        header.add(stream.bytes.size(), isLong ? 64 : 32);
        bytes = header.bytes;
        bytes.insert(bytes.end(), stream.bytes.begin(), stream.bytes.end());
        bytes.resize((bytes.size() + 3) / 4 * 4);
    }

    Bytes bytes;
    std::vector<int32_t> multiples;
};

/** The first atoms, or nothing. The buffers have no more room than the decoder is promised, for the sanitizers. */
std::optional<std::vector<int32_t>> decode(const Bytes& frame, int64_t count) {
    const XtcHeader header(frame.data(), static_cast<int64_t>(frame.size()));
    if (header.state != XtcHeader::State::Sound || header.numAtoms < std::max<int64_t>(count, 10))
        return std::nullopt;
    const int64_t available = std::min<int64_t>(frame.size(), XtcHeader::boundBytes(count)) - header.size;
    Bytes stream(available + XTC_SPARE_BYTES, 0xff);
    std::copy_n(frame.begin() + header.size, available, stream.begin());
    std::vector<int32_t> out(3 * (count + XTC_SPARE_ATOMS));
    if (!decodeXtc(header, stream.data(), available, count, out.data()))
        return std::nullopt;
    out.resize(3 * count);
    for (size_t k = 0; k < out.size(); k++) {
        const int64_t place = int64_t{out[k]} - header.lowest[k % 3];
        EXPECT_TRUE(place >= 0 && place < header.ranges[k % 3]);
    }
    return out;
}

void mutate(Bytes& bytes, std::mt19937_64& random) {
    const size_t at = random() % (random() % 2 == 0 ? bytes.size() : std::min<size_t>(bytes.size(), 100));
    const auto start = bytes.begin() + static_cast<int64_t>(at);
    const auto stop = start + static_cast<int64_t>(std::min(bytes.size() - at, 1 + random() % 40));
    switch (random() % 5) {
    case 0:
        bytes[at] ^= 1 << random() % 8;
        break;
    case 1:
        bytes[at] = random();
        break;
    case 2:
        std::fill(start, stop, random() % 2 * 0xff);
        break;
    case 3:
        bytes.erase(start + 1, stop);
        break;
    default:
        bytes.resize(at + 1);
    }
}

} // namespace

TEST(Host, XtcFramesAreDecodedUpToAnyAtom) {
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 300; trial++) {
        const RandomFrame frame(random);
        const auto numAtoms = static_cast<int64_t>(frame.multiples.size() / 3);
        for (const int64_t count : {numAtoms, static_cast<int64_t>(random() % numAtoms)})
            ASSERT_EQ(decode(frame.bytes, count),
                      std::vector(frame.multiples.begin(), frame.multiples.begin() + 3 * count))
                << "trial " << trial;
    }
}

TEST(Host, MutatedXtcFramesAreRefusedOrStayWithinTheirBounds) {
    std::mt19937_64 random(2);
    int numRefused = 0;
    constexpr int FRAMES = 200, MUTANTS = 100;
    for (int trial = 0; trial < FRAMES; trial++) {
        const RandomFrame frame(random);
        const auto numAtoms = static_cast<int64_t>(frame.multiples.size() / 3);
        for (int mutant = 0; mutant < MUTANTS; mutant++) {
            Bytes bytes = frame.bytes;
            for (int count = 0; count <= mutant % 3; count++)
                mutate(bytes, random);
            numRefused += !decode(bytes, numAtoms);
            decode(bytes, static_cast<int64_t>(random() % numAtoms));
        }
    }
    EXPECT_GT(numRefused, FRAMES * MUTANTS / 2);
}

TEST(Host, TheFramesBeforeTheDamageInAnXtcFileAreRight) {
    std::mt19937_64 random(3);
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
    for (int trial = 0; trial < 500; trial++) {
        const RandomFrame frame(random);
        Bytes damaged = frame.bytes;
        mutate(damaged, random);
        std::rewind(file.get());
        ASSERT_EQ(ftruncate(fileno(file.get()), 0), 0);
        for (const Bytes& bytes : {frame.bytes, damaged, frame.bytes})
            ASSERT_EQ(std::fwrite(bytes.data(), 1, bytes.size(), file.get()), bytes.size());
        std::fflush(file.get());

        const XtcFile index(fileno(file.get()));
        ASSERT_GE(index.getNumFrames(), 1);
        EXPECT_TRUE(index.getNumFrames() == 3 || index.isDamaged() || index.isCut() ||
                    damaged.size() < frame.bytes.size());
        std::vector<int64_t> atoms(frame.multiples.size() / 3), frames(index.getNumFrames());
        std::iota(atoms.begin(), atoms.end(), 0);
        std::iota(frames.begin(), frames.end(), 0);
        std::vector<double> positions(frames.size() * frame.multiples.size()), boxes(9 * frames.size());
        const AtomRows rows(atoms.data(), static_cast<int64_t>(atoms.size()));
        EXPECT_NE(index.read(fileno(file.get()), frames.data(), index.getNumFrames(), rows, 1, positions.data(),
                             boxes.data()),
                  0);
        for (size_t k = 0; k < frame.multiples.size(); k++)
            ASSERT_EQ(positions[k], static_cast<float>(frame.multiples[k]) / PRECISION * 10 / 10.0)
                << "trial " << trial;
    }
}

} // namespace DensityPlugin::Testing
