#pragma once

#include "core/libraries/torch/call.h"

namespace tensorloupe::torch {

// For --save-case: a call's arguments, and how to write a script that repeats it.
Operation::Recipe recipe_of(const Operator& called, CallArguments& arguments, const Scope& scope);

}  // namespace tensorloupe::torch
