WITHOUT_GIL(FrameIndex)
WITHOUT_GIL(~FrameIndex)
WITHOUT_GIL(addRows)
WITHOUT_GIL(getRows)
WITHOUT_GIL(searchRows)

class FrameIndex {
public:
    FrameIndex(Analyzer& analyzer, int length);
    ~FrameIndex();
    int getLength() const;
    int64_t getNumRows() const;
    void getRows(Results& results) const;
    %extend {
        void addRows(const ArrayView& rows) { $self->add(rows.as<uint8_t>(), rows.shape.at(0)); }
        void searchRows(const ArrayView& queries, int64_t k, Results& results) const {
            $self->search(queries.as<uint8_t>(), queries.shape.at(0), k, results);
        }
    }
};
