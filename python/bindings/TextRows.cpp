#include "TextRows.h"
#include <charconv>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace DensityPlugin {

namespace {

/** Room for any number, even a product whose exponent is a double. */
constexpr int NUMBER_BYTES = 336;

char* writeText(char* at, std::string_view text) {
    return std::copy(text.begin(), text.end(), at);
}

char* writeFloat(char* at, double number) {
    if (std::isnan(number))
        return writeText(at, "nan");
    const bool isPlain = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e16);
    const auto format = isPlain ? std::chars_format::fixed : std::chars_format::scientific;
    char* end = std::to_chars(at, at + NUMBER_BYTES, number, format).ptr;
    return isPlain && std::find(at, end, '.') == end ? writeText(end, ".0") : end;
}

char* writeProduct(char* at, double logarithm) {
    if (!std::isfinite(logarithm))
        return logarithm < 0 ? writeText(at, "0") : writeFloat(at, logarithm);
    constexpr int64_t ONE = 100000;
    const double decades = logarithm / M_LN10;
    double exponent = std::floor(decades);
    int64_t digits = std::llround(std::exp((decades - exponent) * M_LN10) * ONE);
    if (digits == 10 * ONE) {
        digits = ONE;
        exponent++;
    }
    char* end = std::to_chars(at + 1, at + NUMBER_BYTES, digits).ptr;
    at[0] = std::exchange(at[1], '.');
    end = writeText(writeText(end, exponent < 0 ? "e-" : "e+"), std::abs(exponent) < 10 ? "0" : "");
    return std::to_chars(end, at + NUMBER_BYTES, std::abs(exponent), std::chars_format::fixed).ptr;
}

char* writeCell(char* at, const TextColumn& column, int64_t row) {
    const ArrayView& cells = column.cells;
    switch (column.kind) {
    case 'i':
        return std::to_chars(at, at + NUMBER_BYTES, cells.as<int64_t>()[row]).ptr;
    case 'g':
        return std::to_chars(at, at + NUMBER_BYTES, cells.as<float>()[row]).ptr;
    case 'p':
        return writeProduct(at, cells.as<double>()[row]);
    case 'S': {
        const char* text = cells.as<char>() + row * cells.itemSize;
        return writeText(at, {text, strnlen(text, cells.itemSize)});
    }
    default:
        const double number = cells.as<double>()[row];
        return column.kind == 'o' && std::isnan(number) ? at : writeFloat(at, number);
    }
}

} // namespace

void convert(PyObject* object, std::vector<TextColumn>& columns) {
    for (Py_ssize_t k = 0; k < PyList_Size(object); k++) {
        const Named named(PyList_GET_ITEM(object, k));
        columns.push_back(
            {named.get<std::string>("kind").at(0), named.get<ArrayView>("cells"), named.get<std::string>("end").at(0)});
        if (columns.back().cells.shape != columns[0].cells.shape)
            throw std::invalid_argument("the columns of a table must have one length");
    }
}

void formatRows(const std::vector<TextColumn>& columns, Results& results) {
    size_t rowBytes = 0;
    for (const TextColumn& column : columns)
        rowBytes += 1 + (column.kind == 'S' ? column.cells.itemSize : NUMBER_BYTES);
    std::vector<char> row(rowBytes);
    std::vector<uint8_t> text;
    for (int64_t index = 0; index < columns.at(0).cells.shape.at(0); index++) {
        char* at = row.data();
        for (const TextColumn& column : columns) {
            at = writeCell(at, column, index);
            *at++ = column.end;
        }
        if (index == 0)
            text.reserve((at - row.data() + 8) * columns[0].cells.shape[0]);
        text.insert(text.end(), row.data(), at);
    }
    giveVector(results, "text", DataType::UInt8, text);
}

} // namespace DensityPlugin
