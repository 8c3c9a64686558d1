#pragma once

#include "core/io/format.h"

namespace tensorloupe {

// Numbers in rows, as numpy.savetxt, pandas, a spreadsheet or a person writes them. docs/files.md has the
// rules.
FileContents list_text_table(const Bytes& file, Job& job);

}  // namespace tensorloupe
