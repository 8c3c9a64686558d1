#include "core/probes/location_probe.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/operand/resolve.h"
#include "core/operand/tensor_finder.h"
#include "core/target/device/device_access.h"

namespace tensorloupe {
namespace {

Error no_copy_at_hit() {
  return {ErrorKind::Unsupported, "device memory cannot be copied while the debugger decides whether to stop",
          "use an ordinary breakpoint whose commands run tensor-stats --copy"};
}

}  // namespace

std::string ProbeSite::text() const {
  return fmt::format("{}{} {} {}", operand.text(), glob ? " named " + *glob : "",
                     on_return ? "on return from" : "at", location);
}

LocationProbe::LocationProbe(ProbeSite site) : site_(std::move(site)) {
  if (!site_.on_return && site_.operand.text().find(kReturnName) != std::string::npos)
    throw Error(ErrorKind::Usage, "$return has no value before the function returns", "add --on-return");
  if (site_.operand.options().copy) throw no_copy_at_hit();
}

std::string LocationProbe::install(std::string_view command, std::unique_ptr<LocationProbe> probe,
                                   Probes& probes, Debugger& debugger) {
  const std::string location = probe->site_.location;
  return probes.add(command, std::move(probe), [&](ProbeId id) {
    try {
      return debugger.breakpoints().add(location, id);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Evaluation) throw;
      throw Error(ErrorKind::Usage, fmt::format("cannot break at '{}': {}", location, error.what()),
                  "give a function, or FILE:LINE");
    }
  });
}

std::string LocationProbe::subject() const {
  return site_.text() + (hits_ == 0 ? "" : fmt::format(", after {} hit{}", hits_, hits_ == 1 ? "" : "s"));
}

HitResult LocationProbe::cancelled(std::int64_t hit) {
  return {true, fmt::format("{}, hit {}: interrupted, and not checked{}\n", title(), hit, abandon())};
}

HitResult LocationProbe::failure(std::int64_t hit, const Error& error) {
  missed(hit, error);
  return {true, printable(fmt::format("{}, hit {}: cannot check {}: {}", title(), hit, site_.operand.text(),
                                      error.what())) +
                    "\n"};
}

HitResult LocationProbe::check(std::int64_t hit, const Program& program, const PendingCall* call,
                               Context& context) {
  HitResult result;
  std::int64_t item = 0;
  const bool has_other_threads =
      std::exchange(last_thread_, program.thread_id).value_or(program.thread_id) != program.thread_id ||
      waiting_.threads().size() > waiting_.threads().count(program.thread_id);
  try {
    const auto on_tensor = [&](const ResolvedTensor& resolved) {
      if (call != nullptr) call->require_alive(resolved);
      if (site_.glob && !resolved.annotations.name)
        throw Error(ErrorKind::Usage, resolved.type_name + " has no name of its own", "leave out --name");
      if (site_.glob && !matches_glob(*site_.glob, resolved.annotations.name.value_or(""))) return;
      const HitResult found = inspect({resolved, hit, item++, program.thread_id, has_other_threads}, context);
      result.stop = result.stop || found.stop;
      if (!found.text.empty()) result.text += fmt::format("{}, hit {}: {}", title(), hit, found.text);
    };
    resolve_each(site_.operand, context, on_tensor, [](const Error& error) { throw Error(error); });
  } catch (const Error& error) {
    const bool is_on_device = error.kind() == ErrorKind::Unsupported && is_about_copy(error);
    return {true, result.text + failure(hit, is_on_device ? no_copy_at_hit() : error).text};
  } catch (const Cancelled&) {
    return {true, result.text + cancelled(hit).text};
  }
  if (result.stop && shows_frame())
    result.text += frame_report(
        std::nullopt, call != nullptr ? "its arguments, as they are now" : "in this frame", context);
  return result;
}

void LocationProbe::select_process(const Program& program, Debugger& debugger) {
  if (!waiting_.select_process(program.run_id)) return;
  const auto convention = CallingConvention::of(debugger);
  is_x86_64_ = convention && convention->cpu() == Cpu::X86;
  for (const auto& [name, kind] : kUnwindFunctions) {
    const auto entry = convention || kind == Unwind::Catch ? debugger.find_function(name) : std::nullopt;
    if (entry) waiting_.watch_unwinding(*entry, kind);
  }
}

void LocationProbe::await_return(std::int64_t hit, const Program& program, Context& context) {
  constexpr std::int64_t kMostWaiting = 1 << 14;
  Memory& memory = *context.evaluator.memory();
  auto call = std::make_unique<PendingCall>(site_.operand, context);
  ReturnPoint point{call->call().return_address, call->call().caller_stack_pointer};
  point.is_pushed = is_x86_64_ && point.is_on_stack(memory);
  // Those at this depth or deeper have ended unseen, or by a tail call.
  waiting_.unwind_to(program.thread_id, point.stack_pointer, memory, context.debugger);
  if (waiting_.size() == kMostWaiting) {
    throw Error(ErrorKind::Limit, fmt::format("{} calls have not returned yet", kMostWaiting),
                "break on a line instead of --on-return");
  }
  waiting_.add(program.thread_id, {point, hit, std::move(call)}, context.debugger);
}

HitResult LocationProbe::enter(const Program& program, Context& context) {
  const std::int64_t hit = ++hits_;
  if (!site_.on_return) return check(hit, program, nullptr, context);
  try {
    await_return(hit, program, context);
    return {};
  } catch (const Error& error) {
    return failure(hit, error);
  } catch (const Cancelled&) {
    return cancelled(hit);
  }
}

HitResult LocationProbe::leave(const Program& program, Context& context) {
  for (const auto& [waiting, has_returned] :
       waiting_.on_hit(program.thread_id, *context.evaluator.memory(), context.debugger)) {
    if (!has_returned) continue;
    PendingCall& call = *waiting.call;
    call.attach(context.debugger, context.evaluator.memory());
    Evaluator evaluator(call, context.session.settings.direct_read, context.evaluator.memory());
    Context returned{context.session, evaluator, context.console, call};
    return check(waiting.hit, program, &call, returned);
  }
  return {};
}

HitResult LocationProbe::on_hit(const Program& program, bool is_return, Context& context) {
  if (const auto before = std::exchange(launch_id_, program.launch_id); before != launch_id_) {
    hits_ = 0;
    last_thread_.reset();
    waiting_ = ReturnTracker<Waiting>(id);
    if (before) restart();
  }
  if (site_.on_return) select_process(program, context.debugger);
  return is_return ? leave(program, context) : enter(program, context);
}

}  // namespace tensorloupe
