#include <fmt/core.h>

#include "core/cpython/search.h"
#include "core/operand/python_operand.h"
#include "core/operand/resolve.h"

namespace tensorloupe {
namespace {

using python::TensorSearch;

constexpr int kMostPythonSteps = 8;

TensorSearch::Reach reach_of(bool takes_gradients) {
  return {kMostPythonSteps, FoundTensors::kMaxVisits / 4, FoundTensors::kMaxVisits, takes_gradients, true};
}

// The thread's frames, as the names in an operand see them.
class PythonStack {
 public:
  PythonStack(const OpenContext& context, const python::Release& release)
      : scope_(context.evaluator.scope()), thread_(context.evaluator.python_thread()) {
    if (context.is_at_finding()) thread_.reaches_all_frames = true;
    try {
      frames = python::frames_of(scope_, release, thread_.id);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Evaluation) throw;
    }
  }

  std::size_t nearest() const {
    const auto users = std::ranges::find_if(frames, &python::Frame::is_users);
    return thread_.reaches_all_frames && users != frames.end() ? users - frames.begin() : 0;
  }

  // A variable that another hides is named through its frame.
  void add_to(TensorSearch& search, std::size_t level) const {
    search.add(frames.at(level), [&](const std::string& name, Address object) {
      const bool is_found = level == nearest() || python::variable(scope_, thread_, name).object == object;
      return is_found ? name : fmt::format("(#{}).{}", level, name);
    });
  }

  std::vector<python::Frame> frames;

 private:
  Scope scope_;
  python::Thread thread_;
};

TensorSearch search_into(FoundTensors& found, const python::Release& release, bool takes_gradients) {
  return {release, reach_of(takes_gradients),
          [&](const std::string& path, const std::function<Tensor()>& read) {
            found.add_or_report("py:" + path, [&] {
              const Tensor tensor = read();
              found.add(open_tensor("py:" + path, tensor.annotations.python_class, tensor));
            });
            return !found.is_full();
          }};
}

void note_rest(const TensorSearch& search, FoundTensors& found) {
  for (const std::string& path : search.unsearched())
    found.note_unsearched("py:" + path,
                          "the search ended at a limit or at an unknown object, so name a part");
}

}  // namespace

void search_python_object(const Value& object, const std::string& path, const OpenContext& context,
                          FoundTensors& found) {
  const python::Release release = python::release_of(object.scope());
  TensorSearch search = search_into(found, release, found.takes_gradients);
  search.add({object.scope(), object.address()}, path);

  // The keys of an optimiser's state are parameters, which a model among the variables names best.
  std::optional<TensorSearch> names;
  search.run([&](Address key) {
    if (!names) {
      names.emplace(release, reach_of(false),
                    [](const auto& /*path*/, const auto& /*read*/) { return true; });
      const PythonStack stack(context, release);
      for (std::size_t level = 0; level < stack.frames.size(); ++level) {
        if (level == stack.nearest() || stack.frames[level].is_users()) stack.add_to(*names, level);
      }
      names->run();
    }
    return names->path_of(key);
  });
  note_rest(search, found);
}

void search_python_frames(PythonFrames which, const OpenContext& context, FoundTensors& found) {
  if (!context.debugger.find_symbol("_PyRuntime")) return;
  try {
    const Scope scope = context.evaluator.scope();
    const python::Release release = python::release_of(scope);
    // Each thread has its own rows, so none borrows another's frames.
    if (found.place.thread && python::own_innermost_frame(scope, release, *found.place.thread).is_null())
      return;
    const PythonStack stack(context, release);
    for (std::size_t level = 0; level < stack.frames.size(); ++level) {
      if (which == PythonFrames::Nearest ? level != stack.nearest() : !stack.frames[level].is_users())
        continue;
      found.place.frame = static_cast<std::int64_t>(level);
      found.place.function = "Python " + stack.frames[level].function();
      found.begin(found.place.function);
      TensorSearch search = search_into(found, release, found.takes_gradients || found.place.thread);
      stack.add_to(search, level);
      search.run();
      note_rest(search, found);
    }
    if (which == PythonFrames::Users && !stack.frames.empty())
      found.remark("in Python, only your own frames are searched");
  } catch (const Error& error) {
    found.note_unsearched("Python's frames", error.what());
  }
}

}  // namespace tensorloupe
