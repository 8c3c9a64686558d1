#pragma once

#include "core/format/json_parts.h"
#include "core/hunt/judge/finding.h"
#include "core/hunt/judge/request.h"

// A finding in words, and as JSON.
namespace tensorloupe::hunt {

struct Wording {
  std::string cause;     // "computed", "input", "differs" or "wrong"
  std::string headline;  // It follows the operation's name: "made a NaN".
  std::string explanation;
  std::vector<std::string> notes;
  std::string collective;  // The one that brought the bad input, if any did.
  std::string remedy;
};
Wording wording_of(const Finding& finding, const Request& request);

// "aten::full 'mask' at train.py:3"
std::string operation_text(const OperationId& operation);

// Its path, with a word before one that starts with a number.
std::string module_text(const std::string& path);

// The first few, as in "aten::add, aten::mm, ...".
std::string first_few(std::vector<std::string> names);

// "3 (aten::mul, aten::add)"
std::string unpaired_text(const Unpaired& unpaired);

// "aten::log made a NaN, as operation 3"
std::string finding_title(const Finding& finding, const Request& request);

// The line that tells a prompt of the names of its tensors. Empty if it has none.
std::string advice_text(const Finding& finding);

// Whole lines.
std::string finding_text(const Finding& finding, const Request& request, int precision);

// The text of its line. Empty if that is not at hand.
std::string source_line(const SourceFrame& frame);

// "model.layers.1.mlp, backward, at step 3". Empty if nothing of that is known.
std::string location_text(const Finding& finding);

json::Json frames_json(const std::vector<SourceFrame>& frames);
std::vector<SourceFrame> frames_in(const json::Json& list);
json::Json finding_json(const Finding& finding, const Request& request);

}  // namespace tensorloupe::hunt
