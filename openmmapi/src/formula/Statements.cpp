#include "Statements.h"
#include "lepton/CustomFunction.h"
#include "lepton/Exception.h"
#include "lepton/ParsedExpression.h"
#include "lepton/Parser.h"
#include "support/Errors.h"
#include <algorithm>
#include <cctype>

namespace DensityPlugin {

namespace {

/** Lepton calls itself for each level of an expression. */
constexpr size_t MOST_PARENTHESES = 200;
constexpr size_t LONGEST_QUOTE = 100;

bool isSpace(char c) {
    return std::isspace(c & 0xff) != 0;
}

bool isInName(char c) {
    return std::string_view("+-*/^(),=;").find(c) == std::string_view::npos && !isSpace(c);
}

std::string_view trim(std::string_view text) {
    while (!text.empty() && isSpace(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && isSpace(text.back()))
        text.remove_suffix(1);
    return text;
}

/** Where a text first has a word, or npos. */
size_t findWord(std::string_view text, std::string_view word) {
    for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
        const size_t end = at + word.size();
        if ((at == 0 || !isInName(text[at - 1])) && (end == text.size() || !isInName(text[end])))
            return at;
    }
    return std::string_view::npos;
}

/** What must be known of an expression before Lepton can parse it, found without a function that calls itself. */
struct Outline {
    explicit Outline(std::string_view text) {
        size_t nameStart = 0;
        for (size_t at = 0; at < text.size(); at++) {
            const char c = text[at];
            if (isInName(c))
                continue;
            if (c == '(')
                open.push_back({std::string(text.substr(nameStart, at - nameStart))});
            else if (c == ')' && open.size() > 1)
                close();
            else if (!isSpace(c))
                open.back().operators++;
            open.back().commas += c == ',' ? 1 : 0;
            operations += isSpace(c) || c == ')' ? 0 : 1;
            parentheses = std::max(parentheses, open.size() - 1);
            nameStart = at + 1;
        }
        while (open.size() > 1)
            close();
        levels = open[0].operators + open[0].levelsInside;
    }

    /** Each operator may add a level to its pair of parentheses. */
    int64_t levels = 0, operations = 0;
    size_t parentheses = 0;
    /** The functions that it calls, each with as many arguments as at its first call. */
    std::map<std::string, Lepton::PlaceholderFunction> functions;

private:
    struct Parentheses {
        std::string function;
        int commas = 0;
        int64_t operators = 0, levelsInside = 0;
    };

    void close() {
        const Parentheses last = open.back();
        open.pop_back();
        open.back().levelsInside = std::max(open.back().levelsInside, 1 + last.operators + last.levelsInside);
        functions.emplace(last.function, last.commas + 1);
    }

    std::vector<Parentheses> open = {{}};
};

} // namespace

std::string Statement::quote(std::string_view word) const {
    const size_t at = word.empty() ? std::string::npos : findWord(text, word);
    const bool isCut = text.size() > LONGEST_QUOTE && at != std::string::npos && at > LONGEST_QUOTE / 2;
    const size_t first = isCut ? at - LONGEST_QUOTE / 2 : 0;
    return std::string(isCut ? "\"..." : "\"") + text.substr(first, LONGEST_QUOTE) +
           (first + LONGEST_QUOTE < text.size() ? "...\"" : "\"");
}

std::vector<Statement> parseStatements(const std::string& text, const std::string& role) {
    std::vector<Statement> statements;
    int64_t operations = 0;
    for (size_t first = 0, end = 0; first <= text.size(); first = end + 1) {
        end = std::min(text.find(';', first), text.size());
        std::string_view body = trim(std::string_view(text).substr(first, end - first));
        if (first > 0 && body.empty())
            continue;
        Statement& statement = statements.emplace_back();
        statement.text = body;
        if (first > 0) {
            const size_t equals = body.find('=');
            statement.name = equals == std::string_view::npos ? "" : trim(body.substr(0, equals));
            if (statement.name.empty())
                fail(role, " is not valid in ", statement.quote(), ": after a semicolon comes name=definition");
            body.remove_prefix(equals + 1);
        }

        Outline outline(body);
        if (outline.parentheses > MOST_PARENTHESES)
            fail(role, " is nested too deeply in ", statement.quote(), ": the limit is ", MOST_PARENTHESES,
                 " parentheses inside each other");
        if (outline.levels > MOST_LEVELS)
            fail(role, " is nested too deeply in ", statement.quote(), ": it chains ", outline.levels,
                 " operations, and the limit is ", MOST_LEVELS);
        if ((operations += outline.operations) > MOST_OPERATIONS)
            fail(role, " is too large: in ", statement.quote(), " it passes the limit of ", MOST_OPERATIONS,
                 " operations");
        std::map<std::string, Lepton::CustomFunction*> functions;
        for (auto& [name, function] : outline.functions)
            functions[name] = &function;
        try {
            statement.tree = Lepton::Parser::parse(std::string(body), functions).getRootNode();
        } catch (const Lepton::Exception& error) {
            const std::string message = error.what();
            const size_t cause = message.rfind("\": ");
            fail(role, " is not valid in ", statement.quote(), ": ",
                 cause == std::string::npos ? message : message.substr(cause + 3));
        }
    }
    return statements;
}

bool mentions(std::string_view text, std::string_view name) {
    const auto has = [&](const char* end) { return findWord(text, std::string(name) + end) != std::string::npos; };
    return has("") || has("1") || has("2");
}

} // namespace DensityPlugin
