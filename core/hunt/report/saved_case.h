#pragma once

#include "core/hunt/judge/finding.h"
#include "core/hunt/judge/request.h"
#include "core/io/file.h"

// The folder of --save-case. docs/verifying.md has its files.
namespace tensorloupe::hunt {

// Throws unless the folder is empty, or can be made.
void require_no_case(const Path& folder);

// The first goes into the folder itself, and later ones into "2", "3" and so on inside it. Afterwards the
// finding has its folder, or a note that says why not, and no more copies.
void save_case(Finding& finding, const Request& request);

}  // namespace tensorloupe::hunt
