#include "core/probes/trace_probe.h"

#include <fmt/core.h>
#include "core/base/text.h"
#include "core/trace/comparison.h"
#include "core/trace/writer.h"

namespace tensorloupe {
namespace {

constexpr const char* kThreadsNote =
    "  note: several threads come here, each is a hit, and one may have done only its share; run both with "
    "one\n";

class TraceProbe final : public LocationProbe {
 public:
  TraceProbe(const TraceRequest& request, const Probes& probes, Context& context)
      : LocationProbe(request.site), tolerance_(request.tolerance), with_values_(request.with_values) {
    Job job = context.job();
    if (request.against) reference_.emplace(absolute_path(*request.against), site().text(), job);
    if (!request.to) return;
    const Path folder = absolute_path(*request.to);
    if (reference_) reference_->refuse_to_overwrite(folder);
    for (const Probe* probe : probes.all()) {
      const auto* const other = dynamic_cast<const TraceProbe*>(probe);
      if (!request.force && other != nullptr && other->writer_ && other->writer_->folder() == folder &&
          other->site().text() != site().text())
        writer_ = other->writer_;
    }
    if (writer_) site_name_ = site().text();
    if (!writer_) writer_ = std::make_shared<TraceWriter>(folder, request.force);
  }

  // Only once the breakpoint stands, so that a mistyped command costs no old trace.
  std::string start() {
    if (writer_ && !writer_->has_started()) writer_->start();
    return reference_ && !reference_->doubt().empty() ? "note: " + printable(reference_->doubt()) + "\n" : "";
  }

  std::string status() const override {
    std::string text = subject();
    if (writer_) text += fmt::format("; {} recorded in {}", writer_->count(), shown_path(writer_->folder()));
    if (reference_)
      text += fmt::format("; {} of {} compared with {}", std::min(position_, reference_->size()),
                          reference_->size(), shown_path(reference_->folder()));
    if (has_ended_) text += "; ended by Ctrl-C";
    if (unproven_ != 0) text += fmt::format(", {} by statistics alone", unproven_);
    return text;
  }

 private:
  EventPlace place_of(std::int64_t hit, std::int64_t thread) {
    return {writer_ ? writer_->run_of(launch_id()) : 1, hit, thread, site_name_};
  }

  HitResult inspect(const Sample& sample, Context& context) override {
    if (has_ended_) return {};
    const ResolvedTensor& resolved = sample.resolved;
    require_numbers(resolved.view);
    Job job = context.job();
    std::optional<std::string> made;
    const auto event = [&]() -> const std::string& {
      return made ? *made : made.emplace(measure_event(resolved, place_of(sample.hit, sample.thread), job));
    };
    if (writer_) writer_->write(event(), with_values_ ? &resolved.view : nullptr, job);

    // From here on this tensor has its place in both sequences, whatever goes wrong.
    const std::int64_t position = position_++;
    if (!reference_) return {};
    if (position >= reference_->size())
      return {true,
              fmt::format("the reference ends after {} tensors, and this run goes on\n", reference_->size())};
    try {
      const TraceEvent expected = reference_->at(position);
      const auto fingerprint = expected.fingerprint ? parse_event(event()).fingerprint : std::nullopt;
      const TraceFinding finding = compare_with_record(resolved, fingerprint, expected, tolerance_, job);
      if (finding.kind == TraceFinding::Kind::CloseByStatistics && unproven_++ != 0) return {};
      const std::string text =
          finding.text ? finding.text(static_cast<int>(context.session.settings.precision)) : "";
      if (finding.kind != TraceFinding::Kind::Different) return {false, text};
      return {true, text + (sample.has_other_threads ? kThreadsNote : "")};
    } catch (const Error& error) {
      return {true,
              printable(fmt::format("cannot compare {}: {}", resolved.expression, error.what())) + "\n"};
    }
  }

  void missed(std::int64_t hit, const Error& error) override {
    if (has_ended_) return;
    ++position_;
    Job job(nullptr, 1);
    if (writer_) writer_->write(failed_event(error, place_of(hit, 0)), nullptr, job);
  }

  // Records pair by their position, so none may follow a gap.
  std::string abandon() override {
    has_ended_ = true;
    return "; the trace ends here, until the program is run again";
  }

  void restart() override {
    has_ended_ = false;
    position_ = unproven_ = 0;
  }

  ToleranceOptions tolerance_;
  bool with_values_;
  std::shared_ptr<TraceWriter> writer_;
  std::string site_name_;  // Empty unless it shares the trace of an earlier probe.
  std::optional<Trace> reference_;
  bool has_ended_ = false;
  std::int64_t position_ = 0;
  std::int64_t unproven_ = 0;
};

}  // namespace

std::string add_trace_probe(const TraceRequest& request, Probes& probes, Context& context) {
  auto probe = std::make_unique<TraceProbe>(request, probes, context);
  TraceProbe& trace = *probe;
  const std::string line = LocationProbe::install(kTraceCommand, std::move(probe), probes, context.debugger);
  try {
    return line + trace.start();
  } catch (const Error&) {
    context.debugger.breakpoints().remove(trace.id);
    throw;
  }
}

}  // namespace tensorloupe
