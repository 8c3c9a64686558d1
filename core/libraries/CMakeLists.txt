# One line for each library, which names its folder. To remove a library, delete both. Styles are listed in this order.
set(libraries
    standard
    eigen
    torch
    ggml
    onnx
    onnxruntime  # It takes its dtype codes from onnx.
    dlpack
    opencv
    xtensor
    armadillo
    scipy
    fortran
    rust  # It hands the tensors of tch to torch.
    cuda
    hip
    thrust
    marian
    executorch
    pypto
    tensorflow
    shortfin
    mlx
    onednn
    openvino
    tvm  # It hands its tensors to dlpack.
    halide
    kokkos
    arrow
    boost
    gsl
    xsimd
    highway_simd
    std_simd
    jax
    python
)

foreach(name IN LISTS libraries)
  file(GLOB found CONFIGURE_DEPENDS ${name}/*.cpp)
  list(APPEND sources ${found})
  string(APPEND includes "#include \"core/libraries/${name}/library.h\"\n")
  string(APPEND calls "${name}_library(), ")
endforeach()
file(CONFIGURE OUTPUT all_libraries.cpp CONTENT [[@includes@
const std::vector<tensorloupe::Library>& tensorloupe::all_libraries() {
  static const std::vector<Library> all{@calls@};
  return all;
}
]] @ONLY)
add_layer(libraries ${sources} "${CMAKE_CURRENT_BINARY_DIR}/all_libraries.cpp")
