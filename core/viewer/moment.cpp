#include "core/viewer/moment.h"

#include <fmt/core.h>

#include "core/api/client.h"
#include "core/base/text.h"
#include "core/hunt/hunt.h"
#include "core/operand/tensor_finder.h"
#include "core/viewer/read_only_debugger.h"

namespace tensorloupe::viewer {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::int64_t kMostRowsOfAVariable = 1024;
constexpr std::size_t kMostOpen = 64;

// The search of a frame gives the debugger back after the first, and gives up on a variable after the second.
constexpr auto kTimeSlice = 10ms;
constexpr auto kTaskTimeout = 2s;

class Deadline final : public SilentConsole {
 public:
  bool interrupted() override { return has_passed(); }
  bool has_passed() const { return Clock::now() > end_; }

 private:
  Clock::time_point end_ = Clock::now() + kTaskTimeout;
};

void locate(Moment::Scene& scene, const Frame& frame, Debugger& debugger) {
  const Program program = debugger.program();
  std::vector<StackFrame> frames;
  if (Process* const process = debugger.process())
    attempt([&] { frames = process->backtrace(program.thread_id, frame.level + 1 + CallId::kOuterFrames); });
  scene.call = CallId::of(program, frames, frame.level);
  scene.innermost_call = CallId::of(program, frames, 0);
  scene.place = printable(frame.function);
  if (std::ssize(frames) <= frame.level) return;
  const StackFrame& own = frames[frame.level];
  if (own.line != 0)
    scene.place += printable(fmt::format(" at {}:{}", Path(own.file).filename().string(), own.line));
  scene.progress = CallProgress::of(debugger, own.pc, frame.level);
}

template <class Named>
Json named_rows(const Named& named) {
  Json rows = Json::array();
  for (const auto& entry : named) rows.push_back({{"name", "@" + entry.first}, {"key", "@" + entry.first}});
  return rows;
}

}  // namespace

Moment::Scene Moment::Scene::of(const TaskContext& task) {
  Scene scene{task.generation, task.session};
  const Program::State state =
      task.generation.is_running ? Program::State::Running : task.debugger.program().state;
  scene.state = state == Program::State::Running  ? "running"
                : state == Program::State::Absent ? "absent"
                                                  : "stopped";
  if (state == Program::State::Running) return scene;
  if (state == Program::State::Stopped) {
    attempt([&] {
      if (const std::optional<Frame> frame = task.debugger.frame(std::nullopt))
        locate(scene, *frame, task.debugger);
    });
    scene.has_stop_names = task.session.stop_names && task.session.stop_names->hold(task.debugger);
  }
  if (const hunt::Hunt* const hunt = hunt::Hunt::of(task.probes)) {
    auto rows = std::make_shared<HuntRows>(*hunt, scene.has_stop_names);
    if (!rows->is_empty()) scene.hunt = std::move(rows);
  }
  return scene;
}

Moment::Moment(Scene scene, DebuggerQueue* queue, OperandParser parse, std::shared_ptr<const FileRows> file)
    : scene_(std::move(scene)), queue_(queue), parse_(parse), file_(std::move(file)) {}

void Moment::confirm() {
  if (queue_ != nullptr) queue_->run_in(scene_.generation, [](const TaskContext& /*task*/) {});
}

bool Moment::has_overwritten_file() {
  const std::scoped_lock lock(mutex_);
  return have_changed(operand_files_) || (file_ && file_->is_overwritten());
}

void Moment::guard_files(Context& context) {
  context.on_file = [this](const Path& path) {
    if (!scene_.session.files.contains(real_path(path))) {
      throw Error(ErrorKind::Usage, fmt::format("the page may not open {}", path.string()),
                  queue_ != nullptr ? "name it in the debugger first, as in tensor-viewer file:PATH"
                                    : "name it on the command line, after --against");
    }
    FileStates states = states_of(files_with_headers(path));
    const std::scoped_lock lock(mutex_);
    operand_files_.merge(states);
  };
}

void Moment::in_debugger(const std::function<void(const Context&)>& work) {
  if (scene_.state == "running")
    throw Error(ErrorKind::NoProcess, "the process is running", "interrupt it first");
  queue_->run_in(scene_.generation, [&](const TaskContext& task) {
    ReadOnlyDebugger debugger(task, *queue_);
    Deadline deadline;
    try {
      Client(scene_.session, {&debugger, &deadline}).run([&](Context context) {
        guard_files(context);
        work(context);
      });
    } catch (const Cancelled&) {
      if (!deadline.has_passed()) throw;
      throw Error(ErrorKind::Limit, "opening it would hold up the debugger",
                  "name a part of it; or in the debugger, keep it with tensor-save --to @NAME");
    }
  });
}

// A file may take long to open, so the debugger's thread gets only what needs it.
ResolvedTensor Moment::resolve_anywhere(const std::string& line, Console& console) {
  const Operand operand = parse_(line);
  std::optional<ResolvedTensor> tensor;
  const auto work = [&](Context context) {
    guard_files(context);
    tensor = resolve(operand, context);
  };
  try {
    if (!scene_.has_stop_names || line.find('@') == std::string::npos)
      Client(scene_.session, {.console = &console}).run(work);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NoProcess || queue_ == nullptr) throw;
  }
  if (!tensor) in_debugger(work);
  if (!tensor) throw Cancelled();
  return *tensor;
}

ResolvedTensor Moment::open(const std::string& key, Console& console, Job& job) {
  std::unique_lock lock(mutex_);
  for (const auto* known : {&listed_, &opened_}) {
    if (const auto found = known->find(key); found != known->end()) return found->second;
  }
  lock.unlock();
  std::optional<ResolvedTensor> tensor;
  for (const RowSource* source : std::array<const RowSource*, 2>{file_.get(), scene_.hunt.get()}) {
    if (source != nullptr && !tensor) tensor = source->open(key, job);
  }
  if (!tensor) tensor = resolve_anywhere(key, console);
  lock.lock();
  if (opened_.size() == kMostOpen) opened_.clear();
  return opened_.insert_or_assign(key, *tensor).first->second;
}

std::string Moment::identity_of(const std::string& key, const ResolvedTensor& tensor) {
  std::unique_lock lock(mutex_);
  if (!locals_) {
    lock.unlock();
    std::optional<LocalIdentities> locals;
    attempt([&] { in_debugger([&](const Context& context) { locals.emplace(context, call_number); }); });
    // What cannot be told from another object is compared with none.
    if (!locals) return fmt::format("{} at {}", key, number);
    lock.lock();
    locals_ = std::move(locals);
  }
  std::string identity = key + locals_->of(key, tensor);
  // A view stands for its operand, which may name further views.
  auto views = scene_.session.views;
  const auto is_named = [&](const auto& entry) {
    return identity.find("@" + entry.first) != std::string::npos;
  };
  for (auto view = views.end(); (view = std::ranges::find_if(views, is_named)) != views.end();
       views.erase(view))
    identity += " " + view->second.text() + locals_->of(view->second.text(), tensor);
  if (const auto& names = scene_.session.stop_names;
      scene_.has_stop_names && names && std::ranges::any_of(names->tensors, is_named))
    identity += fmt::format(" at stop {}", stop_number);
  return identity;
}

std::set<std::string> Moment::listed_objects() {
  std::unique_lock lock(mutex_);
  const auto listed = listed_;
  lock.unlock();
  std::set<std::string> objects;
  for (const auto& [key, tensor] : listed) objects.insert(identity_of(key, tensor));
  return objects;
}

Json Moment::frame_group() {
  Inventory all;
  std::set<std::string> seen;
  for (bool is_done = false; !is_done;) {
    std::string name;
    try {
      in_debugger([&](const Context& context) {
        const std::optional<Frame> frame = context.debugger.frame(std::nullopt);
        const Clock::time_point start = Clock::now();
        for (const Local& local : frame ? frame->locals : std::vector<Local>()) {
          if (!name.empty() && Clock::now() - start > kTimeSlice) return;
          if (!seen.insert(local.name).second) continue;
          name = local.name;
          TensorFinder finder(context, std::nullopt);
          finder.skip_measuring(kMostRowsOfAVariable);
          Frame part{frame->level, frame->function, frame->is_inlined};
          std::ranges::copy_if(frame->locals, std::back_inserter(part.locals),
                               [&](const Local& other) { return other.name == name; });
          finder.add_frame(part);
          finder.move_into(all);
        }
        is_done = true;
      });
    } catch (const Error& error) {
      if (name.empty()) throw;
      all.tensors.push_back({.name = name, .state = error});
    }
  }
  try {
    in_debugger([&](const Context& context) {
      TensorFinder finder(context, std::nullopt);
      finder.skip_measuring(4 * kMostRowsOfAVariable);
      finder.add_python_locals();
      finder.move_into(all);
    });
  } catch (const Error& error) {
    all.unchecked.add(error.what(), "Python's frame");
  }
  Json rows = Json::array();
  const std::scoped_lock lock(mutex_);
  for (const Listed& listed : all.tensors) {
    const std::string key = printable(listed.name);
    Json& row = rows.emplace_back(Json{{"name", key}, {"key", key}});
    if (const auto* measured = std::get_if<Listed::Measured>(&listed.state)) {
      row["signature"] = signature(measured->resolved.view);
      listed_.insert_or_assign(key, measured->resolved);
    } else {
      row["error"] = printable(std::get<Error>(listed.state).what());
    }
  }
  return group_json("list", "Frame", std::move(rows), all.remarks, all.unchecked);
}

Json Moment::groups() {
  Json groups = Json::array();
  const Session& session = scene_.session;
  if (scene_.has_stop_names && session.stop_names)
    groups.push_back(group_json("list", "Finding", named_rows(session.stop_names->tensors)));
  if (scene_.state == "stopped") groups.push_back(frame_group());
  if (!session.views.empty()) groups.push_back(group_json("list", "Views", named_rows(session.views)));
  if (!session.snapshots.empty())
    groups.push_back(group_json("list", "Snapshots", named_rows(session.snapshots)));
  for (const RowSource* source : std::array<const RowSource*, 2>{file_.get(), scene_.hunt.get()}) {
    if (source != nullptr) groups.push_back(source->group(precision()));
  }
  if (scene_.unreadable_file) groups.push_back(*scene_.unreadable_file);
  return groups;
}

}  // namespace tensorloupe::viewer
