#include "core/api/list.h"

#include <fmt/core.h>

#include <filesystem>
#include <regex>
#include <set>

#include "core/cpython/interpreter.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMaxFrames = 1024;

// They are on every stack, and the user's numbers are not in them.
bool is_runtime(const StackFrame& frame) {
  constexpr auto kRuntimes =
      std::to_array<std::string_view>({"ld-", "libc.", "libc-", "libc++", "libgcc_s", "libgomp", "libm.",
                                       "libomp", "libpthread", "libstdc++", "linux-vdso", "[vdso]"});
  const std::string file = std::filesystem::path(frame.module).filename();
  return python::is_interpreter(frame.module) || frame.function == "_start" ||
         frame.function == "<signal handler called>" ||
         std::ranges::any_of(kRuntimes, [&](std::string_view prefix) { return file.starts_with(prefix); });
}

// As a frame of their own, and by the names that serve in that file.
Frame globals_of(const std::string& file, std::int64_t level, Debugger& debugger) {
  static const std::regex unspoken(R"(^::|\(anonymous namespace\)::)");
  Frame frame{level, "globals of " + std::filesystem::path(file).filename().string(), false,
              debugger.globals(level)};
  for (Local& global : frame.locals) global.name = std::regex_replace(global.name, unspoken, "");
  std::ranges::sort(frame.locals, {}, &Local::name);
  return frame;
}

// With `files`, also the globals of each frame's source file, unless it is among them.
void add_stack(TensorFinder& finder, Debugger& debugger, std::int64_t thread,
               std::set<std::string>* files = nullptr) {
  Process* const process = debugger.process();
  const std::vector<StackFrame> stack =
      process == nullptr ? std::vector<StackFrame>() : process->backtrace(thread, kMaxFrames);
  for (std::int64_t level = 0; level < kMaxFrames; ++level) {
    const StackFrame* const known = level < std::ssize(stack) ? &stack[level] : nullptr;
    if (known != nullptr && is_runtime(*known)) {
      if (known->function == "main") return;
      continue;
    }
    const std::optional<Frame> frame = debugger.frame(level);
    if (!frame) return;
    if (known != nullptr && known->file.empty()) {
      const std::string file = std::filesystem::path(known->module).filename();
      finder.note_unsearched(file.empty() ? "frames of unknown code" : "frames of " + file,
                             "they have no debug info");
    }
    finder.add_frame(*frame);
    if (files != nullptr && known != nullptr && !known->file.empty() && files->insert(known->file).second)
      finder.add_frame(globals_of(known->file, level, debugger));
    if (frame->function == "main") return;
  }
  if (debugger.frame(kMaxFrames))
    finder.note_unsearched("the outer frames",
                           fmt::format("the search ended at its limit of {} frames", kMaxFrames));
}

void add_threads(TensorFinder& finder, Debugger& debugger) {
  std::set<std::string> files;
  try {
    const std::vector<Thread> threads = debugger.process()->threads();
    if (threads.empty()) finder.note_unsearched("every stack", "the debugger finds no thread");
    for (const Thread& thread : threads) {
      try {
        if (!thread.is_stopped) throw Error(ErrorKind::NoProcess, "it is running", "");
        debugger.select_thread(thread.id);
        finder.enter_thread(thread.id);
        finder.add_python_frames();
        add_stack(finder, debugger, thread.id, &files);
      } catch (const Error& error) {
        finder.note_unsearched(fmt::format("the rest of thread {}", thread.id), error.what());
      }
    }
  } catch (...) {
    debugger.select_thread(std::nullopt);
    throw;
  }
  debugger.select_thread(std::nullopt);
}

void add_all_frames(TensorFinder& finder, const Context& context) {
  context.evaluator.memory();
  const std::optional<Frame> selected = context.debugger.frame(std::nullopt);
  if (!selected) return;
  finder.add_python_frames();
  add_stack(finder, context.debugger, context.debugger.program().thread_id);
  finder.add_frame({selected->level, selected->function});
  finder.add_views();
}

bool lacks_debug_info(const Frame& frame, Debugger& debugger) {
  if (!frame.locals.empty() || debugger.process() == nullptr) return false;
  const std::vector<StackFrame> stack =
      debugger.process()->backtrace(debugger.program().thread_id, frame.level + 1);
  return frame.level < std::ssize(stack) && stack.back().file.empty() &&
         !python::is_interpreter(stack.back().module);
}

Inventory find_tensors(const ListRequest& request, const Context& context) {
  TensorFinder finder(context, request.glob);
  if (request.gradients) finder.include_gradients();
  if (request.only_bad) finder.keep_only_bad();
  if (request.under) {
    if (request.all_frames || request.all_threads) {
      throw Error(ErrorKind::Usage,
                  fmt::format("--all-{} takes no expression", request.all_threads ? "threads" : "frames"),
                  "leave one of them out");
    }
    finder.add_operand(*request.under);
  } else if (request.all_threads && context.debugger.process() != nullptr) {
    context.evaluator.memory();
    add_threads(finder, context.debugger);
  } else if (request.all_frames) {
    add_all_frames(finder, context);
  } else if (const auto frame = search_selected_frame(finder, context);
             frame && lacks_debug_info(*frame, context.debugger)) {
    finder.note_unsearched("the frame of " + frame->function, "it has no debug info");
  }
  return std::move(finder).finish();
}

}  // namespace

std::optional<Frame> search_selected_frame(TensorFinder& finder, const Context& context) {
  context.evaluator.memory();
  std::optional<Frame> frame = context.debugger.frame(std::nullopt);
  if (!frame) return frame;
  finder.add_frame(*frame);
  finder.add_views();
  finder.add_python_locals();
  return frame;
}

Inventory list(const ListRequest& request, const Context& context) {
  Inventory inventory = find_tensors(request, context);
  if (request.glob && inventory.found_count == 0) {
    inventory.unchecked.add("no tensor has such a name", *request.glob);
    inventory.remarks.emplace_back("no tensor has such a name");
  }
  if (request.only_bad) {
    if (inventory.tensors.empty() && !request.under) {
      inventory.remarks.emplace_back(request.all_threads
                                         ? "globals are searched only in the source files that are on a stack"
                                     : request.all_frames ? "globals and other threads are not searched"
                                                          : "globals and other frames are not searched");
    }
    std::ranges::move(verdict_remarks(inventory), std::back_inserter(inventory.remarks));
  } else if (inventory.found_count == 0 && !request.glob) {
    inventory.remarks.emplace_back("no tensor is here; for a bare pointer, define a tensor-view");
  }
  return inventory;
}

}  // namespace tensorloupe
