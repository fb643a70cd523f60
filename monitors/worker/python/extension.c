/* txnmon._worker: runs a worker's claims in the interpreter. _worker.pyi describes its calls. */
#include "monitors/worker/python/backend.h"

#include <poll.h>
#include <unistd.h>

#include "monitors/worker/hand_over.h"

enum {
    INTERFACE = 1 /* as in _handler.py, since pip may have installed that from another release */
};

static struct worker worker;
static bool is_finished;

static PyObject *take_over(G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
    int input;
    int output;
    char first;
    if (!PyArg_ParseTuple(arguments, "ii", &input, &output) || !backend_wait(input, POLLIN, true))
        return NULL;
    int link = hand_over_connect(input, output, &first);
    if (link < 0)
        return PyBytes_FromString("");
    if (hand_over_take(link, &worker, backend_wait))
        return PyLong_FromLong(link);
    close(link);
    return PyBytes_FromStringAndSize(&first, 1);
}

static PyObject *serve(G_GNUC_UNUSED PyObject *module, PyObject *arguments)
{
    int link;
    PyObject *run;
    if (!PyArg_ParseTuple(arguments, "iO", &link, &run))
        return NULL;
    worker.kind = &PYTHON_KIND;
    worker.handler = run;
    while (!is_finished) {
        /* After an exception here, between transactions, it may be called again. */
        if (!worker.is_in_hand && !channel_await(worker.channel))
            return NULL;
        is_finished = true;
        if (!worker.is_in_hand && !channel_receive(worker.channel, FRAME_CLAIM, &worker.received))
            hand_over_tell_closed(link);
        else if (!worker_run_claim(&worker, &(GError *){NULL}))
            return NULL;
        else
            is_finished = backend_is_interrupted();
    }
    channel_hang_up(worker.channel);
    return Py_NewRef(Py_None);
}

__attribute__((visibility("default"))) PyObject *PyInit__worker(void);

PyObject *PyInit__worker(void)
{
    static PyMethodDef functions[] = {
        {"take_over", take_over, METH_VARARGS, NULL},
        {"serve", serve, METH_VARARGS, NULL},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "txnmon._worker",
                                     .m_size = -1, .m_methods = functions};
    g_autoptr(PyObject) module = PyModule_Create(&definition);
    if (!module || PyModule_AddIntConstant(module, "INTERFACE", INTERFACE) < 0 ||
        !backend_prepare(&worker))
        return NULL;
    return g_steal_pointer(&module);
}
