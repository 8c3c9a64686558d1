#include "core/viewer/stop_state.h"

#include <fmt/core.h>

#include "core/api/client.h"
#include "core/base/text.h"
#include "core/viewer/read_only_debugger.h"

namespace tensorloupe::viewer {
namespace {

constexpr std::size_t kMostOpen = 64;
constexpr std::chrono::seconds kTaskTimeout{2};

void locate(StopInfo& info, const Frame& frame, Debugger& debugger) {
  const Program program = debugger.program();
  std::vector<StackFrame> frames;
  if (Process* const process = debugger.process())
    attempt([&] { frames = process->backtrace(program.thread_id, frame.level + 1 + CallId::kOuterFrames); });
  info.call = CallId::of(program, frames, frame.level);
  info.innermost_call = CallId::of(program, frames, 0);
  info.location = printable(frame.function);
  if (std::ssize(frames) <= frame.level) return;
  const StackFrame& own = frames[frame.level];
  if (own.line != 0)
    info.location += printable(fmt::format(" at {}:{}", Path(own.file).filename().string(), own.line));
  info.progress = CallProgress::of(debugger, own.pc, frame.level);
}

}  // namespace

StopInfo StopInfo::capture(const TaskContext& task) {
  StopInfo info{task.generation, task.session};
  const Program::State state =
      task.generation.is_running ? Program::State::Running : task.debugger.program().state;
  info.state = state == Program::State::Running  ? "running"
               : state == Program::State::Absent ? "absent"
                                                 : "stopped";
  if (state == Program::State::Running) return info;
  if (state == Program::State::Stopped) {
    attempt([&] {
      if (const std::optional<Frame> frame = task.debugger.frame(std::nullopt))
        locate(info, *frame, task.debugger);
    });
    info.has_stop_names = task.session.stop_names && task.session.stop_names->hold(task.debugger);
  }
  if (const hunt::Hunt* const hunt = hunt::Hunt::of(task.probes)) {
    auto rows = std::make_shared<HuntRows>(*hunt, info.has_stop_names, info.precision());
    if (!rows->is_empty()) info.hunt = std::move(rows);
  }
  return info;
}

void StopState::check_generation() {
  if (queue_ != nullptr) queue_->run_in(info_.generation, [](const TaskContext& /*task*/) {});
}

bool StopState::has_overwritten_file() {
  const std::scoped_lock lock(mutex_);
  return have_changed(operand_files_) || (info_.file && info_.file->is_overwritten());
}

void StopState::restrict_files(Context& context) {
  context.on_file = [this](const Path& path) {
    if (!info_.session.files.contains(real_path(path))) {
      throw Error(ErrorKind::Usage, fmt::format("the page may not open {}", path.string()),
                  queue_ != nullptr ? "name it in the debugger first, as in tensor-viewer file:PATH"
                                    : "name it on the command line, after --against");
    }
    FileStates states = states_of(files_with_headers(path));
    const std::scoped_lock lock(mutex_);
    operand_files_.merge(states);
  };
}

void StopState::in_debugger(const std::function<void(const Context&)>& work) {
  if (info_.state == "running")
    throw Error(ErrorKind::NoProcess, "the process is running", "interrupt it first");
  queue_->run_in(info_.generation, [&](const TaskContext& task) {
    ReadOnlyDebugger debugger(task, *queue_);
    InterruptWhen deadline([end = std::chrono::steady_clock::now() + kTaskTimeout] {
      return std::chrono::steady_clock::now() > end;
    });
    try {
      Client(info_.session, {&debugger, &deadline}).run([&](Context context) {
        restrict_files(context);
        work(context);
      });
    } catch (const Cancelled&) {
      if (!deadline.interrupted()) throw;
      throw Error(ErrorKind::Limit, "opening it would hold up the debugger",
                  "name a part of it; or in the debugger, keep it with tensor-save --to @NAME");
    }
  });
}

// A file may take long to open, so the debugger's thread gets only what needs it.
ResolvedTensor StopState::resolve_operand(const std::string& line, Console& console) {
  const Operand operand = parse_(line);
  std::optional<ResolvedTensor> tensor;
  const auto work = [&](Context context) {
    restrict_files(context);
    tensor = resolve(operand, context);
  };
  try {
    if (!info_.has_stop_names || line.find('@') == std::string::npos)
      Client(info_.session, {.console = &console}).run(work);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NoProcess || queue_ == nullptr) throw;
  }
  if (!tensor) in_debugger(work);
  if (!tensor) throw Cancelled();
  return *tensor;
}

ResolvedTensor StopState::open(const std::string& key, Console& console, Job& job) {
  std::unique_lock lock(mutex_);
  for (const auto* known : {&listed_, &opened_}) {
    if (const auto found = known->find(key); found != known->end()) return found->second;
  }
  lock.unlock();
  std::optional<ResolvedTensor> tensor;
  if (info_.file) tensor = info_.file->open(key, job);
  if (info_.hunt && !tensor) tensor = info_.hunt->open(key, job);
  if (!tensor) tensor = resolve_operand(key, console);
  lock.lock();
  if (opened_.size() == kMostOpen) opened_.clear();
  return opened_.insert_or_assign(key, *tensor).first->second;
}

void StopState::add_listed(const std::string& key, const ResolvedTensor& tensor) {
  const std::scoped_lock lock(mutex_);
  listed_.insert_or_assign(key, tensor);
}

std::string StopState::identity_of(const std::string& key, const ResolvedTensor& tensor) {
  std::unique_lock lock(mutex_);
  if (!locals_) {
    lock.unlock();
    std::optional<LocalIdentities> locals;
    attempt(
        [&] { in_debugger([&](const Context& context) { locals.emplace(context, info_.call_number); }); });
    // What cannot be told from another object is compared with none.
    if (!locals) return fmt::format("{} at {}", key, info_.id);
    lock.lock();
    locals_ = std::move(locals);
  }
  std::string identity = key + locals_->of(key, tensor);
  // A view stands for its operand, which may name further views.
  auto views = info_.session.views;
  const auto is_named = [&](const auto& entry) {
    return identity.find("@" + entry.first) != std::string::npos;
  };
  for (auto view = views.end(); (view = std::ranges::find_if(views, is_named)) != views.end();
       views.erase(view))
    identity += " " + view->second.text() + locals_->of(view->second.text(), tensor);
  if (const auto& names = info_.session.stop_names;
      info_.has_stop_names && names && std::ranges::any_of(names->tensors, is_named))
    identity += fmt::format(" at stop {}", info_.stop_number);
  return identity;
}

}  // namespace tensorloupe::viewer
