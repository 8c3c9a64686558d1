#pragma once

#include "core/format/json_parts.h"
#include "core/scan/comparison/diagnosis.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/statistics.h"

// One object on one line, in ASCII, ending in a newline. docs/commands.md lists the keys.
namespace tensorloupe {

std::string values_json(const ResolvedTensor& resolved, const EdgeItems& items);
std::string statistics_json(const ResolvedTensor& resolved, const Statistics& statistics);
std::string diff_json(const ResolvedTensor& actual, const ResolvedTensor& expected,
                      const Diagnosis& diagnosis);

// The last of those, before it is text.
json::Json diff_object(const ResolvedTensor& actual, const ResolvedTensor& expected,
                       const Diagnosis& diagnosis);

}  // namespace tensorloupe
