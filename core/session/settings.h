#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>

namespace tensorloupe {

struct Settings {
  std::int64_t edge = 3;
  std::int64_t precision = 4;
  std::int64_t threshold = 1000;
  std::int64_t linewidth = 75;
  bool summaries = true;
  std::int64_t summary_bytes = std::int64_t{256} << 20;
  std::int64_t summary_scan_time = 35;
  std::int64_t summary_time = 500;
  bool direct_read = true;
  std::int64_t threads = 0;
  std::int64_t snapshot_bytes = std::int64_t{4} << 30;
  bool device_copy = false;
  std::int64_t copy_time = 10000;

  bool operator==(const Settings&) const = default;
};

struct Setting {
  struct Number {
    std::int64_t Settings::* member;
    std::int64_t lowest;
    std::int64_t highest;
  };
  using Switch = bool Settings::*;

  std::string_view key;
  std::variant<Number, Switch> field;
  std::string_view help;

  std::string get(const Settings& settings) const;

  // Throws, and changes nothing, if `text` is no value for this key. `what` names it in the error.
  void set(Settings& settings, std::string_view what, std::string_view text) const;
};

std::span<const Setting> all_settings();
const Setting& setting_named(std::string_view key);

// `text` as a whole number in a range. `what` names it in the error.
std::int64_t integer_in_range(std::string_view what, std::string_view text, std::int64_t lowest,
                              std::int64_t highest);

}  // namespace tensorloupe
