#include "core/io/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "core/format/json_parts.h"
#include "core/host/text.h"
#include "core/io/formats.h"
#include "core/io/json_input.h"
#include "core/scan/passes.h"

namespace tensorloupe {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kVersion = 1;
constexpr const char* kLinesName = "trace.jsonl";
constexpr std::uint64_t kMaxLineBytes = 1 << 16;
constexpr std::uint64_t kMaxRecords = 1 << 22;

std::string values_name(std::int64_t number) { return fmt::format("{:06}.npy", number); }

json::Json start_of_record(std::int64_t run, std::int64_t hit) {
  return {{"version", kVersion}, {"run", run}, {"hit", hit}};
}

std::optional<double> number_in(const nlohmann::json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (value.is_string()) return parse_real(value.get<std::string>());
  if (!value.is_array() || value.size() != 2) return std::nullopt;
  return std::hypot(number_in(value[0]).value_or(0), number_in(value[1]).value_or(0));
}

std::string text_in(const nlohmann::json& record, const char* key) {
  if (!record.contains(key) || !record[key].is_string()) throw damaged(fmt::format("it has no {}", key));
  return record[key];
}

nlohmann::json parse_record(const std::string& line) {
  nlohmann::json record = parse_bounded_json(line);
  if (!record.contains("version") || !record["version"].is_number_integer())
    throw damaged("it has no version");
  if (record["version"] != kVersion) {
    throw Error(ErrorKind::BadFile, fmt::format("its format has version {}", record["version"].dump()),
                "use a newer tensorloupe");
  }
  return record;
}

Fingerprint fingerprint_in(const nlohmann::json& record) {
  Fingerprint found{text_in(record, "dtype"), lengths_in(record.value("shape", nlohmann::json()), "shape")};
  const std::string hash = text_in(record, "hash");
  std::from_chars(hash.data(), hash.data() + hash.size(), found.hash, 16);
  const auto add = [&](const std::string& key, const nlohmann::json& value) {
    if (const auto number = number_in(value)) found.numbers.emplace_back(key, *number);
  };
  for (const char* key : {"nan", "posinf", "neginf", "min", "max", "mean", "std", "l2"})
    add(key, record.value(key, nlohmann::json()));
  for (const char* key : {"first", "last"}) {
    const nlohmann::json values = record.value(key, nlohmann::json());
    for (std::size_t i = 0; values.is_array() && i < values.size(); ++i)
      add(fmt::format("{}[{}]", key, i), values[i]);
  }
  return found;
}

// The whole numbers in a file's name.
std::vector<std::int64_t> numbers_in(std::string_view name) {
  std::vector<std::int64_t> numbers;
  for (std::size_t at = 0; (at = name.find_first_of("0123456789", at)) != std::string_view::npos;) {
    const std::size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
    numbers.push_back(parse_integer(name.substr(at, end - at)).value_or(0));
    at = end;
  }
  return numbers;
}

}  // namespace

TraceRecord::TraceRecord(const Heading& heading, std::int64_t run, std::int64_t hit, std::int64_t thread,
                         Job& job) {
  const TensorView view = fetched_if_small(heading.view, job);
  const Tally tally = tally_of(view, job);
  json::Json object = start_of_record(run, hit);
  object["thread"] = thread;
  object["tensor"] = heading.expression;
  object.update(json::describe(heading));
  json::add_tally(object, tally, view);
  object["first"] = json::numbers(first_values(view, tally, job));
  object["last"] = json::numbers(last_values(view, tally, job));
  object["hash"] = fmt::format("{:016x}", hash_of(view, job));
  line_ = json::text(object);
}

TraceRecord::TraceRecord(const Error& error, std::int64_t run, std::int64_t hit) {
  json::Json object = start_of_record(run, hit);
  object["error"] = error.what();
  line_ = json::text(object);
}

Fingerprint TraceRecord::fingerprint() const { return fingerprint_in(parse_record(line_)); }

TraceWriter::TraceWriter(Path folder, bool may_overwrite) : folder_(std::move(folder)) {
  std::error_code ignored;
  for (const std::string& name : {std::string(kLinesName), values_name(1)}) {
    if (fs::exists(folder_ / name, ignored) &&
        (!may_overwrite || !fs::exists(folder_ / kLinesName, ignored))) {
      throw Error(ErrorKind::BadFile, fmt::format("{} exists", (folder_ / name).string()),
                  name == kLinesName ? "give --force to replace that trace, or choose another folder"
                                     : "choose another folder");
    }
  }
}

void TraceWriter::start() {
  std::error_code failure;
  fs::create_directories(folder_, failure);
  if (failure) throw file_error("make the folder", folder_, failure.value());
  // Of an old trace, only the files that it could have written go.
  if (fs::exists(folder_ / kLinesName, failure)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_, failure)) {
      const std::string name = entry.path().filename().string();
      const std::vector<std::int64_t> numbers = numbers_in(name);
      if (numbers.size() == 1 && name == values_name(numbers.front())) fs::remove(entry.path(), failure);
    }
    fs::remove(folder_ / kLinesName, failure);
  }
  journal_.emplace(folder_ / kLinesName);
}

void TraceWriter::write(const TraceRecord& record, const TensorView* values, Job& job) {
  std::string line = record.line();
  if (values != nullptr) {
    const std::string name = values_name(count_ + 1);
    OutputFile file(folder_ / name, false);
    kNpyFormat.write({*values, dtype_to_save(kNpyFormat, values->dtype(), values->shape()), "", false, job},
                     file);
    file.commit();
    line.insert(line.size() - 1, fmt::format(R"(,"values":"{}")", name));
  }
  if (journal_) journal_->write(line + "\n");
  ++count_;
}

TraceReference::TraceReference(Path folder, Job& job) : folder_(std::move(folder)) {
  std::error_code ignored;
  if (fs::exists(folder_ / kLinesName, ignored)) {
    index_lines(folder_ / kLinesName, job);
  } else {
    list_files();
  }
  if (size() == 0) {
    throw Error(ErrorKind::BadFile,
                fmt::format("{} has no records, and no numbered .npy files", folder_.string()),
                "record a good run first, with --to");
  }
}

// A last line without its newline was cut short by a crash, and does not count.
void TraceReference::index_lines(const Path& path, Job& job) {
  const Bytes file = open_file(path);
  job.begin_pass(file.size());
  Cursor cursor(file, job);
  std::string line;
  nlohmann::json run;
  for (std::int64_t number = 1; !cursor.is_at_end();) {
    try {
      line += static_cast<char>(cursor.byte());
      at_most(kMaxLineBytes, line.size(), "bytes in a line");
      if (line.back() != '\n') continue;
      if (!trim(line).empty()) {
        const nlohmann::json record = parse_record(line);
        if (!record.contains("error")) fingerprint_in(record);
        if (const auto now = record.value("run", nlohmann::json()); std::exchange(run, now) != now)
          lines_.clear();
        lines_.push_back(file.part(cursor.position() - line.size(), line.size()));
        at_most(kMaxRecords, lines_.size(), "records");
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Interrupted) throw;
      throw error.within(fmt::format("{}, line {}", path.string(), number));
    }
    line.clear();
    ++number;
  }
}

// A name may have several numbers, as 007_layer2.npy has. The first that no two files share is the one.
void TraceReference::list_files() {
  std::error_code failure;
  std::vector<std::pair<Path, std::vector<std::int64_t>>> named;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, failure)) {
    const std::string name = entry.path().filename().string();
    if (name.ends_with(".npy") && !name.starts_with('.') && !numbers_in(name).empty())
      named.emplace_back(entry.path(), numbers_in(name));
  }
  if (failure) throw file_error("open the folder", folder_, failure.value());

  std::map<std::int64_t, Path> ordered;
  for (std::size_t place = 0; ordered.size() != named.size(); ++place) {
    ordered.clear();
    for (const auto& [path, numbers] : named) {
      if (place >= numbers.size()) {
        throw Error(ErrorKind::BadFile,
                    fmt::format("the numbers of the .npy files in {} give no order", folder_.string()),
                    "give each file a number of its own");
      }
      ordered.emplace(numbers[place], path);
    }
  }
  for (const auto& [number, path] : ordered) {
    if (doubt_.empty() && number - ordered.begin()->first != std::ssize(files_))
      doubt_ = fmt::format("the numbers have a gap before {}, and each hit takes the next file",
                           path.filename().string());
    files_.push_back(path);
  }
}

TraceReference::Expected TraceReference::at(std::int64_t position) const {
  if (lines_.empty()) return {shown_path(files_.at(position)), std::nullopt, files_.at(position)};
  const nlohmann::json record = parse_record(lines_.at(position).text());
  Expected expected{fmt::format("record {} of {}", position + 1, shown_path(folder_))};
  if (record.contains("error"))
    throw Error(ErrorKind::BadFile, expected.name + " holds no tensor: " + text_in(record, "error"),
                "record it again");
  expected.fingerprint = fingerprint_in(record);
  if (record.contains("own_name")) expected.own_name = text_in(record, "own_name");
  // The name comes from a file, and must not lead out of the folder.
  if (record.contains("values")) {
    expected.values = folder_ / Path(text_in(record, "values")).filename();
    expected.name = shown_path(*expected.values);
  }
  return expected;
}

}  // namespace tensorloupe
