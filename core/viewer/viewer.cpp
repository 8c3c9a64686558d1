#include "core/viewer/viewer.h"

#include "core/viewer/request.h"

namespace tensorloupe::viewer {

Viewer::Viewer(int port, OperandParser parse, std::optional<Session> files)
    : parse_(parse),
      files_(std::move(files)),
      queue_(files_ ? nullptr : std::make_unique<DebuggerQueue>()),
      server_(port, std::bind_front(&Viewer::answer, this)) {}

void Viewer::show(Subject subject) {
  const std::scoped_lock lock(mutex_);
  if (!subject.file) subject.file = subject_.file;
  subject_ = std::move(subject);
  ++subject_number_;
  invalidate();
}

// A file that is being written is left alone until two checks find it the same.
bool Viewer::have_files_changed(StopState& state) {
  const auto start = std::chrono::steady_clock::now();
  if (start < next_file_check_) return false;
  const FileStates files = states_of(with_inner_files(state.info().session.files));
  // A folder may have very many.
  next_file_check_ = start + (10 * (std::chrono::steady_clock::now() - start));
  return std::exchange(seen_files_, files) == files &&
         (files != loaded_files_ || state.has_overwritten_file());
}

bool Viewer::update_state(std::int64_t outdated, bool rereads_files) {
  constexpr std::chrono::milliseconds kBusyTimeout{400};
  const std::scoped_lock updating(update_mutex_);
  const std::shared_ptr<StopState> last = state_;
  if (last && (last->info().id == outdated || have_files_changed(*last))) invalidate();

  std::optional<StopInfo> info;
  const auto capture = [&](const TaskContext& task) {
    if (is_outdated_.exchange(false) || !last || task.generation != last->info().generation)
      info = StopInfo::capture(task);
  };
  if (queue_ && !queue_->run(capture, kBusyTimeout)) return false;
  if (files_ && is_outdated_.exchange(false)) info = {.session = *files_};
  if (!info) return true;

  std::unique_lock lock(mutex_);
  const std::shared_ptr<const FileRows> file = subject_.file;
  const std::int64_t subject_number = subject_number_;
  lock.unlock();
  loaded_files_ = states_of(with_inner_files(info->session.files));
  try {
    const bool is_reloaded = file && (rereads_files || file->is_outdated());
    info->file = is_reloaded ? std::make_shared<const FileRows>(file->choice()) : file;
  } catch (const Error& error) {
    Unchecked unchecked;
    unchecked.add(error.what(), "");
    info->unreadable_file = group_json("list", file->choice().title(), Json::array(), {}, unchecked);
  }

  info->id = last ? last->info().id + 1 : 1;
  info->stop_number = last ? last->info().stop_number : 0;
  if (info->state == "stopped") {
    if (std::exchange(last_stop_, info->generation.stop) != info->generation.stop) ++info->stop_number;
    history_.enter(info->innermost_call, info->stop_number);
    info->call_number = history_.number_of(info->call, info->progress, info->stop_number);
  }
  if (last) last->is_superseded = true;
  lock.lock();
  if (info->file && subject_number == subject_number_) subject_.file = info->file;
  state_ = std::make_shared<StopState>(std::move(*info), queue_.get(), parse_);
  return true;
}

Json Viewer::state_json(const nlohmann::json& body) {
  if (!update_state(body.value("outdated", std::int64_t{0}), body.value("rereads_files", false)))
    return {{"state", "busy"}};
  const std::scoped_lock lock(mutex_);
  const StopInfo& info = state_->info();
  return {{"state", info.state},
          {"moment", info.id},
          {"finding", info.has_stop_names ? info.stop_number : 0},
          {"place", info.location},
          {"subject", {{"number", subject_number_}, {"key", subject_.key}, {"against", subject_.against}}}};
}

Reply Viewer::answer(const std::string& name, const nlohmann::json& body,
                     const std::function<bool()>& is_abandoned) {
  if (name == "palette") return {palette_json()};
  std::unique_lock lock(mutex_);
  const std::shared_ptr<StopState> state = name == "state" ? nullptr : state_;
  const Closeness closeness = subject_.closeness;
  lock.unlock();
  InterruptWhen console([&] { return (state && state->is_superseded) || is_abandoned(); });
  const CancellationScope cancellation(console);
  if (name == "state") return {state_json(body)};
  if (!state || body.at("moment") != state->info().id) throw Cancelled();
  return Request(body, *state, history_, closeness, console).answer(name);
}

}  // namespace tensorloupe::viewer
