/* Starts Python for the core. cffi wraps this file, adding clublas_serve and cffi_start_python. */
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
static const char *start_own_python(const char *executable) {
  PyPreConfig early;
  PyPreConfig_InitIsolatedConfig(&early);
  early.utf8_mode = 1;
  PyStatus status = Py_PreInitialize(&early);
  if (PyStatus_Exception(status)) return status.err_msg;

  struct sigaction interrupt;
  sigaction(SIGINT, NULL, &interrupt);
  PyConfig config;
  PyConfig_InitIsolatedConfig(&config);
  status = PyConfig_SetBytesString(&config, &config.executable, executable);
  if (!PyStatus_Exception(status)) status = initialize(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status)) return status.err_msg ? status.err_msg : "it exited";
  keep_interrupt(&interrupt);
  PyEval_SaveThread();
  return NULL;
}

/* Runs boot.py, and calls its function. */
static int boot(const char *paths, Py_ssize_t size, const char *build, int own_python, const char *head,
                size_t head_size, char *cause, size_t room) {
  const PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *names = Py_BuildValue("{sO}", "__builtins__", PyEval_GetBuiltins());
  Py_XDECREF(names ? PyRun_String(BOOT_SCRIPT, Py_file_input, names, names) : NULL);
  PyObject *function = names && !PyErr_Occurred() ? PyDict_GetItemString(names, "boot") : NULL, *verdict = NULL;
  if (function)
    verdict = PyObject_CallFunction(function, "NsiN", PyBytes_FromStringAndSize(paths, size), build, own_python,
                                    PyBytes_FromStringAndSize(head, head_size));
  int outcome = 1;
  const char *said = "its first script failed";
  if (verdict) PyArg_ParseTuple(verdict, "iy", &outcome, &said);
  snprintf(cause, room, "%s", said);
  PyErr_Clear();
  Py_XDECREF(verdict);
  Py_XDECREF(names);
  PyGILState_Release(gil);
  return outcome;
}

/* `paths` are those of core/environment.h, and `head` is the first request up to its words.
   Gives 0 when ready, 1 if it never will be, -1 if a later try may work. */
__attribute__((visibility("default"))) int clublas_start(const char *paths, size_t size, const char *build, char *cause,
                                                         size_t room, const char *head, size_t head_size) {
  const int own_python = !Py_IsInitialized();
  const char *problem = own_python ? start_own_python(paths) : NULL;
  if (problem) {
    snprintf(cause, room, "%s", problem);
    return 1;
  }
  const int outcome = boot(paths, size, build, own_python, head, head_size, cause, room);
  if (outcome) return outcome;
  snprintf(cause, room, "cffi refused the bridge");
  return cffi_start_python() != 0;
}
