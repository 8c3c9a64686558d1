#include "core/trace/writer.h"

#include <fmt/core.h>
#include <utility>
#include "core/files/file_formats.h"

namespace tensorloupe {
namespace {

namespace fs = std::filesystem;

std::string values_name(std::int64_t number) { return fmt::format("{:06}.npy", number); }

}  // namespace

TraceWriter::TraceWriter(Path folder, bool may_overwrite) : folder_(std::move(folder)) {
  std::error_code ignored;
  for (const std::string& name : {std::string(kEventsFileName), values_name(1)}) {
    if (fs::exists(folder_ / name, ignored) &&
        (!may_overwrite || !fs::exists(folder_ / kEventsFileName, ignored))) {
      throw Error(ErrorKind::BadFile, fmt::format("{} exists", (folder_ / name).string()),
                  name == kEventsFileName ? "give --force to replace that trace, or choose another folder"
                                          : "choose another folder");
    }
  }
}

void TraceWriter::start() {
  std::error_code failure;
  fs::create_directories(folder_, failure);
  if (failure) throw file_error("make the folder", folder_, failure.value());
  // Of an old trace, only the files that it could have written go.
  if (fs::exists(folder_ / kEventsFileName, failure)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_, failure)) {
      const std::string name = entry.path().filename().string();
      const std::vector<std::int64_t> numbers = numbers_in(name);
      if (numbers.size() == 1 && name == values_name(numbers.front())) fs::remove(entry.path(), failure);
    }
    fs::remove(folder_ / kEventsFileName, failure);
  }
  journal_.emplace(folder_ / kEventsFileName);
}

void TraceWriter::write(std::string event, const TensorView* values, Job& job) {
  if (values != nullptr) {
    const std::string name = values_name(count_ + 1);
    OutputFile file(folder_ / name, false);
    kNpyFormat.write({*values, dtype_to_save(kNpyFormat, values->dtype(), values->shape()), "", false, job},
                     file);
    file.commit();
    event.insert(event.size() - 1, fmt::format(R"(,"values":"{}")", name));
  }
  if (journal_) journal_->write(event + "\n");
  ++count_;
}

Path TraceWriter::latest_values() const { return folder_ / values_name(count_); }

std::int64_t TraceWriter::run_of(std::uint64_t launch_id) {
  return std::exchange(launch_id_, launch_id) == launch_id ? run_ : ++run_;
}

}  // namespace tensorloupe
