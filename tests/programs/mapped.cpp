// Maps the file named by DATA, so that a test can put any bytes in the program by writing to that file,
// and see there what a command has written.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "oracle.h"

int main() {
  const char* path = std::getenv("DATA");
  const int file = path == nullptr ? -1 : open(path, O_RDWR);
  if (file < 0) return 1;
  const auto* data = static_cast<const unsigned char*>(
      mmap(nullptr, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  stop_here("main");
}
