#include <fmt/core.h>
#include "core/base/text.h"
#include "core/format/number.h"
#include "core/operand/resolve.h"
#include "core/probes/location_probe.h"
#include "core/probes/probes.h"
#include "core/scan/engine/edge_items.h"
#include "core/target/device/device_access.h"

namespace tensorloupe {
namespace {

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

Error unwatchable() {
  return {ErrorKind::Unsupported, "device memory cannot be watched",
          "compare it with a snapshot at later stops, by tensor-save and tensor-diff with --copy"};
}

// The element is read at later stops, so it must end up in a memory that remembers nothing.
class WatchedMemory final : public Memory {
 public:
  WatchedMemory(std::shared_ptr<Memory> checked, std::shared_ptr<Memory> plain)
      : Memory(checked->machine()), checked_(std::move(checked)), plain_(std::move(plain)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    return checked_->read(address, destination);
  }
  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    checked_->open(range, opening);
    if (opening.is_on_gpu) throw unwatchable();
    return plain_;
  }
  bool reaches_gpu() const override { return checked_->reaches_gpu(); }

 private:
  std::shared_ptr<Memory> checked_;
  std::shared_ptr<Memory> plain_;
};

class WatchProbe final : public Probe {
 public:
  WatchProbe(ResolvedTensor element, const Program& program)
      : element_(std::move(element)), run_id_(program.run_id), value_(read_element(element_.view, 0)) {}

  HitResult on_hit(const Program& program, bool /*is_return*/, Context& /*context*/) override {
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
    attempt([&] {
      if (program.state == Program::State::Stopped && program.run_id == run_id_)
        value_ = read_element(element_.view, 0);
    });
  }

  std::string status() const override {
    return fmt::format("{} {}, last read as {}", element_.expression, element_.view.dtype().name,
                       brief(value_, kPrecision));
  }

 private:
  static constexpr int kPrecision = 6;

  ResolvedTensor element_;
  std::uint64_t run_id_;
  Scalar value_;
};

Range place_of(const ResolvedTensor& resolved, Context& context) {
  const TensorView& view = resolved.view;
  require_numbers(view);
  if (view.element_count() != 1) {
    throw Error(ErrorKind::Usage, fmt::format("{} is not one element", short_title(resolved)),
                "give an index for each axis, or use tensor-break --when changed");
  }
  const std::optional<Range> range = view.stored_range();
  const bool has_place = view.memory()->has_program_addresses() ||
                         (view.dtype().bits != 0 && view.encoding() == Encoding::Packed);
  if (!resolved.is_in_program || !range || !has_place)
    throw Error(ErrorKind::Unsupported, "the element has no address of its own in the program",
                "use tensor-break --when changed");
  if (!context.evaluator.is_live())
    throw Error(ErrorKind::Unsupported, "a core file never changes", "run the program");
  return *range;
}

}  // namespace

std::string add_watch_probe(const Operand& element, Probes& probes, Context& context) {
  const Program program = context.debugger.program();
  Evaluator evaluator(
      context.debugger, context.session.settings.direct_read,
      program.memory ? std::make_shared<WatchedMemory>(context.evaluator.memory(), program.memory) : nullptr);
  const ResolvedTensor resolved = [&] {
    try {
      return resolve(element, Context{context.session, evaluator, context.console, context.debugger});
    } catch (const Error& error) {
      const bool is_on_device = error.kind() == ErrorKind::Unsupported || element.options().copy;
      throw is_on_device && is_about_copy(error) ? unwatchable().knowing(error.known()) : error;
    }
  }();
  const Range range = place_of(resolved, context);
  return probes.add(kWatchCommand, std::make_unique<WatchProbe>(resolved, program), [&](ProbeId id) {
    try {
      return context.debugger.breakpoints().watch(range, c_type_of(resolved.view.dtype()), id);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Evaluation) throw;
      throw Error(ErrorKind::Unsupported, fmt::format("cannot watch {}: {}", hex(range.begin), error.what()),
                  "delete another watchpoint, or use tensor-break --when changed");
    }
  });
}

}  // namespace tensorloupe
