// For a system whose programs are not ELF files. Cores and debug info are then read only by the debugger.
#include "core/target/core_file.h"
#include "core/target/debug_info.h"
#include "core/target/loaded_code.h"

namespace tensorloupe {

std::shared_ptr<DebugInfo> DebugInfo::open(const std::string& /*path*/, const std::string& /*build_id*/) {
  return nullptr;
}

bool is_core_of_another(const std::string& /*core*/, const std::string& /*program*/) { return false; }

// NOLINTBEGIN(readability-convert-member-functions-to-static, performance-unnecessary-value-param)
bool CoreFile::read_headers() { return false; }

LoadedCode::LoadedCode(std::string /*path*/, Memory& memory, FindText /*find_text*/)
    : memory_(memory), elf_(nullptr, nullptr) {
  throw Error(ErrorKind::Unsupported, "only a build for Linux reads a library's symbols",
              "use tensor-break on its functions");
}

// With no LoadedCode, nothing calls these.
std::vector<LoadedCode::Symbol> LoadedCode::symbols_starting(std::string_view /*prefix*/) const { return {}; }
std::optional<LoadedCode::Symbol> LoadedCode::symbol(std::string_view /*name*/) const { return {}; }
std::vector<Address> LoadedCode::import_slots(const std::vector<std::string_view>& /*names*/) const {
  return {};
}
std::string_view LoadedCode::section(std::string_view /*name*/) const { return {}; }
Range LoadedCode::text() const { return {}; }
std::uint64_t LoadedCode::bias() const { return 0; }
// NOLINTEND(readability-convert-member-functions-to-static, performance-unnecessary-value-param)

}  // namespace tensorloupe
