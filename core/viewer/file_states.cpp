#include "core/viewer/file_states.h"

#include <sys/stat.h>

#include "core/files/checkpoint_files.h"
#include "core/trace/reader.h"

namespace tensorloupe::viewer {
namespace {

// Not a log, which training may write beside its checkpoint all the time.
bool may_be_shard(const Path& file) {
  return file.extension() == ".json" || std::ranges::any_of(formats_of(file), [](const Format* format) {
           return format->is_archive || format == &kNpyFormat;
         });
}

FileStates::mapped_type state_of(const Path& file) {
  struct stat found{};
  if (stat(file.c_str(), &found) != 0) return {};
#ifdef __APPLE__
  const timespec changed = found.st_ctimespec;
#else
  const timespec changed = found.st_ctim;
#endif
  return {static_cast<std::int64_t>(found.st_ino), found.st_size, changed.tv_sec, changed.tv_nsec};
}

}  // namespace

FileStates states_of(const std::set<Path>& files) {
  FileStates states;
  for (const Path& file : files) states[file] = state_of(file);
  return states;
}

bool have_changed(const FileStates& states) {
  return std::ranges::any_of(states, [](const auto& entry) { return state_of(entry.first) != entry.second; });
}

std::set<Path> with_inner_files(const std::set<Path>& paths) {
  std::set<Path> files = paths;
  std::error_code ignored;
  for (const Path& path : paths) {
    if (std::filesystem::exists(path / kEventsFileName, ignored)) {
      files.insert(path / kEventsFileName);
    } else if (names_several_files(path)) {
      const Path folder = std::filesystem::is_directory(path, ignored) ? path : path.parent_path();
      for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
        if (may_be_shard(entry.path())) files.insert(entry.path());
      }
    }
  }
  return files;
}

std::set<Path> files_with_headers(const Path& path) {
  std::set<Path> files = with_inner_files({path});
  std::erase_if(files, [](const Path& file) {
    std::error_code ignored;
    return file.filename() == kEventsFileName || std::filesystem::is_directory(file, ignored);
  });
  return files;
}

}  // namespace tensorloupe::viewer
