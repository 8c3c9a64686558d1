#include "core/hunt/engines/children.h"
#include "core/hunt/engines/runtime_hooks.h"

namespace tensorloupe::hunt {
namespace {

void count_child(const std::optional<std::string>& name, Tracer& tracer) {
  if (name) tracer.skip(*name, kChildNotFollowed);
}

Tracer::Handler after_fork(bool is_vfork) {
  return as_handler([is_vfork](RuntimeTracer& tracer) {
    const auto child = static_cast<std::int32_t>(tracer.result());
    if (child > 0) count_child(tracer.local_pid() ? work_in_child(child, is_vfork) : "a child", tracer);
  });
}

// `system` and `popen` come here too.
void on_spawn(RuntimeTracer& tracer) {
  constexpr std::int64_t kMostWords = 4;
  constexpr std::int64_t kMostBytes = 1 << 17;
  Memory& memory = *tracer.stop().scope.memory;
  std::optional<std::string> name = "a child";
  attempt([&] {
    std::vector<std::string> words;
    const Address list{tracer.argument(4)};
    for (std::int64_t i = 0; i < kMostWords && !memory.read_pointer(list + (8 * i)).is_null(); ++i)
      words.push_back(memory.read_text(memory.read_pointer(list + (8 * i)), kMostBytes));
    name = work_in_command(memory.read_text(Address{tracer.argument(1)}, kMostBytes), words);
  });
  if (!name) return;
  tracer.on_return([name](Tracer& after) {
    if (static_cast<std::int32_t>(after.result()) == 0) count_child(name, after);
  });
}

}  // namespace

std::vector<RuntimeHook> child_hooks(const RuntimeHandler& before_fork) {
  const auto on_fork = [before_fork](RuntimeTracer& tracer) {
    before_fork(tracer);
    tracer.await({.handler = after_fork(false), .unmasks = true});
  };
  return {{{"_Fork", "fork"}, on_fork},
          {{"vfork"}, [](RuntimeTracer& tracer) { tracer.on_return(after_fork(true)); }},
          {{"posix_spawn"}, on_spawn},
          {{"posix_spawnp"}, on_spawn}};
}

}  // namespace tensorloupe::hunt
