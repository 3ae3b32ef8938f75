#pragma once

#include "lepton/ExpressionTreeNode.h"
#include "lepton/Operation.h"
#include <string>
#include <string_view>

namespace DensityPlugin {

/** The most operations that one may depend on in a row, and the most in a text. */
constexpr int MOST_LEVELS = 2000, MOST_OPERATIONS = 100'000;

/** A part of a text between semicolons. Names and calls in its tree are not resolved: each call is a CUSTOM one. */
struct Statement {
    /** What it defines. Empty for the first. */
    std::string name;
    std::string text;
    Lepton::ExpressionTreeNode tree;

    /** The text in quotes. A long one is cut to the surroundings of a word. */
    std::string quote(std::string_view word = {}) const;
};

/** Parses "expression; name = definition; ...". `role` says in error messages what the text is for. */
std::vector<Statement> parseStatements(const std::string& text, const std::string& role);

/** The value of arithmetic on plain numbers. */
double evaluateNumber(const std::string& text, const std::string& role);

/** Whether a text has a name as a word, be it with a 1 or a 2 after it. */
bool mentions(std::string_view text, std::string_view name);

} // namespace DensityPlugin
