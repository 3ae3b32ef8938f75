WITHOUT_GIL(getNeighbors)
WITHOUT_GIL(getNearest)
WITHOUT_GIL(neighbors)
WITHOUT_GIL(nearest)
WITHOUT_GIL(edgeIndex)
WITHOUT_GIL(padded)
WITHOUT_GIL(distances)
WITHOUT_GIL(listTriplets)

class NeighborListForce : public SelectionForce {
public:
    explicit NeighborListForce(double cutoff);
    double getCutoff() const;
    bool getHalf() const;
    void setHalf(bool half);
    bool getHalfInContext(OpenMM::Context& context) const;
    void getNeighbors(OpenMM::Context& context, const NeighborFields& fields, Results& placed) const;
    void getNearest(OpenMM::Context& context, int k, const NeighborFields& fields, const std::optional<double>& within,
                    Results& placed) const;
    void edgeIndex(OpenMM::Context& context, const DeviceList& list, Results& placed) const;
    void padded(OpenMM::Context& context, const DeviceList& list, const std::optional<int64_t>& width,
                Results& placed) const;
    %extend {
        static NeighborListForce* downcast(OpenMM::Force& force) { return dynamic_cast<NeighborListForce*>(&force); }
        void takeCutoffs(const NeighborOptions& options) {
            if (options.cutoff)
                $self->setCutoff(*options.cutoff);
            else
                $self->setCutoffs(options.cutoffs, options.types);
        }
        void readCutoffs(Results& results) const {
            const auto size = static_cast<int64_t>($self->getCutoffs().size());
            if (size == 0)
                return;
            auto* table = static_cast<double*>(results.allocate({"cutoffs", DataType::Float64, {size, size}}));
            for (const std::vector<double>& row : $self->getCutoffs())
                table = std::copy(row.begin(), row.end(), table);
            giveVector(results, "types", DataType::Int32, $self->getTypes());
        }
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
    void neighbors(const Frames& frames, const NeighborOptions& options, Results& placed) {
        $self->neighbors(frames, options, placed);
    }
    void nearest(const Frames& frames, int k, const NeighborOptions& options, Results& placed) {
        $self->nearest(frames, k, options, placed);
    }
    void edgeIndex(const DeviceList& list, Results& placed) { $self->edgeIndex(list, placed); }
    void padded(const DeviceList& list, const std::optional<int64_t>& width, Results& placed) {
        $self->padded(list, width, placed);
    }
    void distances(const Frames& frame, const std::optional<std::vector<int>>& particles,
                   const std::optional<std::vector<int>>& sources, const PackedRange& range, Results& placed) {
        Selection selection;
        selection.particles = particles;
        selection.sources = sources;
        $self->distances(frame, selection, range, placed);
    }
}
