// What only one compiler makes: gcc a struct of the other byte order, and clang -O1 a part of an array.
volatile long sink;
__attribute__((noinline)) void stop_here(const char* label) { sink = (long)label; }

#ifndef __clang__
struct __attribute__((scalar_storage_order("big-endian"))) Wire {
  int count;
  float values[2][2];
  short codes[2];
} wire = {1, {{1.5F, 2.5F}, {3, 4}}, {1, -2}};
struct __attribute__((scalar_storage_order("big-endian"))) {
  short codes[2];
} unnamed = {{258, -3}};
char pixels[2] = {200, 1};
#endif

int main(void) {
  long table[4] = {11, 22, 33, 44};
  sink = table[0];
  stop_here("main");
  sink = table[0] + 1;
}
