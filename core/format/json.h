#pragma once

#include "core/format/heading.h"
#include "core/scan/diagnosis.h"
#include "core/scan/edge_items.h"
#include "core/scan/statistics.h"

// One object on one line, in ASCII, ending in a newline. docs/commands.md lists the keys.
namespace tensorloupe {

std::string values_json(const Heading& heading, const EdgeItems& items);
std::string statistics_json(const Heading& heading, const Statistics& statistics);
std::string diff_json(const Heading& actual, const Heading& expected, const Diagnosis& diagnosis);

}  // namespace tensorloupe
