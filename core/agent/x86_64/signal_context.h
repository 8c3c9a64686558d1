#pragma once

#include <ucontext.h>

#include "core/agent/own_code.h"
#include "core/hunt/engines/instruction.h"

// A thread's registers, as Linux gives them to a signal's handler.
namespace tensorloupe::agent {

Registers registers_in(const ucontext_t& context);
hunt::TrappedRegisters trapped_registers_in(const ucontext_t& context);

}  // namespace tensorloupe::agent
