#include <Python.h>
#include <omp.h>

static PyObject *count(PyObject *module, PyObject *unused) {
  return PyLong_FromLong(omp_get_max_threads());
}

static PyMethodDef methods[] = {{"count", count, METH_NOARGS, NULL}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "threads", NULL, 0, methods};

PyMODINIT_FUNC PyInit_threads(void) { return PyModule_Create(&definition); }
