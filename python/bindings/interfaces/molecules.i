WITHOUT_GIL(assemble)

%{
#include "geometry/Assembly.h"
%}
class Assembly {
public:
    explicit Assembly(const std::vector<int>& labels);
    int getNumMolecules() const;
    %extend {
        // In place, on float64 frames. A frame whose box is NaN has none.
        void assemble(const ArrayView& frames, const ArrayView& boxes) const {
            for (int64_t frame = 0; frame < frames.shape.at(0); frame++)
                if (const Box& box = boxes.as<Box>()[frame]; !std::isnan(box[0][0]))
                    $self->apply(frames.as<Vec3>() + frame * frames.shape.at(1), Lattice(box, {true, true, true}));
        }
    }
};
