#include <fmt/core.h>

#include "core/commands/command.h"
#include "core/commands/resolve.h"
#include "core/format/number.h"
#include "core/host/text.h"
#include "core/scan/edge_items.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kName = "tensor-watch";

// The debugger shows the old and the new value too, so it should get them right where it can.
std::string c_type_of(const Dtype& dtype) {
  if (dtype.kind == NumberKind::Complex && dtype.byte_size > 4)
    return dtype.byte_size == 8 ? "float[2]" : "double[2]";
  if (dtype.format == &kFloat32 || dtype.format == &kFloat64)
    return dtype.byte_size == 4 ? "float" : "double";
  constexpr auto kIntegers = std::to_array({"char", "short", "int", "long long"});
  return fmt::format("{} {}", dtype.kind == NumberKind::Signed && dtype.bits == 0 ? "signed" : "unsigned",
                     kIntegers.at(std::countr_zero(static_cast<std::uint64_t>(dtype.byte_size))));
}

// The element is read at later stops, so it must end up in a memory that remembers nothing.
class WatchedMemory final : public Memory {
 public:
  WatchedMemory(std::shared_ptr<Memory> checked, std::shared_ptr<Memory> plain)
      : Memory(checked->machine()), checked_(std::move(checked)), plain_(std::move(plain)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    return checked_->read(address, destination);
  }
  std::shared_ptr<Memory> open(Range range, Opening& opening) override {
    checked_->open(range, opening);
    if (opening.is_on_gpu)
      throw Error(ErrorKind::Unsupported, "GPU memory cannot be watched", "use tensor-break --when changed");
    return plain_;
  }
  bool reaches_gpu() const override { return checked_->reaches_gpu(); }

 private:
  std::shared_ptr<Memory> checked_;
  std::shared_ptr<Memory> plain_;
};

class WatchProbe final : public Probe {
 public:
  WatchProbe(Heading element, const Program& program)
      : element_(std::move(element)), run_id_(program.run_id), value_(read_element(element_.view, 0)) {}

  Verdict on_hit(const Program& program, bool /*is_return*/, Context& /*context*/) override {
    if (program.run_id != run_id_)
      throw Error(ErrorKind::Unsupported,
                  "it was set in an earlier run, at an address that may now hold anything", "delete it");
    const Scalar old = std::exchange(value_, read_element(element_.view, 0));
    // The other half of a packed byte may be all that changed.
    if (element_.view.dtype().bits != 0 && old == value_) return {};
    const int precision = precision_to_tell_apart(old, value_, kPrecision);
    return {true, printable(fmt::format("{}: {} {}: new value {}, old value {} (when last read)", title(),
                                        element_.expression, element_.view.dtype().name,
                                        brief(value_, precision), brief(old, precision))) +
                      "\n"};
  }

  void refresh(const Program& program) override {
    try {
      if (program.state == Program::State::Stopped && program.run_id == run_id_)
        value_ = read_element(element_.view, 0);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Interrupted) throw;
    }
  }

  std::string status() const override {
    return fmt::format("{} {}, last read as {}", element_.expression, element_.view.dtype().name,
                       brief(value_, kPrecision));
  }

 private:
  static constexpr int kPrecision = 6;

  Heading element_;
  std::uint64_t run_id_;
  Scalar value_;
};

Range place_of(const Heading& heading, Context& context) {
  const TensorView& view = heading.view;
  require_numbers(view);
  if (view.element_count() != 1) {
    throw Error(ErrorKind::Usage, fmt::format("{} is not one element", short_heading(heading)),
                "give an index for each axis, or use tensor-break --when changed");
  }
  const std::optional<Range> range = view.memory()->stored_range(view.extent());
  const bool has_place = view.memory()->has_program_addresses() ||
                         (view.dtype().bits != 0 && !view.memory()->encoding().empty());
  if (!heading.is_in_program || !range || !has_place)
    throw Error(ErrorKind::Unsupported, "the element has no address of its own in the program",
                "use tensor-break --when changed");
  if (!context.evaluator.is_live())
    throw Error(ErrorKind::Unsupported, "a core file never changes", "run the program");
  return *range;
}

std::string run(Arguments& arguments, Context& context) {
  Probes& probes = *context.session.probes;
  if (arguments.is_empty()) return probes.listing(kName);
  if (const auto number = arguments.integer("check", 1, INT64_MAX)) {
    Probe* const probe = probes.find(kName, *number);
    if (probe == nullptr)
      throw Error(ErrorKind::Usage, fmt::format("there is no {} {}", kName, *number),
                  "tensor-watch lists them");
    return probe->last_report = probe->on_hit(context.debugger.program(), false, context).text;
  }
  const Program program = context.debugger.program();
  Evaluator evaluator(
      context.debugger, context.session.settings,
      program.memory ? std::make_shared<WatchedMemory>(context.evaluator.memory(), program.memory) : nullptr);
  const Heading heading = resolve({arguments.expression(), arguments},
                                  {context.session, evaluator, context.console, context.debugger});
  const Range range = place_of(heading, context);
  return probes.add(kName, std::make_unique<WatchProbe>(heading, program), [&](ProbeId id) {
    try {
      return context.debugger.breakpoints().watch(range, c_type_of(heading.view.dtype()), id);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Evaluation) throw;
      throw Error(ErrorKind::Unsupported, fmt::format("cannot watch {}: {}", hex(range.begin), error.what()),
                  "delete another watchpoint, or use tensor-break --when changed");
    }
  });
}

}  // namespace

Command watch_command() {
  return {
      .name = kName,
      .brief = "Stop when one element of a tensor changes.",
      .usage = "TENSOR[i, j] [options]",
      .examples =
          {
              {"t[6, 0]", "who writes the NaN?"},
              {"p[i, j] --shape M,K --dtype bf16", "behind a pointer"},
              {"", "list them, with what each said last"},
          },
      .own_options = {{"check", "N", "report on watchpoint N now, as LLDB does at each hit"}},
      .notes = "It is an ordinary hardware watchpoint, on the element's present address.",
      .run = run,
  };
}

}  // namespace tensorloupe
