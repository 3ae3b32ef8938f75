#pragma once

#include "MeasureType.h"
#include <algorithm>

namespace DensityPlugin::Measures {

/** 1 - product of (1 - g), with g = exp(-(r^2 / width^2)^exponent) and a width of sigma times the source's radius. */
struct Gaussian {
    static constexpr Measure::Kind KIND = Measure::Kind::Gaussian;
    /** Exponents up to this are multiplied out. */
    static constexpr int LARGEST_WHOLE_EXPONENT = 8;

    static MeasureType describe() {
        using Type = MeasureParameter::Type;
        return {KIND,
                "gaussian",
                "Gaussian density",
                "dimensionless",
                {{"sigma", Type::Number, "the width as a multiple of the radius", 0.93},
                 {"exponent", Type::Number, "the steepness", 1}}};
    }

    static MeasureProperties derive(const Measure& measure) {
        const double sigma = *measure.findParameter("sigma");
        const double exponent = *measure.findParameter("exponent");
        requirePositive("sigma", sigma);
        requirePositive("exponent", exponent);
        MeasureProperties properties;
        MeasureNumbers& numbers = properties.numbers;
        numbers.floor = -std::log(Measure::SMALLEST_GAUSSIAN_TERM);
        numbers.exponent = exponent;
        if (exponent <= LARGEST_WHOLE_EXPONENT && exponent == std::floor(exponent))
            numbers.form.n = static_cast<int>(exponent);
        properties.widthPerRadius = sigma;
        properties.range = std::pow(numbers.floor, 0.5 / exponent);
        properties.bounds = {1 / (4 * std::max(exponent, 1.0)), 1, 0.05};
        return properties;
    }

    /** c.floor is the largest -ln g that is kept. c.form.n is the exponent if that is multiplied out, or else 0. */
    struct Formula : PairFormula {
        static constexpr Reduction REDUCTION = Reduction::Union;
        static constexpr bool HAS_WIDTHS = true;
        static constexpr int NUM_COMMON_FORMS = 2;
        static constexpr Form getCommonForm(int k) { return {0, k + 1}; }
        static constexpr bool isSeparable(const Form& form) { return form.n == 1; }

        /** -ln g */
        template <class Scalar>
        static Scalar argument(Scalar r2, Scalar sharpness, const MeasureConstants<Scalar>& c) {
            return c.form.n > 0 ? integerPower(r2 * sharpness, c.form.n) : pow(r2 * sharpness, c.exponent);
        }

        template <class Scalar>
        static Scalar term(Scalar r2, Scalar sharpness, const MeasureConstants<Scalar>& c) {
            const Scalar q = argument(r2, sharpness, c);
            return choose(q < c.floor, exp(-q), 0);
        }

        template <class Scalar>
        static Scalar slope(Scalar r2, Scalar sharpness, const MeasureConstants<Scalar>& c) {
            const Scalar q = argument(r2, sharpness, c);
            const Scalar ratio = choose(q > 0, q / expm1(q), 1);
            return choose(q < c.floor, choose(r2 > 0, -2 * c.exponent * ratio / r2, 0), 0);
        }
    };
};

} // namespace DensityPlugin::Measures
