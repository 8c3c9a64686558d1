// Any bytes, as a core file, give no core, an Error, or a source that lies within the address space.
#include "core/target/core_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

// NOLINTNEXTLINE(misc-use-internal-linkage): libFuzzer calls this.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tensorloupe;
  const Descriptor file(memfd_create("core", 0));
  if (std::cmp_not_equal(write(file.number(), data, size), size)) std::abort();
  const Program program{.memory = std::make_shared<BufferMemory>(Machine{}, std::vector<std::byte>(16)),
                        .core_path = "/proc/self/fd/" + std::to_string(file.number())};
  attempt([&] {
    const std::shared_ptr<CoreFile> core = CoreFile::of(program);
    for (const Address address :
         {Address{0x1000}, Address{0x2ff8}, Address{0x3000}, Address{UINT64_MAX - 1}}) {
      if (!core) break;
      const auto found = core->source_at(address, [](Address) { return Section::None; });
      const auto* const source = std::get_if<CoreFile::Source>(&found);
      if (source != nullptr && source->end < address) std::abort();
    }
  });
  return 0;
}
