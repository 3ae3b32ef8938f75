#include "XtcFile.h"
#include "Bytes.h"
#include "XtcFrame.h"
#include "openmmdensity/Interrupt.h"
#include "support/Errors.h"
#include "support/FrameThreads.h"

namespace DensityPlugin {

namespace {

constexpr float ANGSTROMS = 10;
constexpr size_t FRAMES_BETWEEN_POLLS = 256;

} // namespace

XtcFile::XtcFile(int file) {
    const int64_t fileBytes = lseek(file, 0, SEEK_END);
    while (offsets.back() < fileBytes) {
        if (offsets.size() % FRAMES_BETWEEN_POLLS == 0)
            InterruptScope::check();
        std::array<uint8_t, XtcHeader::MOST_BYTES> bytes;
        const XtcHeader header(bytes.data(), readAt(file, offsets.back(), bytes.size(), bytes.data()));
        const bool isSound = header.state == XtcHeader::State::Sound;
        numAtoms = isSound && times.empty() ? header.numAtoms : numAtoms;
        hasDamagedFrame = header.state == XtcHeader::State::Damaged || (isSound && header.numAtoms != numAtoms);
        hasCutFrame = !hasDamagedFrame && (!isSound || offsets.back() + header.getFrameBytes() > fileBytes);
        if (hasDamagedFrame || hasCutFrame)
            break;
        offsets.push_back(offsets.back() + header.getFrameBytes());
        times.push_back(header.time);
    }
    // A header is also missed if the frame before it was cut, and the file then went on.
    const int64_t lastAtom = numAtoms - 1;
    std::array<double, 9> unused;
    if ((hasDamagedFrame || hasCutFrame) && !times.empty() &&
        !readFrame(file, getNumFrames() - 1, AtomRows(&lastAtom, 1), 1, unused.data(), unused.data())) {
        offsets.pop_back();
        times.pop_back();
        hasDamagedFrame = true;
        hasCutFrame = false;
    }
}

int64_t XtcFile::read(int file, const int64_t* frames, int64_t count, const AtomRows& rows, double perNm,
                      double* positions, double* boxes) const {
    const auto isMissing = [this](int64_t frame) { return frame < 0 || frame >= getNumFrames(); };
    if (rows.first < 0 || rows.end > numAtoms || std::any_of(frames, frames + count, isMissing))
        fail("the file has only ", getNumFrames(), " frames of ", numAtoms, " atoms");
    return forEachFrame(count, rows.end, [&](int64_t k) {
        return readFrame(file, frames[k], rows, perNm, positions + 3 * rows.count * k, boxes + 9 * k);
    });
}

bool XtcFile::readFrame(int file, int64_t frame, const AtomRows& rows, double perNm, double* positions,
                        double* box) const {
    const int64_t frameBytes = offsets[frame + 1] - offsets[frame];
    const int64_t size = std::min(frameBytes, XtcHeader::boundBytes(rows.end));
    uint8_t* bytes = getScratch<uint8_t>(size + XTC_SPARE_BYTES);
    if (readAt(file, offsets[frame], size, bytes) < size)
        return false;
    const XtcHeader header(bytes, size);
    if (header.state != XtcHeader::State::Sound || header.numAtoms != numAtoms || header.getFrameBytes() != frameBytes)
        return false;
    std::copy(header.box.begin(), header.box.end(), box);

    const FloatDivisor divide(ANGSTROMS * perNm);
    bytes += header.size;
    if (numAtoms <= XtcHeader::MOST_PLAIN_ATOMS) {
        rows.fill(positions, [&](int64_t atom, int64_t axis) {
            return divide(loadNumber<float>(bytes + 4 * (3 * atom + axis)) * ANGSTROMS);
        });
        return true;
    }
    auto* multiples = getScratch<int32_t>(3 * (rows.end + XTC_SPARE_ATOMS));
    if (!decodeXtc(header, bytes, size - header.size, rows.end, multiples))
        return false;
    rows.fill(positions, [=, unit = 1 / header.precision](int64_t atom, int axis) {
        return divide(static_cast<float>(multiples[3 * atom + axis]) * unit * ANGSTROMS);
    });
    return true;
}

} // namespace DensityPlugin
