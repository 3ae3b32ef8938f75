// Positions are C-contiguous float64 of shape (frames, atoms, 3), and boxes of shape (frames, 3, 3).
WITHOUT_GIL(finish)
WITHOUT_GIL(superposeFrames)
%feature("kwargs") Extractor;
%feature("kwargs") finish;
%feature("kwargs") superposeFrames;

%{
#include "trajectory/Extractor.h"
#include "trajectory/Superposition.h"
%}
%immutable;
struct FrameFault {
    int64_t frame;
    int atom, link;
    double length;
    bool isRing;
};
%mutable;

class Extractor {
public:
    Extractor(int numAtoms, const std::vector<int>& ends, const std::vector<double>& limits,
              const std::vector<int>& labels);
    %extend {
        FrameFault finish(const ArrayView& positions, const ArrayView& boxes, const ArrayView& chosen,
                          const ArrayView& out) const {
            return $self->apply(positions.as<Vec3>(), boxes.as<Box>(), positions.shape.at(0),
                                AtomRows(chosen.as<int64_t>(), chosen.shape.at(0)), out.as<double>());
        }
    }
};

%inline %{
int64_t superposeFrames(const ArrayView& positions, const std::vector<int>& rows, const ArrayView& reference,
                        const ArrayView& out, const ArrayView& rotations) {
    return superpose(positions.as<Vec3>(), positions.shape.at(0), positions.shape.at(1), rows, reference.as<Vec3>(),
                     out.as<Vec3>(), rotations.as<Box>());
}
%}
