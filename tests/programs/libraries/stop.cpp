// Gives a Python script a place to be stopped at.
#include "../oracle.h"

extern "C" void stop() {
  stop_here("main");  // Tests stop on this line.
}
