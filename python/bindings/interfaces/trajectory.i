// Reading frames from open files. Offsets, frames and atoms are int64. Each read returns its first bad row, or -1.
WITHOUT_GIL(XtcFile::XtcFile)
WITHOUT_GIL(XtcFile::decode)
WITHOUT_GIL(readArrays)
WITHOUT_GIL(readBytes)
%feature("kwargs") decode;
%feature("kwargs") readArrays;
%feature("kwargs") readBytes;

%{
#include "trajectory/RawArrays.h"
#include "trajectory/XtcFile.h"
%}
class XtcFile {
public:
    explicit XtcFile(int file);
    int getNumAtoms() const;
    bool isCut() const;
    bool isDamaged() const;
    %extend {
        void giveTimes(Results& results) {
            giveVector(results, "times", DataType::Float32, $self->takeTimes());
        }
        int64_t decode(int file, const ArrayView& frames, const ArrayView& atoms, double perNm, const ArrayView& out,
                       const ArrayView& boxes) const {
            return $self->read(file, frames.as<int64_t>(), frames.shape.at(0),
                               AtomRows(atoms.as<int64_t>(), atoms.shape.at(0)), perNm, out.as<double>(),
                               boxes.as<double>());
        }
    }
};

%inline %{
int64_t readArrays(int file, const ArrayView& offsets, int numberBytes, bool isBigEndian, int64_t axisBytes,
                   double perNm, const ArrayView& atoms, const ArrayView& out) {
    return readPositions(file, offsets.as<int64_t>(), offsets.shape.at(0), {numberBytes, isBigEndian, axisBytes, perNm},
                         AtomRows(atoms.as<int64_t>(), atoms.shape.at(0)), out.as<double>());
}

int64_t readBytes(int file, const ArrayView& offsets, const ArrayView& out) {
    return readRecords(file, offsets.as<int64_t>(), offsets.shape.at(0), out.shape.at(1), out.as<uint8_t>());
}
%}
