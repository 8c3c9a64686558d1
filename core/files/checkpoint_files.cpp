// Hugging Face's index is {"weight_map": {"tensor": "shard", ...}}, in a file such as
// model.safetensors.index.json.
#include "core/files/checkpoint_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/files/quantized_entries.h"
#include "core/io/json_input.h"

namespace tensorloupe {
namespace {

namespace fs = std::filesystem;

bool is_index(const Path& path) {
  const std::string name = path.filename();
  return name.ends_with(".json") && name.find(".index.") != std::string::npos;
}

// NAME-00002-of-00003.EXTENSION
struct PartName {
  static std::optional<PartName> of(const Path& path) {
    const std::string stem = path.stem();
    constexpr std::size_t kLength = std::string_view("-00002-of-00003").size();
    if (stem.size() < kLength) return std::nullopt;
    const std::string end = stem.substr(stem.size() - kLength);
    const std::int64_t number = parse_integer(end.substr(1, 5)).value_or(0);
    const std::int64_t count = parse_integer(end.substr(10)).value_or(0);
    if (number <= 0 || number > count || end != fmt::format("-{:05}-of-{:05}", number, count))
      return std::nullopt;
    return PartName{path.parent_path() / stem.substr(0, stem.size() - kLength), path.extension(), count};
  }

  Path part(std::int64_t number) const {
    return fmt::format("{}-{:05}-of-{:05}{}", start, number, count, extension);
  }

  std::string start;
  std::string extension;
  std::int64_t count;
};

void add_part(TensorFile& whole, TensorFile part) {
  at_most(kMaxEntries, whole.entries.size() + part.entries.size(), "tensors");
  whole.format = part.format;
  whole.parts.push_back(part.path);
  std::ranges::move(part.entries, std::back_inserter(whole.entries));
  const std::string name = part.path.filename();
  for (const Unchecked::Group& group : part.unchecked.groups())
    whole.unchecked.add(group.reason, name, group.count);
  for (const std::string& remark : part.remarks) whole.remarks.push_back(fmt::format("{}: {}", name, remark));
  for (const auto& [key, value] : part.metadata) {
    if (whole.metadata.emplace(key, value).first->second != value)
      whole.other_data.insert(fmt::format("the later parts' values for the metadata '{}'", key));
  }
  whole.other_data.merge(part.other_data);
  whole.data_files.merge(part.data_files);
}

Error foreign_part(const std::string& cause) {
  return {ErrorKind::BadFile, cause, "use the parts of one save"};
}

// Where the parts say which they are, that must agree with their names.
TensorFile read_parts(const Path& path, const PartName& name, const Format* format, Job& job) {
  TensorFile whole{{}, path};
  std::optional<FileContents::Split> first;
  for (std::int64_t number = 1; number <= name.count; ++number) {
    TensorFile part = read_tensor_file(name.part(number), format, job);
    if (number == 1) first = part.split;
    const FileContents::Split split = part.split.value_or(FileContents::Split{1, 1});
    if ((first || part.split) && (split.number != number || split.count != name.count)) {
      throw foreign_part(
          fmt::format("{} says that it is part {} of {}", part.path.string(), split.number, split.count));
    }
    add_part(whole, std::move(part));
  }
  if (!first) return whole;
  if (first->tensor_count && first->tensor_count != std::ssize(whole.entries)) {
    throw foreign_part(fmt::format("{} counts {} tensors in all, and the parts have {}",
                                   name.part(1).string(), *first->tensor_count, whole.entries.size()));
  }
  try {
    require_distinct_names(whole.entries);
  } catch (const Error& error) {
    throw foreign_part(error.within(path.string() + " with its other parts").cause());
  }
  return whole;
}

// The names of the tensors in each shard, sorted.
std::map<Path, std::vector<std::string>> shards_in(const Path& index) {
  const Bytes file = open_file(index);
  std::map<Path, std::vector<std::string>> shards;
  try {
    at_most(kMaxHeaderBytes, file.size(), "bytes");
    const nlohmann::json root = parse_bounded_json(file.text());
    if (!root.contains("weight_map") || !root["weight_map"].is_object() || root["weight_map"].empty())
      throw damaged("it has no weight_map");
    for (const auto& [name, shard] : root["weight_map"].items()) {
      if (!shard.is_string()) throw damaged(fmt::format("it names no file for '{}'", name));
      shards[path_beside(file, shard)].push_back(name);
    }
  } catch (const Error& error) {
    throw error.within(fmt::format("cannot read {} as an index of shards", index.string()));
  }
  return shards;
}

TensorFile read_shards(const Path& index, const Format* format, Job& job) {
  TensorFile whole{{}, index};
  for (const auto& [shard, names] : shards_in(index)) {
    TensorFile part = read_tensor_file(shard, format, job);
    std::vector<bool> is_there(names.size());
    std::vector<Entry> listed;
    for (Entry& entry : part.entries) {
      const auto found = std::ranges::lower_bound(names, entry.name);
      if (found == names.end() || *found != entry.name) {
        whole.unchecked.add("left out, as the index does not list them",
                            fmt::format("{}#{}", shard.filename().string(), entry.name));
        continue;
      }
      is_there[found - names.begin()] = true;
      listed.push_back(std::move(entry));
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!is_there[i]) {
        listed.push_back(refused_entry(
            names[i], {ErrorKind::BadFile,
                       fmt::format("the index puts it in {}, which lacks it", shard.filename().string()),
                       "use the index and the shards of one save"}));
      }
    }
    part.entries = std::move(listed);
    add_part(whole, std::move(part));
  }
  return whole;
}

// Each is opened when it is needed, as there may be more than a process can hold open.
TensorFile read_arrays(const Path& folder, const std::vector<std::string>& names, Job& job) {
  TensorFile whole{{}, folder, &kNpyFormat};
  const auto shared_folder = std::make_shared<const Path>(folder);
  at_most(kMaxEntries, names.size(), "tensors");
  for (const std::string& name : names) {
    job.checkpoint(0);
    attempt([&] {
      if (!kNpyFormat.list(open_file(folder / name), job).unchecked.empty())
        whole.unchecked.add("more bytes follow the array, as after a second save into the same file", name);
    });
    whole.entries.push_back(
        {Path(name).stem(), [shared_folder, name, &job](const Dtype* given) {
           return kNpyFormat.list(open_file(*shared_folder / name), job).entries.front().open(given);
         }});
  }
  return whole;
}

constexpr int kArrays = 2;

// The higher, the likelier it is the folder's model; 0 for a file that is no checkpoint.
int likelihood(const Path& name) {
  const bool is_preferred = name.string().find(".safetensors") != std::string::npos;
  if (is_index(name)) return is_preferred ? 6 : 4;
  const bool is_model = name.stem().string().ends_with("model");
  const std::vector<const Format*> formats = formats_of(name);
  if (formats.empty() || formats.front()->list == nullptr) return 0;
  if (formats.front() == &kNpyFormat) return kArrays;
  if (is_model) return is_preferred ? 5 : 3;
  return std::ranges::count(formats, &kRawFormat) == 0 ? 1 : 0;
}

std::vector<std::string> names_in(const Path& folder, Job& job) {
  std::vector<std::string> names;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != end(entry);
       entry.increment(failure)) {
    job.checkpoint(0);
    if (!entry->path().filename().string().starts_with('.')) names.push_back(entry->path().filename());
  }
  if (failure) throw file_error("open the folder", folder, failure.value());
  std::ranges::sort(names);
  return names;
}

// Those that are likeliest to be the folder's model. The first part stands for a split one.
std::vector<std::string> likeliest(const Path& folder, const std::vector<std::string>& names, Job& job) {
  std::map<int, std::vector<std::string>> found;
  for (const std::string& name : names) found[likelihood(name)].push_back(name);
  found.erase(0);
  if (found.empty()) return {};
  auto& [rank, best] = *found.rbegin();
  if (rank == kArrays) return std::move(best);
  std::set<std::string> firsts;
  for (const std::string& name : best) {
    const std::optional<PartName> part = PartName::of(name);
    if (part || best.size() == 1 || is_index(name) || may_hold_tensors(folder / name, {}, job))
      firsts.insert(part ? part->part(1).string() : name);
  }
  return {firsts.begin(), firsts.end()};
}

std::optional<TensorFile> read_own_layout(const Path& folder, const Format* given, Job& job) {
  for (const Format* format : all_formats()) {
    if (format->list_folder == nullptr || (given != nullptr && given != format)) continue;
    std::optional<FileContents> contents = format->list_folder(folder, job);
    if (!contents) continue;
    TensorFile whole{std::move(*contents), folder, format};
    for (const std::string& file : whole.data_files) whole.parts.push_back(folder / file);
    return whole;
  }
  return std::nullopt;
}

std::vector<std::string> side_files(const Path& folder, const std::vector<std::string>& names,
                                    const std::set<Path>& opened, Job& job) {
  std::vector<std::string> others;
  std::ranges::copy_if(names, std::back_inserter(others),
                       [&](const std::string& name) { return may_hold_tensors(folder / name, opened, job); });
  return others;
}

TensorFile read_likeliest(const Path& folder, const std::vector<std::string>& best, const Format* format,
                          Job& job) {
  if (likelihood(best.front()) == kArrays) return read_arrays(folder, best, job);
  if (best.size() > 1) {
    throw Error(ErrorKind::Usage,
                fmt::format("{} is a folder with several checkpoints: {}", folder.string(), some_of(best, 8)),
                "name one of them");
  }
  const Path first = folder / best.front();
  const std::optional<PartName> part = PartName::of(first);
  return part ? read_parts(first, *part, format, job) : read_checkpoint(first, {format, true}, job);
}

TensorFile read_folder(const Path& folder, const Format* format, Job& job) {
  const std::vector<std::string> names = names_in(folder, job);
  std::optional<TensorFile> own = read_own_layout(folder, format, job);
  const std::vector<std::string> best = own ? std::vector<std::string>() : likeliest(folder, names, job);
  if (!own && best.empty()) {
    const std::vector<std::string> others = side_files(folder, names, {}, job);
    throw Error(ErrorKind::BadFile, folder.string() + " is a folder, and has no checkpoint or .npy file",
                others.empty() ? "name a file" : "name one of " + some_of(others, 6));
  }
  TensorFile whole = own ? std::move(*own) : read_likeliest(folder, best, format, job);
  std::set<Path> opened(whole.parts.begin(), whole.parts.end());
  for (const std::string& name : best) opened.insert(folder / name);
  for (const std::string& name : whole.data_files) opened.insert(folder / Path(name).lexically_normal());
  for (const std::string& name : side_files(folder, names, opened, job))
    whole.unchecked.add("not opened, but in the folder too", name);
  return whole;
}

TensorFile with_other_parts(TensorFile file, Job& job) {
  if (!file.split) return file;
  const std::int64_t count = file.split->count;
  const std::optional<PartName> name = PartName::of(file.path);
  if (name && name->count == count) return read_parts(file.path, *name, file.format, job);
  file.unchecked.add(fmt::format("this is one of {} parts, and its name does not lead to the others", count),
                     "", count - 1);
  return file;
}

}  // namespace

bool names_several_files(const Path& path) {
  std::error_code ignored;
  return is_index(path) || fs::is_directory(path, ignored);
}

TensorFile read_checkpoint(const Path& path, ReadOptions options, Job& job) {
  std::error_code ignored;
  const Format* const format = options.format;
  const bool is_folder = fs::is_directory(path, ignored);
  TensorFile file = is_folder ? read_folder(path, format, job)
                    : is_index(path) && format != &kRawFormat
                        ? read_shards(path, format, job)
                        : with_other_parts(read_tensor_file(path, format, job), job);
  if (!options.is_raw) join_quantized_weights(file, is_folder ? path : path.parent_path(), job);
  return file;
}

TensorFile read_for_entry(const Location& location, ReadOptions options, Job& job) {
  if (names_several_files(location.path)) return read_checkpoint(location.path, options, job);
  TensorFile file = read_tensor_file(location.path, options.format, job);
  if (!options.is_raw) join_quantized_weights(file, location.path.parent_path(), job);
  const bool is_enough = location.entry ? std::ranges::count(file.entries, *location.entry, &Entry::name) != 0
                                        : !file.entries.empty();
  return is_enough ? std::move(file) : with_other_parts(std::move(file), job);
}

}  // namespace tensorloupe
