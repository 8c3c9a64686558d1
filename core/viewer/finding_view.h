#pragma once

#include "core/viewer/rows.h"

// A hunt's result on the page. `hunt` is its object, as in a report: with `title` and `text` for a finding.
namespace tensorloupe::viewer {

// Adds `finding` to the group. Where it has no rows, the agent's ranges of the modules take their place.
void add_finding(Json& group, const Json& hunt, int precision);

// The page as one file. `summary` says what was checked.
std::string hunt_page(const Json& hunt, const std::string& summary);

// Whether that text is such a file's.
bool is_hunt_page(std::string_view text);

// Where a row of a hunt is in its run.
void add_section(Json& row, std::optional<std::int64_t> step, const std::optional<std::string>& module);

}  // namespace tensorloupe::viewer
