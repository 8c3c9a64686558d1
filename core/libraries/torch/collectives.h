#pragma once

#include "core/operations/operations.h"

namespace tensorloupe::torch {

// Where the CPU's process groups, Gloo and MPI, start a collective.
void add_collectives(const LoadedCode& code, std::vector<Site>& sites);

}  // namespace tensorloupe::torch
