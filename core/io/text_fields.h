#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/function_ref.h"

// The lines of a table, and the fields in them.
namespace tensorloupe::text_table {

using Fields = std::vector<std::string_view>;

// Visits each line that has more than blanks and a comment, with its number. Where tabs separate, a line of
// tabs alone counts. A blank as the separator stands for any run of white space.
using LineVisitor = std::function<void(std::int64_t number, std::string_view line, const Fields& fields)>;
// A line that `takes_whole` accepts is not split. It returns the number of the next line.
std::int64_t each_line(std::string_view text, std::int64_t first_number, char separator,
                       FunctionRef<bool(std::int64_t number, std::string_view line)> takes_whole,
                       const LineVisitor& visit);

// Whether a line has that many fields, of which none is empty, and no other blank, quote or comment.
bool is_plain_row(std::string_view line, char separator, std::size_t fields);

// By the last line, which is no title. Absent if there is no line.
std::optional<char> separator_of(std::string_view text);

// How many there are, without the empty ones at the end.
std::size_t filled_count(const Fields& fields);

// A word such as NA, or a spreadsheet's #DIV/0!.
bool is_missing(std::string_view field);

}  // namespace tensorloupe::text_table
