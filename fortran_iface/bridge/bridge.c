/* Starts Python for the core. cffi wraps this file, adding clublas_serve and cffi_start_python. */
#include "interpreter.h"

#include <signal.h>

/* Python's signal module takes over Ctrl-C when it is first imported, so that happens here, and is undone. */
static void keep_interrupt(const struct sigaction *programs) {
  Py_XDECREF(PyImport_ImportModule("_signal"));
  PyErr_Clear();
  if (programs->sa_handler == SIG_DFL) sigaction(SIGINT, programs, NULL);
}

/* Even an isolated Python lets two variables replace its executable, so they are hidden while it starts. */
static PyStatus initialize(const PyConfig *config) {
  const char *const names[] = {"PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__"};
  char *values[2];
  for (int i = 0; i < 2; i++)
    if ((values[i] = getenv(names[i]) ? strdup(getenv(names[i])) : NULL)) unsetenv(names[i]);
  const PyStatus status = Py_InitializeFromConfig(config);
  for (int i = 0; i < 2; i++) {
    if (values[i]) setenv(names[i], values[i], 1);
    free(values[i]);
  }
  return status;
}

/* Isolated: the environment, the working folder, the locale, signals and C's streams play no part. */
static const char *start_own_python(void) {
  PyPreConfig early;
  PyPreConfig_InitIsolatedConfig(&early);
  early.utf8_mode = 1;
  PyStatus status = Py_PreInitialize(&early);
  if (PyStatus_Exception(status)) return status.err_msg;
  if (access(PYTHON_EXECUTABLE, F_OK)) return PYTHON_EXECUTABLE " is gone";

  struct sigaction interrupt;
  sigaction(SIGINT, NULL, &interrupt);
  PyConfig config;
  PyConfig_InitIsolatedConfig(&config);
  status = PyConfig_SetBytesString(&config, &config.executable, PYTHON_EXECUTABLE);
  if (!PyStatus_Exception(status)) status = initialize(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status)) return status.err_msg ? status.err_msg : "it exited";
  keep_interrupt(&interrupt);
  PyEval_SaveThread();
  return NULL;
}

/* Runs boot.py.fypp, which leaves its verdict in `outcome` and `cause`. */
static int boot(int own_python, char *cause, size_t size) {
  const PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *names = Py_BuildValue("{sOsi}", "__builtins__", PyEval_GetBuiltins(), "own_python", own_python);
  PyObject *done = names ? PyRun_String(BOOT_SCRIPT, Py_file_input, names, names) : NULL;
  const int outcome = done ? (int)PyLong_AsLong(PyDict_GetItemString(names, "outcome")) : 1;
  snprintf(cause, size, "%s", done ? PyBytes_AsString(PyDict_GetItemString(names, "cause")) : "its first script failed");
  PyErr_Clear();
  Py_XDECREF(done);
  Py_XDECREF(names);
  PyGILState_Release(gil);
  return outcome;
}

/* 0 when ready, 1 when it never will be, -1 when a later try may work. */
__attribute__((visibility("default"))) int clublas_start(char *cause, size_t size) {
  const int own_python = !Py_IsInitialized();
  const char *problem = own_python ? start_own_python() : NULL;
  if (problem) {
    snprintf(cause, size, "%s", problem);
    return 1;
  }
  const int outcome = boot(own_python, cause, size);
  if (outcome) return outcome;
  snprintf(cause, size, "cffi refused the bridge");
  return cffi_start_python() != 0;
}
