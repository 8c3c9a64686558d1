// Runs the model that its argument names, on 0, 1, ... 5.
#include <onnxruntime_cxx_api.h>

#include <array>

int main(int /*count*/, char** arguments) try {
  const Ort::Env environment;
  Ort::Session session(environment, arguments[1], Ort::SessionOptions());
  std::array<float, 6> data{0, 1, 2, 3, 4, 5};
  const std::array<std::int64_t, 2> shape{2, 3};
  const Ort::Value input = Ort::Value::CreateTensor<float>(
      Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault), data.data(), 6, shape.data(), 2);
  const char* const input_name = "x";
  const char* const output_name = "y";
  session.Run(Ort::RunOptions(), &input_name, &input, 1, &output_name, 1);
} catch (const std::exception&) {
  return 1;
}
