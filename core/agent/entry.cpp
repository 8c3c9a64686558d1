#include <elfutils/libdwfl.h>
#include <unistd.h>

#include "core/agent/call.h"
#include "core/agent/traps.h"

namespace tensorloupe::agent {
namespace {

Agent* the_agent;
thread_local bool is_forking;

constexpr Callbacks kCallbacks{
    .on_modules = [](const LoadedModule* modules,
                     std::size_t count) { the_agent->on_modules({modules, count}); },
    .on_entry = [](CallFrame* frame) { return Call::on_entry(*the_agent, *frame); },
    .on_return = [](CallFrame* frame) { Call::on_return(*frame); },
    .on_unwind = [] { Call::on_unwind(the_agent->preload.thread()); },
    .on_signal =
        [](int number, siginfo_t* sent, void* context) {
          return the_agent->traps->on_signal(number, *sent, *static_cast<ucontext_t*>(context));
        },
    .on_thread = [](void* argument) { return the_agent->traps->on_thread_start(argument); },
    .before_fork =
        [] {
          ThreadState& thread = the_agent->preload.thread();
          is_forking = !thread.is_inside;
          if (is_forking) the_agent->workspace.lock(thread);
        },
    .after_fork =
        [](bool is_child) {
          if (!is_forking) return;
          the_agent->workspace.unlock(the_agent->preload.thread());
          if (is_child) the_agent->after_fork_in_child();
        },
    .on_exit = [] { the_agent->on_exit(); },
};

}  // namespace

extern "C" [[gnu::visibility("default")]] bool tensorloupe_start_agent(const Preload& preload,
                                                                       Callbacks& callbacks) {
  try {
    // The program may free the list that our C library was given.
    std::vector<char*>& variables = *new std::vector<char*>;
    for (char** entry = *preload.environment; entry != nullptr && *entry != nullptr; ++entry)
      variables.push_back(strdup(*entry));
    variables.push_back(nullptr);
    environ = variables.data();
    // A library's first use of its thread's variables takes the loader's lock, which must not come after
    // ours.
    std::ignore = elf_errno() + dwarf_errno() + dwfl_errno();
    the_agent = new Agent(preload);
    callbacks = kCallbacks;
    return true;
  } catch (const std::exception& exception) {
    preload.append(hunt::Record::Failed, exception.what());
    return false;
  }
}

}  // namespace tensorloupe::agent

// The linker sends the call that runs our static destructors here. The program's threads may outlast that.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void __real___cxa_finalize(void* module);
extern "C" void __wrap___cxa_finalize(void* module) {
  if (tensorloupe::agent::the_agent == nullptr) __real___cxa_finalize(module);
}
// NOLINTEND(bugprone-reserved-identifier)
