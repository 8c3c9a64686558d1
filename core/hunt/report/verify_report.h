#pragma once

#include "core/format/json_parts.h"
#include "core/hunt/judge/finding.h"
#include "core/hunt/judge/request.h"
#include "core/verify/ledger.h"

// What --verify has found, in words and as JSON.
namespace tensorloupe::hunt {

std::string mismatch_text(const verify::Mismatch& mismatch, const Request& request);
json::Json mismatch_json(const verify::Mismatch& mismatch);

// Both are empty unless the finding is of a wrong output.
std::vector<std::string> worst_lines(const Finding& finding, int precision);
std::vector<std::string> pattern_lines(const Finding& finding);

std::vector<std::string> record_lines(const verify::Record& record, const Request& request);

// Whole lines, with the kernel that loses the most first.
std::string record_table(const verify::Record& record);

json::Json record_json(const verify::Record& record);
verify::Record record_in(const json::Json& object);

}  // namespace tensorloupe::hunt
