// A Python extension to stop in. With PYBIND11 or NANOBIND it also holds their handles, and with the second
// it binds a shortfin array as shortfin does.
#include <Python.h>

#include <thread>

#include "oracle.h"

#ifdef PYBIND11
#include <pybind11/pybind11.h>
#endif
#ifdef NANOBIND
#include <nanobind/nanobind.h>

#include "shortfin.h"
#endif

namespace {

PyObject* inspect(PyObject* /*module*/, PyObject* args) {
  PyObject* const first = PyTuple_GetItem(args, 0);
  const Py_ssize_t count = 0;
  PyObject* const nothing = Py_None;
  auto* const garbage = reinterpret_cast<PyObject*>(&args);
#ifdef PYBIND11
  const auto handle = pybind11::reinterpret_borrow<pybind11::object>(first);
#endif
#ifdef NANOBIND
  const nanobind::object handle = nanobind::borrow(first);
#endif
  stop_here("main");
  Py_RETURN_NONE;
}

PyObject* in_worker(PyObject* /*module*/, PyObject* /*args*/) {
  std::thread([] { stop_here("worker"); }).join();
  Py_RETURN_NONE;
}

PyMethodDef methods[] = {
    {"inspect", inspect, METH_VARARGS, nullptr}, {"in_worker", in_worker, METH_NOARGS, nullptr}, {}};

}  // namespace

#ifdef NANOBIND
NB_MODULE(extension, module) {
  using shortfin::array::device_array;
  PyModule_AddFunctions(module.ptr(), methods);
  nanobind::module_ arrays = module.def_submodule("shortfin");
  const nanobind::class_<shortfin::array::base_array> base(arrays, "base_array");
  const nanobind::class_<device_array, shortfin::array::base_array> derived(arrays, "device_array");
  static const std::vector<float> values{1, 2, 3, 4, 5, 6};
  static device_array kept({{heap_buffer(values.data(), 24)}, {{&kCpu}}}, {2, 3}, kFloat32);
  arrays.def("copied", [] { return kept; });
  arrays.def("referenced", [] { return &kept; }, nanobind::rv_policy::reference);
}
#else
PyMODINIT_FUNC PyInit_extension() {
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "extension", nullptr, -1, methods};
  return PyModule_Create(&definition);
}
#endif
