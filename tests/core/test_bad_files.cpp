// Files that are cut short, and paths that are no files. tests/e2e/test_bad_files.py has the other damage.
#include <sys/stat.h>

#include <catch2/catch.hpp>

#include "core/api/client.h"
#include "tests/core/folder.h"

namespace tensorloupe::test {

TEST_CASE("a file that is cut anywhere is refused by its name") {
  const Folder folder;
  Session session;
  const Client client(session);
  const Operand matrix(folder.put("a.bin", {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}),
                       {.shape = "3,4", .dtype = "f32"});
  std::int64_t formats = 0;
  for (const Format* format : all_formats()) {
    if (format->write == nullptr || format->list == nullptr || format->name == "raw") continue;
    // Cut between two fields, it is still a whole message: one whose values are all zero.
    if (format->name == "tensorproto") continue;
    if (format->name == "csv" || format->name == "mtx") continue;  // Text has no end mark either.
    ++formats;
    const std::string path = folder.path / format->name;
    client.call(save, {matrix, location_to_write(path, format)});
    const Operand cut("file:" + path, {.format = std::string(format->name)});
    CHECK(client.call(stats, {cut}).statistics.tally.count == 12);
    for (auto length = std::filesystem::file_size(path); length-- > 0;) {
      CAPTURE(path, length);
      std::filesystem::resize_file(path, length);
      CHECK_THROWS_WITH(client.call(print, {cut}), Catch::Contains(path));
    }
  }
  CHECK(formats >= 6);
}

TEST_CASE("a path that is no file is refused without waiting") {
  const Folder folder;
  Session session;
  const Client client(session);
  const auto open = [&](const std::string& path) { client.call(resolve, Operand("file:" + path)); };
  CHECK_THROWS_WITH(open(folder.path), Catch::Contains("is a folder"));
  REQUIRE(mkfifo((folder.path / "pipe.npy").c_str(), 0600) == 0);
  CHECK_THROWS_WITH(open(folder.path / "pipe.npy"), Catch::Contains("no regular file"));
  CHECK_THROWS_WITH(open(folder.path), Catch::Contains("no regular file"));
  CHECK_THROWS_WITH(open("absent.npz#q"), Catch::Contains("cannot open absent.npz: No such file") &&
                                              Catch::Contains("starts from /"));
  CHECK_THROWS_WITH(open(""), Catch::Contains("path is empty"));
}

}  // namespace tensorloupe::test
