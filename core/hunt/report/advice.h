#pragma once

#include "core/hunt/judge/finding.h"

// What a finding's words add to its cause.
namespace tensorloupe::hunt {

// "reached the loss". Empty if it was not followed.
std::string outcome_text(const Finding& finding);

// The operations on its way there.
std::vector<std::string> trail_lines(const Trail& trail);

// How a branch that was dropped comes back in the backward pass. Empty if that is not the case.
std::vector<std::string> dropped_branch_lines(const Finding& finding);

}  // namespace tensorloupe::hunt
