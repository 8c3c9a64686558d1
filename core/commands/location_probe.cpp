#include "core/commands/location_probe.h"

#include <fmt/core.h>

#include "core/commands/inventory.h"
#include "core/commands/resolve.h"
#include "core/host/text.h"

namespace tensorloupe {
namespace {

constexpr std::size_t kMostInAReport = 24;

std::string location_in(const Arguments& arguments) {
  if (!arguments.has_text())
    throw Error(ErrorKind::Usage, "no location is named", "give a function, or FILE:LINE");
  std::string location = arguments.expression();
  if (location.find(" if ") != std::string::npos)
    throw Error(ErrorKind::Usage, "a location takes no condition here", "use --when or --name");
  return location;
}

// The bad ones come first, so that they are never among those left out.
std::string frame_report(bool has_returned, Context& context) {
  Surveyor surveyor(context, std::nullopt);
  try {
    if (const std::optional<Frame> frame = context.debugger.frame(std::nullopt)) surveyor.add_frame(*frame);
    surveyor.add_views();
  } catch (const Error& error) {
    return printable(fmt::format("  the frame's tensors are not listed: {}", error.what())) + "\n";
  }
  Inventory inventory = std::move(surveyor).finish();
  std::vector<Listed>& tensors = inventory.tensors;
  if (tensors.empty()) return "";
  std::ranges::stable_partition(tensors, &Listed::is_bad);
  if (tensors.size() > kMostInAReport) {
    inventory.remarks.push_back(fmt::format(
        "and {} more, {} of them bad", tensors.size() - kMostInAReport,
        std::count_if(tensors.begin() + kMostInAReport, tensors.end(), std::mem_fn(&Listed::is_bad))));
    tensors.erase(tensors.begin() + kMostInAReport, tensors.end());
  }
  return (has_returned ? "  its arguments, as they are now:\n" : "  in this frame:\n") +
         inventory_text(inventory, false, static_cast<int>(context.session.settings.precision));
}

}  // namespace

std::vector<Option> LocationProbe::with_options(std::vector<Option> own) {
  own.insert(own.begin(), {"tensor", "TENSOR", "what to check there; of a list of tensors, each one"});
  own.insert(own.end(), {{"on-return", "", "check when the function returns; $return is its result"},
                         {"name", "GLOB", "only where the tensor's own name matches"}});
  return own;
}

LocationProbe::LocationProbe(const Arguments& arguments)
    : location_(location_in(arguments)),
      operand_{arguments.required("tensor", "TENSOR"), arguments},
      on_return_(arguments.has("on-return")),
      glob_(arguments.value("name")) {
  check_syntax(operand_);
  if (!on_return_ && operand_.expression.find(kReturnName) != std::string::npos)
    throw Error(ErrorKind::Usage, "$return has no value before the function returns", "add --on-return");
}

std::string LocationProbe::install(std::string_view command, std::unique_ptr<LocationProbe> probe,
                                   Context& context) {
  const std::string location = probe->location_;
  return context.session.probes->add(command, std::move(probe), [&](ProbeId id) {
    try {
      return context.debugger.breakpoints().add(location, id);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Evaluation) throw;
      throw Error(ErrorKind::Usage, fmt::format("cannot break at '{}': {}", location, error.what()),
                  "give a function, or FILE:LINE");
    }
  });
}

std::string LocationProbe::subject() const {
  return fmt::format("{}{} {} {}{}", operand_.expression, glob_ ? " named " + *glob_ : "",
                     on_return_ ? "on return from" : "at", location_,
                     hits_ == 0 ? "" : fmt::format(", after {} hit{}", hits_, hits_ == 1 ? "" : "s"));
}

Verdict LocationProbe::failure(std::int64_t hit, const Error& error) {
  if (error.kind() == ErrorKind::Interrupted)
    return {true, fmt::format("{}, hit {}: interrupted, and not checked{}\n", title(), hit, abandon())};
  missed(hit, error);
  return {true, printable(fmt::format("{}, hit {}: cannot check {}: {}", title(), hit, operand_.expression,
                                      error.what())) +
                    "\n"};
}

Verdict LocationProbe::check(std::int64_t hit, const Program& program, const PendingCall* call,
                             Context& context) {
  Verdict verdict;
  std::int64_t item = 0;
  const bool has_other_threads =
      std::exchange(last_thread_, program.thread_id).value_or(program.thread_id) != program.thread_id ||
      waiting_.has_other_thread(program);
  try {
    const auto on_tensor = [&](const Heading& heading) {
      if (call != nullptr) call->require_alive(heading.view);
      if (glob_ && !heading.native.name)
        throw Error(ErrorKind::Usage, heading.type_name + " has no name of its own", "leave out --name");
      if (glob_ && !matches_glob(*glob_, heading.native.name.value_or(""))) return;
      const Verdict found = inspect({heading, hit, item++, program.thread_id, has_other_threads}, context);
      verdict.stop = verdict.stop || found.stop;
      if (!found.text.empty()) verdict.text += fmt::format("{}, hit {}: {}", title(), hit, found.text);
    };
    resolve_each(operand_, context, on_tensor, [](const Error& error) { throw Error(error); });
  } catch (const Error& error) {
    return {true, verdict.text + failure(hit, error).text};
  }
  if (verdict.stop && shows_frame()) verdict.text += frame_report(call != nullptr, context);
  return verdict;
}

Verdict LocationProbe::enter(const Program& program, Context& context) {
  const std::int64_t hit = ++hits_;
  if (!on_return_) return check(hit, program, nullptr, context);
  try {
    waiting_.add({hit, std::make_unique<PendingCall>(operand_, context)}, program, id, context);
    return {};
  } catch (const Error& error) {
    return failure(hit, error);
  }
}

Verdict LocationProbe::leave(const Program& program, Context& context) {
  const std::optional<WaitingCalls::Waiting> ended = waiting_.arrive(program, id, context);
  if (!ended) return {};

  PendingCall& call = *ended->call;
  call.attach(context.debugger, context.evaluator.memory());
  Evaluator evaluator(call, context.session.settings, context.evaluator.memory());
  Context returned{context.session, evaluator, context.console, call};
  return check(ended->hit, program, &call, returned);
}

Verdict LocationProbe::on_hit(const Program& program, bool is_return, Context& context) {
  if (const auto before = std::exchange(launch_id_, program.launch_id); before && before != launch_id_) {
    hits_ = 0;
    last_thread_.reset();
    waiting_ = {};
    restart();
  }
  return is_return ? leave(program, context) : enter(program, context);
}

}  // namespace tensorloupe
