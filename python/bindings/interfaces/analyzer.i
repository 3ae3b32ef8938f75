WITHOUT_GIL(Analyzer)
WITHOUT_GIL(~Analyzer)
WITHOUT_GIL(density)
WITHOUT_GIL(densityAt)
WITHOUT_GIL(densityOnGrid)
WITHOUT_GIL(sumTriplets)
WITHOUT_GIL(fingerprints)

class Analyzer {
public:
    Analyzer(const std::string& platform, const std::map<std::string, std::string>& properties);
    ~Analyzer();
    std::string getPlatformName() const;
    std::map<std::string, std::string> getProperties() const;
    void density(const Frames& frames, const Measure& measure, const Selection& selection, Results& placed);
    void densityAt(const Frames& frames, const Measure& measure, const Selection& selection,
                   const std::vector<OpenMM::Vec3>& points, Results& placed);
    void densityOnGrid(const Frames& frames, const Measure& measure, const Selection& selection, const Grid& grid,
                       Results& placed);
    void fingerprints(const Frames& frames, const Selection& selection, const FingerprintFormat& format,
                      Results& results);
    %extend {
        void sumTriplets(const ArrayView& values, const PackedRange& range, Results& placed) {
            $self->tripletSums(values.data, values.shape.at(0), range, placed);
        }
    }
};
