#include "core/io/text_fields.h"

#include <array>

#include "core/base/cancellation.h"
#include "core/base/text.h"

namespace tensorloupe::text_table {
namespace {

// Whether the # at that place belongs to a value: a spreadsheet's #N/A or #DIV/0!, or MSVC's 1.#INF.
bool is_in_value(std::string_view line, std::size_t hash) {
  constexpr auto kWords = std::to_array<std::string_view>({"#N/A", "#N/B", "#N/D", "#NV", "#ND", "#I/T"});
  const std::string_view before = line.substr(0, hash);
  const std::string_view rest = line.substr(hash);
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t,;|\""));
  const bool is_capital = word.size() > 1 && word[1] >= 'A' && word[1] <= 'Z';
  if (before.ends_with("1.") || (before.ends_with("1,") && is_capital)) return true;
  return std::ranges::count(kWords, word) != 0 ||
         (is_capital && (word.ends_with('!') || word.ends_with('?')));
}

std::string_view without_comment(std::string_view line) {
  bool is_quoted = false;
  for (std::size_t at = line.find('#') == std::string_view::npos ? line.size() : 0; at < line.size(); ++at) {
    if (line[at] == '"') is_quoted = !is_quoted;
    if (line[at] == '#' && !is_quoted && !is_in_value(line.substr(0, at + 16), at)) return line.substr(0, at);
  }
  return line;
}

// Brackets hold a field together as quotes do, for the (1,2) of C++ and Fortran.
void split_line(std::string_view line, char separator, Fields& fields) {
  fields.clear();
  if (line.find('"') == std::string_view::npos && line.find('(') == std::string_view::npos &&
      (separator != ' ' || line.find('\t') == std::string_view::npos)) {
    const char* const end = line.data() + line.size();
    for (const char* start = line.data();;) {
      const char* const stop = std::find(start, end, separator);
      if (separator != ' ' || stop != start) fields.push_back(trim({start, stop}));
      if (stop == end) return;
      start = stop + 1;
    }
  }
  bool is_quoted = false;
  bool is_bracketed = false;
  const std::size_t last_bracket = line.rfind(')');
  for (std::size_t start = 0, at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      const char c = line[at];
      if (c == '"') is_quoted = !is_quoted;
      if (!is_quoted && (c == '(' || c == ')'))
        is_bracketed = c == '(' && last_bracket != std::string_view::npos && last_bracket > at;
      if (is_quoted || is_bracketed || (c != separator && (separator != ' ' || c != '\t'))) continue;
    }
    std::string_view field = trim(line.substr(start, at - start));
    if (separator != ' ' || !field.empty()) {
      if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"'))
        field = trim(field.substr(1, field.size() - 2));
      fields.push_back(field);
    }
    start = at + 1;
  }
}

}  // namespace

std::int64_t each_line(std::string_view text, std::int64_t first_number, char separator,
                       FunctionRef<bool(std::int64_t, std::string_view)> takes_whole,
                       const LineVisitor& visit) {
  Fields fields;
  std::int64_t number = first_number;
  for (; !text.empty(); ++number) {
    const std::string_view whole = take_line(text);
    if (takes_whole(number, whole)) continue;
    const std::string_view line = without_comment(whole);
    const bool has_empty_fields =
        separator == '\t' && line.size() == whole.size() && line.find('\t') != std::string_view::npos;
    if (trim(line).empty() && !has_empty_fields) continue;
    split_line(line, separator, fields);
    visit(number, line, fields);
  }
  return number;
}

// Without a branch, so that the compiler takes many characters at once.
bool is_plain_row(std::string_view line, char separator, std::size_t fields) {
  if (line.empty() || line.front() <= '(' || line.front() == separator || line.back() == separator)
    return false;
  unsigned count = 1;
  std::uint8_t is_odd = 0;
  for (std::size_t i = 1; i < line.size(); ++i) {
    const auto is_separator = static_cast<std::uint8_t>(line[i] == separator);
    count += is_separator;
    is_odd |= (static_cast<std::uint8_t>(line[i] <= '(') & (is_separator ^ 1)) |
              (is_separator & static_cast<std::uint8_t>(line[i - 1] == separator));
  }
  return is_odd == 0 && count == fields;
}

std::optional<char> separator_of(std::string_view text) {
  std::string_view last;
  while (trim(last).empty() && !text.empty()) {
    poll_cancellation();
    const std::size_t start = text.find_last_of("\r\n") + 1;
    last = without_comment(text.substr(start));
    text = text.substr(0, start == 0 ? 0 : start - 1);
  }
  if (trim(last).empty()) return std::nullopt;
  Fields fields;
  for (const char separator : {';', '\t', '|', ','}) {
    split_line(last, separator, fields);
    const bool has_blanks = separator == '\t' && std::ranges::any_of(fields, [](std::string_view field) {
                              return field.find(' ') != std::string_view::npos || field.ends_with(',');
                            });
    if (fields.size() > 1 && !has_blanks) return separator;
  }
  // Then a comma in an earlier line is no decimal mark.
  split_line(last, ' ', fields);
  return fields.size() == 1 ? ',' : ' ';
}

std::size_t filled_count(const Fields& fields) {
  std::size_t count = fields.size();
  while (count > 0 && fields[count - 1].empty()) --count;
  return count;
}

bool is_missing(std::string_view field) {
  constexpr auto kWords = std::to_array<std::string_view>({"na", "n/a", "null", "none", "-", "?"});
  return (field.size() > 1 && field.starts_with('#') && field[1] != ' ') ||
         std::ranges::count(kWords, lowercase(field)) != 0;
}

}  // namespace tensorloupe::text_table
