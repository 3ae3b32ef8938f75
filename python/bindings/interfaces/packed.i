int64_t countPairs(int64_t n);
int64_t countTriplets(int64_t n);
%inline %{
// Turns each row of `tuples` (int64, two or three columns) into the element of `indices`.
void packIndices(const ArrayView& tuples, int64_t n, const ArrayView& indices) {
    const int64_t width = tuples.shape.at(1);
    for (int64_t k = 0; k < tuples.shape.at(0); k++) {
        const int64_t* t = tuples.as<int64_t>() + k * width;
        indices.as<int64_t>()[k] = width == 2 ? pairToIndex(t[0], t[1], n) : tripletToIndex(t[0], t[1], t[2], n);
    }
}

void unpackIndices(const ArrayView& indices, int64_t n, const ArrayView& tuples) {
    for (int64_t k = 0; k < tuples.shape.at(0); k++) {
        if (tuples.shape.at(1) == 2)
            tuples.as<std::array<int64_t, 2>>()[k] = indexToPair(indices.as<int64_t>()[k], n);
        else
            tuples.as<std::array<int64_t, 3>>()[k] = indexToTriplet(indices.as<int64_t>()[k], n);
    }
}

void listFingerprintPairs(int numParticles, int length, Results& results) {
    const auto pairs = chooseFingerprintPairs(numParticles, length);
    void* data = results.allocate({"pairs", DataType::Int32, {length, 2}});
    std::copy(pairs.begin(), pairs.end(), static_cast<std::array<int, 2>*>(data));
}
%}
