#include "core/viewer/viewer.h"

#include <fmt/core.h>

#include "core/api/client.h"
#include "core/base/text.h"
#include "core/operand/file_operand.h"
#include "core/viewer/question.h"
#include "core/viewer/read_only_debugger.h"

namespace tensorloupe::viewer {
namespace {

using namespace std::chrono_literals;

// After this, the page says that the debugger is busy.
constexpr auto kBusyTimeout = 400ms;

class RequestConsole final : public SilentConsole {
 public:
  RequestConsole(CancellationSource& client, const Moment* moment) : client_(client), moment_(moment) {}
  bool interrupted() override { return (moment_ != nullptr && moment_->is_over) || client_.interrupted(); }

 private:
  CancellationSource& client_;
  const Moment* moment_;
};

std::optional<Path> collection_in(const Operand& operand, const Context& context) {
  const OperandOptions& options = operand.options();
  if (!is_whole_file(operand) || options.shape || options.dtype || options.strides || options.order)
    return std::nullopt;
  const Path path = absolute_path(location_of(operand.tree().head).path.string());
  context.on_file(path);
  Job job = context.job();
  return checkpoint::is_collection(path, operand.format(), job) ? std::optional(path) : std::nullopt;
}

}  // namespace

Subject Subject::of(const Operand& operand, const std::optional<std::string>& against,
                    const Closeness& closeness, const Context& context) {
  Subject subject{.closeness = closeness};
  if (const std::optional<Path> path = collection_in(operand, context)) {
    const auto reference =
        against ? collection_in(Operand(file_part(*against) ? *against : "file:" + *against), context)
                : std::nullopt;
    if (against && !reference)
      throw Error(ErrorKind::Usage, "the reference is one tensor, and the other side has many",
                  "pick one with #NAME");
    subject.file =
        std::make_shared<const FileRows>(FileRows::Choice{{*path, operand.format()}, reference, closeness});
    return subject;
  }
  subject.key = operand.text() + operand.options().text();
  subject.against = against.value_or("");
  ReadOnlyDebugger debugger(context.debugger);
  try {
    Client(context.session, {&debugger, &context.console}).run([&](const Context& guarded) {
      if (!against) return require_numbers(resolve(operand, guarded).view);
      subject.against = resolve_pair({operand, *against}, guarded).second.expression;
      // A bare pointer takes the first operand's options.
      if (!attempt([&] { resolve(Operand(subject.against), guarded); }))
        subject.against += operand.options().text();
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NoProcess || context.debugger.process() == nullptr) throw;
  }
  return subject;
}

Viewer::Viewer(int port, OperandParser parse, std::optional<Session> files)
    : parse_(parse),
      files_(std::move(files)),
      queue_(files_ ? nullptr : std::make_unique<DebuggerQueue>()),
      server_(port, [this](const std::string& name, const nlohmann::json& request,
                           CancellationSource& client) { return answer(name, request, client); }) {}

void Viewer::show(Subject subject) {
  const std::scoped_lock lock(mutex_);
  if (!subject.file) subject.file = subject_.file;
  subject_ = std::move(subject);
  ++subject_number_;
  is_outdated_ = true;
}

void Viewer::invalidate() {
  const std::scoped_lock lock(mutex_);
  is_outdated_ = true;
}

// A file that is being written is left alone until it rests.
bool Viewer::have_files_changed(Moment& moment) {
  const auto start = std::chrono::steady_clock::now();
  if (start < next_look_) return false;
  const FileStates files = states_of(with_inner_files(moment.scene().session.files));
  // A folder may have very many.
  next_look_ = start + (10 * (std::chrono::steady_clock::now() - start));
  return std::exchange(seen_files_, files) == files &&
         (files != loaded_files_ || moment.has_overwritten_file());
}

bool Viewer::update_moment(std::int64_t outdated, bool rereads_files) {
  const std::scoped_lock updating(update_mutex_);
  const std::shared_ptr<Moment> last = moment_;
  if (last && (last->number == outdated || have_files_changed(*last))) invalidate();

  std::optional<Moment::Scene> scene;
  const auto take_outdated = [&] {
    const std::scoped_lock lock(mutex_);
    return std::exchange(is_outdated_, false);
  };
  const auto look = [&](const TaskContext& task) {
    if (take_outdated() || !last || task.generation != last->scene().generation)
      scene = Moment::Scene::of(task);
  };
  if (queue_ && !queue_->run(look, kBusyTimeout)) return false;
  if (files_ && take_outdated()) scene = {.session = *files_};
  if (!scene) return true;

  std::unique_lock lock(mutex_);
  std::shared_ptr<const FileRows> file = subject_.file;
  const std::int64_t subject_number = subject_number_;
  lock.unlock();
  loaded_files_ = states_of(with_inner_files(scene->session.files));
  try {
    if (file && (rereads_files || file->is_outdated()))
      file = std::make_shared<const FileRows>(file->choice());
  } catch (const Error& error) {
    Unchecked unchecked;
    unchecked.add(error.what(), "");
    scene->unreadable_file = group_json("list", file->choice().title(), Json::array(), {}, unchecked);
    file.reset();
  }

  const bool is_new_stop = scene->state == "stopped" &&
                           std::exchange(last_stop_, scene->generation.stop) != scene->generation.stop;
  const auto moment = std::make_shared<Moment>(std::move(*scene), queue_.get(), parse_, file);
  moment->number = last ? last->number + 1 : 1;
  moment->stop_number = (last ? last->stop_number : 0) + (is_new_stop ? 1 : 0);
  if (const Moment::Scene& now = moment->scene(); now.state == "stopped") {
    history_.enter(now.innermost_call, moment->stop_number);
    moment->call_number = history_.number_of(now.call, now.progress, moment->stop_number);
  }
  if (last) last->is_over = true;
  lock.lock();
  if (file && subject_number == subject_number_) subject_.file = file;
  moment_ = moment;
  return true;
}

Json Viewer::state(const nlohmann::json& request) {
  if (!update_moment(request.value("outdated", std::int64_t{0}), request.value("rereads_files", false)))
    return {{"state", "busy"}};
  const std::scoped_lock lock(mutex_);
  return {{"state", moment_->scene().state},
          {"moment", moment_->number},
          {"finding", moment_->scene().has_stop_names ? moment_->stop_number : 0},
          {"place", moment_->scene().place},
          {"subject", {{"number", subject_number_}, {"key", subject_.key}, {"against", subject_.against}}}};
}

Reply Viewer::answer(const std::string& name, const nlohmann::json& request, CancellationSource& client) {
  if (name == "palette") return {palette_json()};
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Moment> moment = name == "state" ? nullptr : moment_;
  const Closeness closeness = subject_.closeness;
  lock.unlock();
  RequestConsole console(client, moment.get());
  const CancellationScope cancellation(console);
  if (name == "state") return {state(request)};
  if (!moment || request.at("moment") != moment->number) throw Cancelled();
  return Question(*moment, history_, closeness, console).answer(name, request);
}

}  // namespace tensorloupe::viewer
