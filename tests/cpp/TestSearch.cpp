// FrameIndex.

#include "support/Checks.h"

namespace DensityPlugin::Testing {

namespace {

AssertionResult findsNearest(const FrameIndex& index, const std::vector<uint8_t>& rows,
                             const std::vector<uint8_t>& queries, int k) {
    const int length = index.getLength();
    const size_t numQueries = queries.size() / length;
    std::vector<int64_t> indices, distances;
    index.search(queries.data(), static_cast<int64_t>(numQueries), k,
                 VectorResults().bind("indices", indices).bind("distances", distances));
    if (indices.size() != numQueries * k || distances.size() != indices.size())
        return testing::AssertionFailure() << "the result has " << indices.size() << " entries";
    for (size_t query = 0, entry = 0; query < numQueries; query++) {
        const auto ranking = bruteSearch(rows, &queries[query * length], length);
        for (int place = 0; place < k; place++, entry++)
            if (std::pair(distances[entry], indices[entry]) != ranking[place])
                return testing::AssertionFailure()
                       << "place " << place << " of " << k << " for query " << query << " is row " << indices[entry]
                       << " at " << distances[entry] << " instead of row " << ranking[place].second << " at "
                       << ranking[place].first << ", among " << ranking.size() << " rows of " << length;
    }
    return testing::AssertionSuccess();
}

} // namespace

TEST_P(OnPlatform, SearchAtAnyRowLength) {
    Random random(1);
    for (const int length : {1, 3, 4, 15, 16, 17, 63, 65, 511, 512, 513, 1024, 4097, 70'001}) {
        const std::vector<uint8_t> rows = random.bytes(size_t{67} * length);
        FrameIndex index(analyzer(), length);
        index.add(rows.data(), 67);
        EXPECT_TRUE(findsNearest(index, rows, random.bytes(length), 10));
        EXPECT_TRUE(findsNearest(index, rows, random.bytes(size_t{5} * length), 67));
    }
}

TEST_P(OnPlatform, SearchForAnyNumberOfRowsWithTies) {
    Random random(2);
    const std::vector<uint8_t> rows = random.bytes(size_t{8} * 70'001, 1);
    FrameIndex index(analyzer(), 8);
    index.add(rows.data(), 70'001);
    for (const int k : listAwkwardSizes(4096)) {
        if (k > 0) {
            EXPECT_TRUE(findsNearest(index, rows, random.bytes(size_t{8} * (1 + k % 2), 1), k));
        }
    }
    EXPECT_TRUE(findsNearest(index, rows, random.bytes(8, 1), 70'001));
}

TEST_P(OnPlatform, SearchAmongEqualOrEverCloserRows) {
    constexpr int NUM_ROWS = 20'000, LENGTH = 300;
    std::vector<uint8_t> rows(size_t{NUM_ROWS} * LENGTH, 255);
    FrameIndex equal(analyzer(), LENGTH), closer(analyzer(), LENGTH);
    equal.add(rows.data(), NUM_ROWS);
    EXPECT_TRUE(findsNearest(equal, rows, std::vector<uint8_t>(LENGTH), 40));
    for (size_t row = 0; row < NUM_ROWS; row++)
        for (size_t k = 0; k < LENGTH; k++)
            rows[row * LENGTH + k] = 255 - (row + k) / LENGTH;
    closer.add(rows.data(), NUM_ROWS);
    EXPECT_TRUE(findsNearest(closer, rows, std::vector<uint8_t>(LENGTH), 10));
}

TEST_P(OnPlatform, SearchWhileTheIndexGrows) {
    Random random(3);
    FrameIndex index(analyzer(), 37);
    std::vector<uint8_t> rows, stored;
    for (const int count : {1, 0, 1, 29, 1, 1, 222, 1, 800, 5000, 1, 30'000}) {
        const std::vector<uint8_t> added = random.bytes(size_t{37} * count);
        index.add(added.data(), count);
        rows.insert(rows.end(), added.begin(), added.end());
        const auto numRows = static_cast<int>(rows.size() / 37);
        ASSERT_EQ(index.getNumRows(), numRows);
        EXPECT_TRUE(findsNearest(index, rows, {rows.end() - 37, rows.end()}, std::min(numRows, 7)));
    }
    index.getRows(VectorResults().bind("fingerprints", stored));
    EXPECT_TRUE(stored == rows);
}

TEST_P(OnPlatform, SearchForManyQueries) {
    Random random(4);
    const std::vector<uint8_t> rows = random.bytes(size_t{20} * 130);
    FrameIndex index(analyzer(), 20);
    index.add(rows.data(), 130);
    for (const size_t numQueries : {0, 2, 3, 7, 8, 9, 33, 257, 70'000})
        EXPECT_TRUE(findsNearest(index, rows, random.bytes(20 * numQueries), 3));
}

TEST_P(OnPlatform, SearchRefusesBadRequestsAndOutlivesItsAnalyzer) {
    auto own = std::make_unique<Analyzer>(target().platform, target().getProperties());
    EXPECT_ERROR(FrameIndex(*own, 0), "length", "0");
    FrameIndex index(*own, 1);
    own.reset();
    const std::vector<uint8_t> rows = Random(5).bytes(1'000'000);
    EXPECT_ERROR(findsNearest(index, rows, {7}, 1), "k", "0 rows");
    index.add(rows.data(), 1'000'000);
    EXPECT_ERROR(findsNearest(index, rows, {7}, 0), "k", "got 0");
    EXPECT_ERROR(findsNearest(index, rows, {7}, 1'000'001), "k", "1000001");
    EXPECT_ERROR(findsNearest(index, rows, rows, 1'000'000), "GB", "smaller k");
    EXPECT_TRUE(findsNearest(index, rows, {7}, 5));
}

} // namespace DensityPlugin::Testing
