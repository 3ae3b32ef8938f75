WITHOUT_GIL(getNeighbors)
WITHOUT_GIL(neighbors)
WITHOUT_GIL(listTriplets)

class NeighborListForce : public SelectionForce {
public:
    NeighborListForce(double cutoff, bool periodic);
    double getCutoff() const;
    void setCutoff(double distance);
    bool getHalf() const;
    void setHalf(bool half);
    bool getHalfInContext(OpenMM::Context& context) const;
    void getNeighbors(OpenMM::Context& context, const NeighborFields& fields, Results& placed) const;
    %extend {
        static NeighborListForce* downcast(OpenMM::Force& force) { return dynamic_cast<NeighborListForce*>(&force); }
        void readParticlesInContext(OpenMM::Context& context, Results& results) const {
            if (const auto& particles = $self->getSelectionInContext(context).particles)
                giveVector(results, "particles", DataType::Int32, *particles);
        }
    }
};

%inline %{
void listTriplets(const ArrayView& particles, const ArrayView& offsets, const ArrayView& indices,
                  const ArrayView& vectors, Results& results) {
    findTriplets(particles.shape.at(0), particles.as<int32_t>(), offsets.as<int64_t>(), indices.as<int32_t>(),
                 vectors.as<double>(), vectors.shape.empty() ? 0 : static_cast<int>(vectors.shape.at(1)), results);
}
%}

%extend Analyzer {
    void neighbors(const Frames& frame, double cutoff, const Selection& selection, bool half,
                   const NeighborFields& fields, Results& placed) {
        $self->neighbors(frame, cutoff, selection, half, fields, placed);
    }
}
