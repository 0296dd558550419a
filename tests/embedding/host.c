/* A server that embeds Python: native threads call the engine while two others fork.
 * Usage: host PYTHON FORKS, with guest.py on the module path. */

#include <Python.h>

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLERS = 3, CHILD_SECONDS = 30 };
enum { RAW, RAW_WITH_GIL, THROUGH_PYTHON, KINDS_OF_FORK };

static PyObject *guest;
static int forks;
static atomic_int stopping;
static pthread_barrier_t all_attached;

static void die(const char *reason, int detail) {
    fprintf(stderr, "host: %s %d\n", reason, detail);
    _exit(1);
}

static void call(const char *function, int argument) {
    PyObject *result = PyObject_CallMethod(guest, function, "i", argument);
    if (!result) {
        PyErr_Print();
        die(function, argument);
    }
    Py_DECREF(result);
}

/* Before any fork, because Python 3.11 hangs in the child if another thread was making its state meanwhile. */
static PyThreadState *attach(void) {
    PyGILState_Ensure();
    PyThreadState *state = PyEval_SaveThread();
    pthread_barrier_wait(&all_attached);
    return state;
}

static void *detach(PyThreadState *state) {
    PyEval_RestoreThread(state);
    PyGILState_Release(PyGILState_UNLOCKED);
    return NULL;
}

static void *serve(void *number) {
    PyThreadState *state = attach();
    do {
        PyEval_RestoreThread(state);
        call("serve", (int)(intptr_t)number);
        PyEval_SaveThread();
    } while (!stopping);
    return detach(state);
}

static void fork_once(PyThreadState *state, int kind) {
    if (kind != RAW) PyEval_RestoreThread(state);
    if (kind == THROUGH_PYTHON) PyOS_BeforeFork();
    pid_t child = fork();
    if (child == 0) {
        alarm(CHILD_SECONDS);
        if (kind == THROUGH_PYTHON) {
            PyOS_AfterFork_Child();
            call("in_child", CALLERS);
        }
        _exit(0);
    }
    if (kind == THROUGH_PYTHON) PyOS_AfterFork_Parent();
    if (kind != RAW) PyEval_SaveThread();
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0) die("a child ended with status", status);
}

static void fork_in_every_way(PyThreadState *state) {
    for (int i = 0; i < forks; i++) fork_once(state, i % KINDS_OF_FORK);
}

static void *keep_forking(void *unused) {
    PyThreadState *state = attach();
    fork_in_every_way(state);
    return detach(state);
}

int main(int argc, char **argv) {
    if (argc != 3) die("expected two arguments, got", argc - 1);
    forks = atoi(argv[2]);
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    PyConfig_SetBytesString(&config, &config.program_name, argv[1]);
    PyStatus status = Py_InitializeFromConfig(&config);
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);
    PyConfig_Clear(&config);
    if (!(guest = PyImport_ImportModule("guest"))) {
        PyErr_Print();
        return 1;
    }
    call("start", CALLERS);

    pthread_t callers[CALLERS], forker;
    PyThreadState *state = PyEval_SaveThread();
    pthread_barrier_init(&all_attached, NULL, CALLERS + 2);
    for (intptr_t i = 0; i < CALLERS; i++) pthread_create(&callers[i], NULL, serve, (void *)i);
    pthread_create(&forker, NULL, keep_forking, NULL);
    pthread_barrier_wait(&all_attached);
    fork_in_every_way(state);
    pthread_join(forker, NULL);
    stopping = 1;
    for (int i = 0; i < CALLERS; i++) pthread_join(callers[i], NULL);

    PyEval_RestoreThread(state);
    call("finish", CALLERS);
    return Py_FinalizeEx() < 0;
}
