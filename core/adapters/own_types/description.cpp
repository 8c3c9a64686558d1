#include "core/adapters/own_types/description.h"

#include <fnmatch.h>

#include <mutex>

#include "core/adapters/kit/type_name.h"

namespace tensorloupe {
namespace {

std::mutex descriptions_mutex;
std::shared_ptr<const std::vector<Description>> descriptions;

}  // namespace

void add_descriptions(const std::vector<Description>& more) {
  auto all = std::make_shared<std::vector<Description>>(*all_descriptions());
  for (const Description& description : more) {
    std::erase_if(*all, [&](const Description& old) { return old.name == description.name; });
    all->insert(all->begin(), description);
  }
  const std::scoped_lock lock(descriptions_mutex);
  descriptions = std::move(all);
}

std::shared_ptr<const std::vector<Description>> all_descriptions() {
  const std::scoped_lock lock(descriptions_mutex);
  if (!descriptions) descriptions = std::make_shared<std::vector<Description>>();
  return descriptions;
}

std::shared_ptr<const Description> description_of(const TypeInfo& type) {
  const auto all = all_descriptions();
  for (const Description& description : *all) {
    const bool has_arguments = description.name.find('<') != std::string::npos;
    if (fnmatch(description.name.c_str(), (has_arguments ? type.name : template_name(type.name)).c_str(),
                0) == 0)
      return {all, &description};
  }
  return nullptr;
}

}  // namespace tensorloupe
