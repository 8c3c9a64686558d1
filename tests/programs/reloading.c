// Loads a library, calls its `main` with the other arguments, and unloads it; three times over.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char** words) {
  for (int round = 0; round < 3; ++round) {
    void* const library = dlopen(words[1], RTLD_NOW);
    if (library == NULL) return puts(dlerror());
    ((int (*)(int, char**))dlsym(library, "main"))(count - 1, words + 1);
    dlclose(library);
    if (dlopen(words[1], RTLD_NOW | RTLD_NOLOAD) != NULL) return puts("it has stayed");
  }
}
