WITHOUT_GIL(GridAverage)
WITHOUT_GIL(~GridAverage)
WITHOUT_GIL(GridAverage::add)
WITHOUT_GIL(getMean)

class GridAverage {
public:
    GridAverage(Analyzer& analyzer, const Grid& grid);
    ~GridAverage();
    void add(const Frames& frames, const Measure& measure, const Selection& selection);
    int64_t getCount() const;
    void getMean(Results& placed) const;
};
