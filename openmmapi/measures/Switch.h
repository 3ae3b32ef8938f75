#pragma once

#include "SwitchingFunction.h"
#include "formula/Statements.h"
#include <map>

namespace DensityPlugin::Measures {

/** The sum of one of PLUMED's switching functions, given in PLUMED's words. */
struct Switch {
    static constexpr Measure::Kind KIND = Measure::Kind::Switch;
    using Formula = SwitchingFormula;

    static MeasureType describe() {
        return {KIND,
                "switch",
                "sum of the switching function",
                "dimensionless",
                {{"text", MeasureParameter::Type::Text, "as in PLUMED, such as 'EXP R_0=0.2 D_MAX=1'"}}};
    }

    static MeasureProperties derive(const Measure& measure) {
        try {
            return parse(measure.getExpression()).derive("D_MAX", "D_0");
        } catch (const OpenMM::OpenMMException& error) {
            fail("the switching function '", measure.getExpression(), "' is not valid: ", error.what());
        }
    }

private:
    /** The words after the shape's name. Each is taken out as it is read, so that those left over are unknown. */
    class Keywords {
    public:
        explicit Keywords(std::istream& text) {
            for (std::string word; text >> word;) {
                const size_t sign = std::min(word.find('='), word.size());
                if (!rest.emplace(word.substr(0, sign), word.substr(sign)).second)
                    fail(word.substr(0, sign), " is given twice");
            }
        }

        bool takeFlag(const std::string& name) {
            const auto entry = rest.extract(name);
            if (entry && !entry.mapped().empty())
                fail(name, " takes no value, got ", name, entry.mapped());
            return !entry.empty();
        }

        /** As in PLUMED, a value may be arithmetic. */
        double takeNumber(const std::string& name, std::optional<double> fallback = {}) {
            const auto entry = rest.extract(name);
            if (!entry && !fallback)
                fail(name, " is required");
            if (!entry)
                return *fallback;
            if (entry.mapped().size() < 2)
                fail(name, " has no value; write it as ", name, "=1, without spaces");
            const double value = evaluateNumber(entry.mapped().substr(1), "the value of " + name);
            if (!std::isfinite(value))
                fail(name, " must be finite, got ", name, entry.mapped());
            return value;
        }

        int takePower(const std::string& name, int least, std::optional<double> fallback = {}) {
            const double value = takeNumber(name, fallback);
            if (value != std::floor(value) || value < least || value > SwitchingFunction::LARGEST_POWER)
                fail(name, " must be a whole number from 1 to ", SwitchingFunction::LARGEST_POWER, ", got ", value);
            return static_cast<int>(value);
        }

        void requireAllTaken(const std::string& shape) const {
            if (!rest.empty())
                fail(rest.begin()->first, rest.begin()->second, " is not a keyword of ", shape);
        }

    private:
        /** Each keyword, and what follows it from its equals sign on. */
        std::map<std::string, std::string> rest;
    };

    static SwitchingFunction::Shape findShape(const std::string& name) {
        const std::vector<std::string> names = {"RATIONAL", "EXP", "GAUSSIAN", "SMAP", "CUBIC", "TANH", "COSINUS"};
        const auto found = std::find(names.begin(), names.end(), name);
        if (found == names.end())
            fail("it must start with RATIONAL, EXP, GAUSSIAN, SMAP, CUBIC, TANH or COSINUS, got '", name,
                 "'; Measure.custom takes any other function");
        return static_cast<SwitchingFunction::Shape>(found - names.begin());
    }

    /** The text within the braces of SWITCH={...} or {...}, as it may be pasted from a PLUMED input. */
    static std::string stripBraces(const std::string& text) {
        const size_t open = text.find('{');
        const size_t close = text.find_last_not_of(" \t\r\n");
        if (open == std::string::npos || text[close] != '}')
            return text;
        const size_t first = text.find_first_not_of(" \t\r\n");
        const std::string prefix = text.substr(first, open - first);
        return prefix.empty() || prefix == "SWITCH=" ? text.substr(open + 1, close - open - 1) : text;
    }

public:
    static SwitchingFunction parse(const std::string& text) {
        std::istringstream words(stripBraces(text));
        std::string name;
        words >> name;
        SwitchingFunction f = {findShape(name), 0, 0};
        Keywords keywords(words);
        const bool isCubic = f.shape == SwitchingFunction::CUBIC;
        f.d0 = keywords.takeNumber("D_0", 0);
        f.cutoff = keywords.takeNumber("D_MAX", isCubic ? std::nullopt : std::optional(f.cutoff));
        f.r0 = isCubic ? f.cutoff - f.d0 : keywords.takeNumber("R_0");
        keywords.takeFlag("STRETCH");
        f.isStretched = !keywords.takeFlag("NOSTRETCH");
        if (f.shape == SwitchingFunction::RATIONAL) {
            f.n = keywords.takePower("NN", 1, 6);
            f.m = keywords.takePower("MM", 0, 0);
            f.m = f.m == 0 ? 2 * f.n : f.m;
            if (f.m <= f.n || f.m > SwitchingFunction::LARGEST_POWER)
                fail("NN and MM must satisfy NN < MM <= ", SwitchingFunction::LARGEST_POWER, ", got NN = ", f.n,
                     " and MM = ", f.m);
        } else if (f.shape == SwitchingFunction::SMAP) {
            f.n = keywords.takePower("A", 1);
            f.m = keywords.takePower("B", 1);
        }
        keywords.requireAllTaken(name);

        if (f.d0 < 0 || f.d0 > Limits::largestLength)
            fail("D_0 must lie between 0 and ", Limits::largestLength, ", got ", f.d0);
        if (f.cutoff <= f.d0)
            fail("D_MAX must be greater than D_0 = ", f.d0, ", got ", f.cutoff);
        if (std::isfinite(f.cutoff))
            requirePositive("D_MAX", f.cutoff);
        requirePositive("R_0", f.r0);
        return f;
    }
};

} // namespace DensityPlugin::Measures
