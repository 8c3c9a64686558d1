// A loop to record and run backwards. The third pass makes a NaN of values[1].
void stop_here(const char* label) {}

void lower(double* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = (values[i] - 1) * (values[i] - 1) / (values[i] - 1);
}

int main(void) {
  double values[2] = {9, 3};
  stop_here("start");
  for (int pass = 0; pass < 3; ++pass) lower(values, 2);
  stop_here("end");
}
