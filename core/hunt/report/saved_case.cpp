#include "core/hunt/report/saved_case.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "core/files/file_formats.h"
#include "core/hunt/report/wording.h"

namespace tensorloupe::hunt {
namespace {

constexpr const char* kDescription = "case.json";

// Several processes may want one at once.
Path claim_folder(const Path& top) {
  constexpr int kMostCases = 32;
  for (int number = 1; number <= kMostCases; ++number) {
    const Path folder = number == 1 ? top : top / std::to_string(number);
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    if (Descriptor(open((folder / kDescription).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))
            .is_open())
      return folder;
    if (errno != EEXIST) throw file_error("write", folder / kDescription, errno);
  }
  throw Error(ErrorKind::Limit, fmt::format("{} has {} already", shown_path(top), kMostCases), "");
}

// safetensors has no complex128, so its parts get an axis.
TensorView storable(const TensorView& view) {
  if (view.dtype().name != "complex128") return view;
  Axes axes = view.axes();
  axes.push_back({2, sizeof(double)});
  return {view.memory(), view.address(), dtype_named("float64"), axes};
}

void write_tensors(const Case& copies, const Path& path) {
  Job job(nullptr, 1);
  ArchiveSaving saving{.open = [&](std::size_t i) { return storable(copies.tensors[i].second); }, .job = job};
  for (std::size_t i = 0; i < copies.tensors.size(); ++i) {
    const TensorView view = saving.open(i);
    saving.members.push_back({copies.tensors[i].first,
                              &dtype_to_save(kSafetensorsFormat, view.dtype(), view.shape()), view.shape()});
  }
  OutputFile file(path, false);
  kSafetensorsFormat.write_archive(saving, file);
  file.commit();
}

void write_text(const std::string& text, const Path& path, bool may_overwrite) {
  OutputFile file(path, may_overwrite);
  file.write(text);
  file.commit();
}

}  // namespace

void require_no_case(const Path& folder) {
  std::error_code failure;
  if (std::filesystem::exists(folder, failure) &&
      !(std::filesystem::is_directory(folder, failure) && std::filesystem::is_empty(folder, failure)))
    throw Error(ErrorKind::Usage, shown_path(folder) + " exists, and is no empty folder",
                "give --save-case a new name, or remove that");
  Path existing = folder;
  while (!std::filesystem::exists(existing, failure) && existing.has_relative_path())
    existing = existing.parent_path();
  if (access((existing / ".").c_str(), W_OK) != 0) throw file_error("write", folder, errno);
}

void save_case(Finding& finding, const Request& request) {
  const std::shared_ptr<const Case> copies = finding.copies;
  Case rest{.notes = copies->notes};
  try {
    const Path folder = claim_folder(absolute_path(request.save_case.value_or("")));
    finding.case_folder = folder.string();
    json::Json description{{"title", finding_title(finding, request)},
                           {"arguments", copies->recipe ? copies->recipe->arguments : json::Json()}};
    description.update(finding_json(finding, request));
    write_text(json::text(description) + "\n", folder / kDescription, true);
    write_tensors(*copies, folder / "operands.safetensors");
    if (copies->recipe && copies->recipe->script != nullptr)
      write_text(copies->recipe->script(description), folder / "replay.py", false);
  } catch (const Error& error) {
    rest.notes.push_back(
        fmt::format("the case is not {}: {}", finding.case_folder.empty() ? "saved" : "whole", error.what()));
  }
  finding.copies = std::make_shared<const Case>(std::move(rest));
}

}  // namespace tensorloupe::hunt
