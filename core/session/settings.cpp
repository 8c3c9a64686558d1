#include "core/session/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

using Number = Setting::Number;

constexpr auto kSettings = std::to_array<Setting>({
    {"edge", Number{&Settings::edge, 1, INT64_MAX}, "items printed at each end of a long axis"},
    {"precision", Number{&Settings::precision, 0, 100},
     "decimals when printing; significant digits elsewhere"},
    {"threshold", Number{&Settings::threshold, 0, INT64_MAX}, "the most elements that are printed in full"},
    {"linewidth", Number{&Settings::linewidth, 1, INT64_MAX}, "the column at which printed rows wrap"},
    {"summaries", &Settings::summaries, "show one line wherever the debugger shows a tensor"},
    {"summary-bytes", Number{&Settings::summary_bytes, 0, INT64_MAX},
     "the most that a summary reads for its statistics"},
    {"summary-scan-time", Number{&Settings::summary_scan_time, 0, 3600000},
     "milliseconds for the statistics of all the summaries in one burst"},
    {"summary-time", Number{&Settings::summary_time, 0, 3600000},
     "milliseconds for all the summaries in one burst"},
    {"direct-read", &Settings::direct_read, "read a local process without the debugger's help"},
    {"threads", Number{&Settings::threads, 0, 64}, "for a scan; 0 is one for each CPU, up to 16"},
    {"snapshot-bytes", Number{&Settings::snapshot_bytes, 0, INT64_MAX}, "the most memory for all snapshots"},
    {"device-copy", &Settings::device_copy, "as if every command had --copy"},
    {"copy-time", Number{&Settings::copy_time, 1, 3600000}, "milliseconds for each call that a copy makes"},
});

}  // namespace

std::int64_t integer_in_range(std::string_view what, std::string_view text, std::int64_t lowest,
                              std::int64_t highest) {
  const std::optional<std::int64_t> number = parse_integer(text);
  if (number && *number >= lowest && *number <= highest) return *number;
  throw Error(ErrorKind::Usage, fmt::format("{} cannot be '{}'", what, text),
              highest == INT64_MAX ? fmt::format("give a whole number, {} or more", lowest)
                                   : fmt::format("give a whole number from {} to {}", lowest, highest));
}

std::string Setting::get(const Settings& settings) const {
  if (const auto* number = std::get_if<Number>(&field)) return std::to_string(settings.*number->member);
  return settings.*std::get<Switch>(field) ? "on" : "off";
}

void Setting::set(Settings& settings, std::string_view what, std::string_view text) const {
  if (const auto* number = std::get_if<Number>(&field)) {
    settings.*number->member = integer_in_range(what, text, number->lowest, number->highest);
    return;
  }
  const std::string word = lowercase(text);
  const bool on = word == "on" || word == "true" || word == "1";
  if (!on && word != "off" && word != "false" && word != "0") {
    throw Error(ErrorKind::Usage, fmt::format("{} cannot be '{}'", what, text), "give on or off");
  }
  settings.*std::get<Switch>(field) = on;
}

std::span<const Setting> all_settings() { return kSettings; }

const Setting& setting_named(std::string_view key) {
  const auto* found = std::ranges::find(kSettings, key, &Setting::key);
  if (found != kSettings.end()) return *found;
  const auto keys = mapped(kSettings, [](const Setting& setting) { return std::string(setting.key); });
  throw Error(ErrorKind::Usage, fmt::format("unknown setting '{}'", key), "use one of " + join(keys, ", "));
}

}  // namespace tensorloupe
