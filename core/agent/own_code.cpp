#include "core/agent/own_code.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <elfutils/version.h>

#include <algorithm>
#include <ranges>

#include "core/base/text.h"
#include "core/hunt/engines/program_site.h"
#include "core/io/file.h"
#include "core/target/linux/dwarf_dies.h"

namespace tensorloupe::agent {
namespace {

int map_elf(Dwfl_Module* /*module*/, void** /*data*/, const char* path, Dwarf_Addr /*base*/, char** /*name*/,
            Elf** elf) {
  const Descriptor file = Descriptor::for_reading(path);
  *elf = file.is_open() ? elf_begin(file.number(), ELF_C_READ_MMAP, nullptr) : nullptr;
  if (*elf != nullptr) elf_cntl(*elf, ELF_C_FDREAD);
  return -1;
}

// libdw's own search would keep a descriptor, and may go to the network.
constexpr Dwfl_Callbacks kFiles{.find_elf = map_elf, .find_debuginfo = [](auto...) { return -1; }};

std::string readable(const char* symbol) {
  const std::string_view name(symbol, std::strcspn(symbol, ".@"));
  const std::string whole = name.starts_with("_Z") ? demangled(name) : "";
  return whole.empty() ? std::string(name) : whole;
}

// Clang writes no table of the units' addresses.
std::optional<Dwarf_Die> unit_at(Dwarf* dwarf, Dwarf_Addr pc) {
  Dwarf_Die unit;
  if (dwarf_addrdie(dwarf, pc, &unit) != nullptr) return unit;
  for (Dwarf_CU* next = nullptr;
       dwarf_get_units(dwarf, next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
    if (dwarf_haspc(&unit, pc) > 0) return unit;
  }
  return std::nullopt;
}

// The outermost comes first.
void add_inlined_calls(Dwarf_Die scope, Dwarf_Addr pc, int depth, std::vector<Dwarf_Die>& calls) {
  for_each_child(scope, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if (depth == kMostNestedScopes || (tag != DW_TAG_namespace && dwarf_haspc(&child, pc) <= 0)) return;
    if (tag == DW_TAG_inlined_subroutine) calls.push_back(child);
    add_inlined_calls(child, pc, depth + 1, calls);
  });
}

// Adds the source line to the one frame, and puts those of inlined calls before it.
void add_sources(Dwfl_Module* module, std::vector<StackFrame>& frames) {
  Dwarf_Addr bias = 0;
  Dwarf* const dwarf = dwfl_module_getdwarf(module, &bias);
  const Dwarf_Addr pc = frames.front().pc.value - bias;
  std::optional<Dwarf_Die> unit = dwarf == nullptr ? std::nullopt : unit_at(dwarf, pc);
  if (!unit) return;
  Dwarf_Attribute attribute;
  const char* const folder = dwarf_formstring(dwarf_attr(&*unit, DW_AT_comp_dir, &attribute));
  const auto place = [&](const char* file, std::int64_t line) {
    frames.front().file = file == nullptr ? "" : Path(folder == nullptr ? "" : folder) / file;
    frames.front().line = line;
  };
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&*unit, &files, nullptr);
  std::vector<Dwarf_Die> calls;
  add_inlined_calls(*unit, pc, 0, calls);
  for (Dwarf_Die& call : calls) {
    place(dwarf_filesrc(files, constant_of(call, DW_AT_call_file).value_or(0), nullptr, nullptr),
          constant_of(call, DW_AT_call_line).value_or(0));
    const char* const linked = dwarf_formstring(dwarf_attr_integrate(&call, DW_AT_linkage_name, &attribute));
    frames.insert(frames.begin(), {.pc = frames.front().pc,
                                   .function = linked != nullptr ? without_parameters(readable(linked))
                                                                 : std::string(name_of_die(call)),
                                   .module = frames.front().module,
                                   .is_inlined = true});
  }
  int number = 0;
  if (Dwarf_Line* const line = dwarf_getsrc_die(&*unit, pc);
      line != nullptr && dwarf_lineno(line, &number) == 0)
    place(dwarf_linesrc(line, nullptr, nullptr), number);
}

}  // namespace

void OwnCode::update(std::span<const LoadedModule> modules) {
  std::vector<Module> now;
  for (const LoadedModule& loaded : modules) {
    const auto same = std::ranges::find(modules_, loaded.key, &Module::key);
    std::error_code ignored;
    now.push_back(same != modules_.end()
                      ? std::move(*same)
                      : Module{std::filesystem::absolute(loaded.path, ignored),
                               {{loaded.begin}, static_cast<std::int64_t>(loaded.end - loaded.begin)},
                               loaded.key});
  }
  modules_ = std::move(now);
  is_open_ = false;
  frames_.clear();
  addresses_.clear();
}

void OwnCode::open() {
  static constexpr Dwfl_Thread_Callbacks kThread{
      .next_thread = [](auto...) { return 0; },
      .get_thread = [](Dwfl*, pid_t, void* self, void** thread) { return *thread = self, true; },
      .memory_read =
          [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
            return !static_cast<OwnCode*>(self)->memory_.read({address},
                                                              std::as_writable_bytes(std::span(word, 1)));
          },
      .set_initial_registers =
          [](Dwfl_Thread* thread, void* self) {
            const Registers& registers = *static_cast<OwnCode*>(self)->registers_;
            dwfl_thread_state_register_pc(thread, registers.back());
            if (const Dwarf_Word bits = signature_bits(); bits != 0 && _ELFUTILS_PREREQ(0, 192))
              dwfl_thread_state_registers(thread, -2, 1, &bits);
            return dwfl_thread_state_registers(thread, 0, registers.size(), registers.data());
          }};
  if (std::exchange(is_open_, true)) return;
  const bool is_first = dwfl_ == nullptr;
  if (is_first) dwfl_ = dwfl_begin(&kFiles);
  dwfl_report_begin(dwfl_);
  for (Module& module : modules_)
    module.opened =
        dwfl_report_module(dwfl_, module.path.c_str(), module.place.begin.value, module.place.end().value);
  dwfl_report_end(dwfl_, nullptr, nullptr);
  if (is_first) dwfl_attach_state(dwfl_, nullptr, 1, &kThread, this);
}

std::string OwnCode::module_at(Address address) const {
  const auto found =
      std::ranges::find_if(modules_, [&](const Module& one) { return one.place.contains({address, 1}); });
  return found == modules_.end() ? "" : found->path;
}

// libdw itself goes through all of them at each look-up.
const std::vector<OwnCode::Symbol>& OwnCode::symbols_of(Module& module) {
  if (module.symbols) return *module.symbols;
  open();
  std::vector<Symbol> all;
  for (int i = 1, count = dwfl_module_getsymtab(module.opened); i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char* const name =
        dwfl_module_getsym_info(module.opened, i, &symbol, &address, nullptr, nullptr, nullptr);
    const int type = GELF_ST_TYPE(symbol.st_info);
    if (name != nullptr && symbol.st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_OBJECT))
      all.push_back({{{address}, static_cast<std::int64_t>(symbol.st_size)}, name});
  }
  std::ranges::stable_sort(all, {}, [](const Symbol& symbol) { return symbol.place.begin; });
  return module.symbols.emplace(std::move(all));
}

const OwnCode::Symbol* OwnCode::symbol_around(Address address) {
  for (Module& module : modules_) {
    if (!module.place.contains({address, 1})) continue;
    const std::vector<Symbol>& symbols = symbols_of(module);
    const auto after = std::ranges::upper_bound(symbols, address, {},
                                                [](const Symbol& symbol) { return symbol.place.begin; });
    if (after != symbols.begin() && address < std::prev(after)->place.end()) return &*std::prev(after);
  }
  return nullptr;
}

std::optional<Address> OwnCode::find_symbol(const std::string& name) {
  const auto [known, is_new] = addresses_.try_emplace(name);
  for (auto module = modules_.begin(); is_new && !known->second && module != modules_.end(); ++module) {
    for (const Symbol& symbol : symbols_of(*module)) {
      if (std::strcmp(symbol.name, name.c_str()) == 0) known->second = symbol.place.begin;
    }
  }
  return known->second;
}

std::optional<std::string> OwnCode::symbol_at(Address address) {
  const Symbol* const symbol = symbol_around(address);
  return symbol != nullptr && symbol->place.begin == address ? std::optional(readable(symbol->name))
                                                             : std::nullopt;
}

const std::vector<StackFrame>& OwnCode::frames_at(Address pc) {
  const auto [known, is_new] = frames_.try_emplace(pc);
  std::vector<StackFrame>& frames = known->second;
  if (!is_new || module_at(pc) == module_at(hidden_)) return frames;
  const Symbol* const symbol = symbol_around(pc);
  frames = {{.pc = pc,
             .function = symbol == nullptr ? "" : without_parameters(readable(symbol->name)),
             .module = module_at(pc)}};
  if (!frames.front().module.empty()) add_sources(dwfl_addrmodule(dwfl_, pc.value), frames);
  return frames;
}

std::vector<Address> OwnCode::places(const Registers& registers) {
  open();
  registers_ = &registers;
  std::vector<Address> places;
  const auto add = [](Dwfl_Frame* frame, void* list) -> int {
    auto& all = *static_cast<std::vector<Address>*>(list);
    Dwarf_Addr pc = 0;
    bool is_exact = false;
    if (!dwfl_frame_pc(frame, &pc, &is_exact)) return DWARF_CB_ABORT;
    // A return address may belong to the next line.
    all.push_back({pc - (is_exact ? 0 : 1)});
    return std::ssize(all) < hunt::kLongestBacktrace ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  dwfl_getthread_frames(dwfl_, 1, add, &places);
  if (places.empty()) places.push_back({registers.back()});
  return places;
}

std::vector<StackFrame> OwnCode::backtrace(const std::vector<Address>& places) {
  open();
  std::vector<StackFrame> frames;
  for (const Address pc : places) std::ranges::copy(frames_at(pc), std::back_inserter(frames));
  return frames;
}

}  // namespace tensorloupe::agent
