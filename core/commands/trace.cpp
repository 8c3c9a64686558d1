#include <fmt/core.h>

#include "core/commands/command.h"
#include "core/commands/location_probe.h"
#include "core/commands/trace_check.h"
#include "core/host/text.h"

namespace tensorloupe {
namespace {

// The debugger's working folder may change before a hit.
Path folder_named(const std::string& typed) {
  std::error_code ignored;
  return std::filesystem::absolute(expanded_path(typed), ignored).lexically_normal();
}

constexpr const char* kThreadsNote =
    "  note: several threads come here, each is a hit, and one may have done only its share; run both with "
    "one\n";

class TraceProbe final : public LocationProbe {
 public:
  TraceProbe(const Arguments& arguments, Context& context)
      : LocationProbe(arguments), tolerance_(arguments), with_values_(arguments.has("values")) {
    const std::optional<std::string> to = arguments.value("to");
    const std::optional<std::string> against = arguments.value("against");
    if (!to && !against)
      throw Error(ErrorKind::Usage, "there is nothing to do at a hit", "add --to DIR or --against DIR");
    if (!to && (with_values_ || arguments.has("force")))
      throw Error(ErrorKind::Usage, "--values and --force are for recording", "add --to DIR");
    if (!against && (tolerance_.rtol || tolerance_.atol))
      throw Error(ErrorKind::Usage, "--rtol and --atol are for comparing", "add --against DIR");
    Job job = context.job();
    if (against) reference_.emplace(folder_named(*against), job);
    if (std::error_code ignored;
        to && reference_ && std::filesystem::equivalent(folder_named(*to), reference_->folder(), ignored))
      throw Error(ErrorKind::Usage, "--to would overwrite the reference", "give another folder");
    if (to) writer_.emplace(folder_named(*to), arguments.has("force"));
  }

  // Only once the breakpoint stands, so that a mistyped command costs no old trace.
  std::string start() {
    if (writer_) writer_->start();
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
  Verdict inspect(const Sample& sample, Context& context) override {
    if (has_ended_) return {};
    const Heading& heading = sample.heading;
    require_numbers(heading.view);
    Job job = context.job();
    std::optional<TraceRecord> made;
    const auto record = [&]() -> const TraceRecord& {
      return made ? *made : made.emplace(heading, run_, sample.hit, sample.thread, job);
    };
    if (writer_) writer_->write(record(), with_values_ ? &heading.view : nullptr, job);

    // From here on this tensor has its place in both sequences, whatever goes wrong.
    const std::int64_t position = position_++;
    if (!reference_) return {};
    if (position >= reference_->size())
      return {true,
              fmt::format("the reference ends after {} tensors, and this run goes on\n", reference_->size())};
    try {
      const TraceFinding finding = check_against(heading, record, reference_->at(position), tolerance_,
                                                 static_cast<int>(context.session.settings.precision), job);
      if (finding.kind == TraceFinding::Kind::CloseByStatistics && unproven_++ != 0) return {};
      if (finding.kind != TraceFinding::Kind::Different) return {false, finding.text};
      return {true, finding.text + (sample.has_other_threads ? kThreadsNote : "")};
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Interrupted) throw;
      return {true, printable(fmt::format("cannot compare {}: {}", heading.expression, error.what())) + "\n"};
    }
  }

  void missed(std::int64_t hit, const Error& error) override {
    if (has_ended_) return;
    ++position_;
    Job job(nullptr, 1);
    if (writer_) writer_->write({error, run_, hit}, nullptr, job);
  }

  // Records pair by their position, so none may follow a gap.
  std::string abandon() override {
    has_ended_ = true;
    return "; the trace ends here, until the program is run again";
  }

  void restart() override {
    has_ended_ = false;
    ++run_;
    position_ = unproven_ = 0;
  }

  ToleranceOptions tolerance_;
  bool with_values_;
  std::optional<TraceWriter> writer_;
  std::optional<TraceReference> reference_;
  bool has_ended_ = false;
  std::int64_t run_ = 1;
  std::int64_t position_ = 0;
  std::int64_t unproven_ = 0;
};

constexpr std::string_view kName = "tensor-trace";

std::string run(Arguments& arguments, Context& context) {
  if (arguments.is_empty()) return context.session.probes->listing(kName);
  auto probe = std::make_unique<TraceProbe>(arguments, context);
  TraceProbe& trace = *probe;
  const std::string line = LocationProbe::install(kName, std::move(probe), context);
  try {
    return line + trace.start();
  } catch (const Error&) {
    context.debugger.breakpoints().remove(trace.id);
    throw;
  }
}

}  // namespace

Command trace_command() {
  return {
      .name = kName,
      .brief = "Record a tensor at each hit, or stop where it first differs from a record.",
      .usage = "LOCATION --tensor TENSOR --to DIR | --against DIR [options]",
      .examples =
          {
              {"layer --on-return --tensor $return --to good --values", "record a good run"},
              {"layer --on-return --tensor $return --against good", "stop at the first difference"},
              {"model.cpp:88 --tensor h --against hooks", "against numbered .npy files from PyTorch"},
              {"", "list them, with what each said last"},
          },
      .own_options = LocationProbe::with_options({
          {"to", "DIR", "write shape, statistics and hash to DIR/trace.jsonl"},
          {"values", "", "save each tensor whole too, as .npy"},
          {"force", "", "replace the trace that is in DIR"},
          {"against", "DIR", "a trace, or a folder of numbered .npy files"},
          ToleranceOptions::kRtol,
          ToleranceOptions::kAtol,
      }),
      .notes =
          "It is an ordinary breakpoint: list, disable and delete it as usual.\nEach hit is on disk before "
          "the program goes on.",
      .run = run,
  };
}

}  // namespace tensorloupe
