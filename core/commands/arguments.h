#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tensorloupe {

struct Option {
  std::string_view name;         // Without the dashes.
  std::string_view placeholder;  // For its value. Empty for a flag.
  std::string_view help;
  bool is_operand = false;  // Then its value may go on after a space, with an operator.
  bool may_repeat = false;
};

// A command line, cut into options and the text between them. CLI libraries do not serve here: they take
// words, and an expression is not made of words.
class Arguments {
 public:
  Arguments() = default;

  // Throws on an option that is not in `known`, is repeated, or lacks its value.
  Arguments(std::string_view line, std::span<const Option> known);

  // From a shell's words, of which each that is no option is a text. With `takes_program`, the first such
  // word ends the options.
  Arguments(std::span<const std::string> words, std::span<const Option> known, bool takes_program);

  const std::vector<std::string>& texts() const { return texts_; }
  void set_texts(std::vector<std::string> texts) { texts_ = std::move(texts); }
  void set(const std::string& option, std::string value) {
    options_.erase(option);
    add(option, std::move(value));
  }
  void add(const std::string& option, std::string value) { options_.emplace(option, std::move(value)); }

  bool has(std::string_view option) const { return options_.contains(option); }
  std::optional<std::string> value(std::string_view option) const;
  std::vector<std::string> values(std::string_view option) const;
  std::optional<std::int64_t> integer(std::string_view option, std::int64_t lowest,
                                      std::int64_t highest) const;

  // A finite real number, 0 or more.
  std::optional<double> amount(std::string_view option) const;

  // Throws if the option is not given.
  std::string required(std::string_view option, std::string_view placeholder) const;

  // Removes and returns the first word that is no option. Empty if there is none.
  std::string take_word();

  // What is left beside the options. Throws if that is nothing, or if an option stands in the middle of it.
  std::string expression() const;
  bool is_empty() const { return texts_.empty() && options_.empty(); }
  bool has_text() const { return !texts_.empty(); }

 private:
  std::size_t parse_option(std::string_view line, std::size_t at, std::span<const Option> known);

  std::multimap<std::string, std::string, std::less<>> options_;
  std::vector<std::string> texts_;
};

}  // namespace tensorloupe
