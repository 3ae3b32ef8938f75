// The limits on memory and on expressions.

#include "support/Checks.h"
#include "support/Memory.h"
#include <filesystem>
#include <fstream>
#include <unistd.h>

namespace DensityPlugin::Testing {

namespace {

/** What getAvailableHostMemory() makes of these files, on a machine with 64 GB free. */
double findAvailable(std::map<std::string, std::string> files) {
    const std::filesystem::path root = testing::TempDir() + "density-limits-" + std::to_string(getpid());
    files["proc/meminfo"] = "MemTotal: 99999999 kB\nMemAvailable: 62500000 kB\n";
    for (const auto& [name, text] : files) {
        std::filesystem::create_directories((root / name).parent_path());
        std::ofstream(root / name) << text;
    }
    const double available = getAvailableHostMemory(root);
    std::filesystem::remove_all(root);
    return available;
}

std::string repeat(const std::string& text, int count) {
    std::string result;
    for (int k = 0; k < count; k++)
        result += text;
    return result;
}

} // namespace

TEST(Host, MemoryIsTheLeastThatAnyEnclosingCgroupHasLeft) {
    EXPECT_EQ(findAvailable({}), 64e9);
    const std::string job = "sys/fs/cgroup/slurm/job_7/";
    EXPECT_EQ(findAvailable({{"proc/self/cgroup", "0::/slurm/job_7/step_0/task_0\n"},
                             {job + "step_0/task_0/memory.max", "max\n"},
                             {job + "step_0/memory.max", "6000000000\n"},
                             {job + "step_0/memory.current", "1000000000\n"},
                             {job + "memory.max", "8000000000\n"},
                             {job + "memory.current", "7000000000\n"},
                             {job + "memory.stat", "file 9\ninactive_file 1500000000\nactive_file 500000000\n"}}),
              3e9);
    const std::string oldJob = "sys/fs/cgroup/memory/slurm/job_7/";
    EXPECT_EQ(findAvailable({{"proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0\n0::/\n"},
                             {oldJob + "step_0/memory.limit_in_bytes", "9223372036854771712\n"},
                             {oldJob + "memory.limit_in_bytes", "4000000000\n"},
                             {oldJob + "memory.usage_in_bytes", "3000000000\n"},
                             {oldJob + "memory.stat", "inactive_file 7\ntotal_inactive_file 1000000000\n"}}),
              2e9);
    // A container sees its own group at the top, whatever the path says. This one is over its limit.
    EXPECT_EQ(findAvailable({{"proc/self/cgroup", "0::/docker/a:b\n"},
                             {"sys/fs/cgroup/memory.max", "1000\n"},
                             {"sys/fs/cgroup/memory.current", "1200\n"}}),
              0);
}

TEST(Host, ExpressionsBeyondTheLimitsAreRefused) {
    const auto nest = [](int depth) { return repeat("(", depth) + "r" + repeat(")", depth); };
    EXPECT_NO_THROW(Measure::custom(nest(200)));
    EXPECT_NO_THROW(Measure::custom("a*b; a = " + nest(150) + "; b=r" + repeat("+r", 100)));
    EXPECT_ERROR(Measure::custom(nest(201)), "nested too deeply", "200 parentheses");
    EXPECT_ERROR(Measure::custom(repeat("sin(", 100'000)), "nested too deeply");
    for (const char* link : {"-", "r^", "r+"})
        EXPECT_ERROR(Measure::custom(repeat(link, 100'000) + "r"), "chains 100000 operations", "limit is 2000");

    const auto chain = [](int length, const std::string& use) {
        std::string text = "x0";
        for (int k = 0; k < length; k++)
            text += "; x" + std::to_string(k) + " = x" + std::to_string(k + 1) + "*" +
                    (use.empty() ? "x" + std::to_string(k + 1) : use);
        return text + "; x" + std::to_string(length) + " = r";
    };
    EXPECT_ERROR(Measure::custom(chain(5000, "r")), "nested too deeply");
    EXPECT_NO_THROW(Measure::custom(chain(70, "")));
    EXPECT_ERROR(Measure::custom("r" + repeat("; a=r" + repeat("+r", 40), 3000)), "too large", "100000 operations");
}

} // namespace DensityPlugin::Testing
