#include "monitors/worker/python/backend.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>

#include "txnlib/json/render.h"

#define INTERRUPTED                                                                                \
    "a call on the transaction was interrupted, as by a signal, so the attempt cannot go on"

struct backend {
    PyObject base;
    bool is_over;
    PyObject *members; /* all but the records; or NULL until one is needed, or it is over */
    PyObject *records; /* NULL until it is over */
};

/* The interpreter's lock guards all this. Other threads can run in a call, so that has `turn`. */
static struct {
    struct worker *worker;
    PyTypeObject *type;
    PyObject *definition_type;
    PyObject *refusal;
    PyObject *key_name, *records_name, *id_name;
    GPtrArray *pairs;
    sem_t turn;
    bool is_in_call;
    pthread_t caller;
    bool is_interrupted;
} host;

bool backend_wait(int descriptor, short events, bool may_give_up)
{
    for (int ready = 0; ready <= 0;) {
        if (may_give_up && PyErr_CheckSignals() < 0)
            return false;
        if (host.worker->channel)
            channel_dismiss_copy(host.worker->channel); /* a signal's handler may have forked */
        PyThreadState *thread = PyEval_SaveThread();
        ready = poll(&(struct pollfd){.fd = descriptor, .events = events}, 1, -1);
        PyEval_RestoreThread(thread);
    }
    return true;
}

bool backend_is_interrupted(void)
{
    return host.is_interrupted;
}

static bool take_turn(bool may_give_up)
{
    for (int status = sem_trywait(&host.turn); status < 0;) {
        if (may_give_up && PyErr_CheckSignals() < 0)
            return false;
        PyThreadState *thread = PyEval_SaveThread();
        status = sem_wait(&host.turn);
        PyEval_RestoreThread(thread);
    }
    host.is_in_call = true;
    host.caller = pthread_self();
    return true;
}

static void end_turn(void)
{
    objects_forget();
    host.is_in_call = false;
    sem_post(&host.turn);
}

/* Members. */

static const struct report *report_in_hand(void)
{
    return &attempt_txn(host.worker->attempt)->report;
}

/* A collection could run code that lets another thread end the attempt, and free the claim. */
static PyObject *read_records(void)
{
    int collects = PyGC_Disable();
    PyObject *records = objects_from_records(&report_in_hand()->transaction.records);
    if (collects)
        PyGC_Enable();
    return records;
}

static bool read_members(struct backend *backend)
{
    if (backend->members)
        return true;
    struct report report = *report_in_hand();
    report.transaction.records = (struct records){0};
    g_autoptr(json_object) object = render_report(&report);
    PyObject *members = objects_from_json(object);
    Py_XDECREF(backend->members);
    backend->members = members;
    return members != NULL;
}

static PyObject *call_member(PyObject *self, PyObject *name)
{
    struct backend *backend = (struct backend *)self;
    if (name == host.key_name && !backend->is_over)
        return PyUnicode_FromString(report_in_hand()->transaction.key);
    if (name == host.id_name && !backend->is_over)
        return PyLong_FromUnsignedLongLong(report_in_hand()->transaction.id);
    if (name == host.records_name || PyUnicode_Compare(name, host.records_name) == 0)
        return backend->is_over ? Py_NewRef(backend->records) : read_records();
    return !PyErr_Occurred() && read_members(backend) ? PyObject_GetItem(backend->members, name)
                                                      : NULL;
}

static PyObject *call_end_cause(PyObject *self, G_GNUC_UNUSED PyObject *none)
{
    struct attempt *attempt = host.worker->attempt;
    bool is_ended = !((struct backend *)self)->is_over && attempt_is_ended(attempt);
    return objects_from_text(is_ended ? attempt_void_cause(attempt) : NULL);
}

/* Requests. */

static bool begin_call(PyObject *self)
{
    const char *fault = NULL;
    if (channel_is_copy(host.worker->channel))
        fault = "a child process cannot use a transaction; pass it plain values";
    else if (host.is_in_call && pthread_equal(host.caller, pthread_self()))
        fault = INTERRUPTED;
    if (fault)
        PyErr_SetString(PyExc_RuntimeError, fault);
    if (fault || !take_turn(true))
        return false;
    bool is_over = ((struct backend *)self)->is_over;
    if (!is_over && !host.is_interrupted)
        return true;
    end_turn();
    g_autoptr(PyObject) id = call_member(self, host.id_name);
    if (id)
        PyErr_Format(PyExc_RuntimeError,
                     is_over ? "transaction %S is used after its handler returned" : INTERRUPTED,
                     id);
    return false;
}

struct findings {
    const char *file;
    PyObject *value; /* a scan's list; or the one record, once it is found */
};

static bool add_record(struct answer *answer, struct record *record, const char *place,
                       GError **error)
{
    struct findings *found = answer->context;
    PyObject *stored = objects_from_record(record, found->file, host.definition_type, error);
    if (!stored)
        return false;
    if (!found->value) {
        found->value = stored;
        return true;
    }
    g_autoptr(PyObject) item = Py_BuildValue("Ny", stored, place);
    return item && PyList_Append(found->value, item) == 0;
}

static PyObject *obey(const struct request *request)
{
    struct attempt *attempt = host.worker->attempt;
    struct findings findings = {request->file, NULL};
    if (request->kind == REQUEST_SCAN && !(findings.value = PyList_New(0)))
        return NULL;
    struct answer answer = {add_record, .context = &findings};
    answer_request(attempt, request, &answer);
    g_autoptr(PyObject) found = findings.value;
    if (PyErr_Occurred()) {
        host.is_interrupted = true;
        return NULL;
    }
    /* As in a line, a follow-on's refusal is not answered, and nor is progress. */
    const char *cause = attempt_void_cause(attempt);
    bool is_answered = request->kind != REQUEST_SUBMIT && request->kind != REQUEST_PROGRESS;
    if (cause && (is_answered || attempt_is_ended(attempt))) {
        g_autoptr(PyObject) fault =
            PyObject_CallFunction(host.refusal, "si", cause, attempt_is_ended(attempt));
        if (fault)
            PyErr_SetObject((PyObject *)Py_TYPE(fault), fault);
        return NULL;
    }
    if (request->kind == REQUEST_STOPPING)
        return PyBool_FromLong(answer.is_stopping);
    if (request->kind == REQUEST_SCAN)
        return PyTuple_Pack(2, found, answer.has_more ? Py_True : Py_False);
    if (request->kind == REQUEST_DESCRIBE && answer.definition)
        return Py_XNewRef(
            objects_definition(answer.definition, request->file, host.definition_type));
    return found ? g_steal_pointer(&found) : objects_from_text(answer.text);
}

static bool read_follow_on(PyObject *heading, PyObject *records, struct request *request)
{
    struct transaction *follow_on = &request->follow_on;
    *follow_on = TRANSACTION_EMPTY;
    const struct {
        const char *name;
        const char **text;
    } members[] = {{"type", &follow_on->type},
                   {"key", &follow_on->key},
                   {"job", &follow_on->job},
                   {"token", &follow_on->token}};
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        PyObject *value = PyDict_GetItemString(heading, members[i].name);
        if (value && !objects_to_text(value, members[i].text))
            return false;
    }
    const char *priority = "";
    PyObject *given = PyDict_GetItemString(heading, "priority");
    if (given && !objects_to_text(given, &priority))
        return false;
    follow_on->priority = priority_from_text(priority);
    const char *expires = "0";
    given = PyDict_GetItemString(heading, "expires");
    if (given && !objects_to_text(given, &expires))
        return false;
    follow_on->expires = given ? scanner_seconds(expires) : 0;
    for (Py_ssize_t i = 0; i < PyList_Size(records); i++) {
        if (!objects_to_pairs(PyList_GetItem(records, i), host.pairs))
            return false;
        records_add_record(&request->records);
        for (guint at = 0; at < host.pairs->len; at += 2) {
            const char *name = host.pairs->pdata[at];
            if (*name && *name != RECORDS_SAME_NAMES)
                records_add_field(&request->records, name, host.pairs->pdata[at + 1]);
            else
                attempt_void(host.worker->attempt,
                             "submit: a field's name is empty, or holds a control character");
        }
    }
    return records_view(&request->records, &follow_on->records) || PyErr_NoMemory();
}

/* Transaction.set_progress() has checked the numbers. */
static bool read_progress(PyObject *const *given, struct request *request)
{
    request->done = PyLong_AsUnsignedLongLongMask(given[0]);
    request->total = PyLong_AsUnsignedLongLongMask(given[1]);
    return !PyErr_Occurred() && objects_to_text(given[2], &request->message);
}

static bool read_request(PyObject *const *given, struct request *request)
{
    if (request->kind == REQUEST_SUBMIT)
        return read_follow_on(given[0], given[1], request);
    if (request->kind == REQUEST_STOPPING)
        return true;
    if (request->kind == REQUEST_PROGRESS)
        return read_progress(given, request);
    if (!objects_to_text(given[0], &request->file))
        return false;
    switch (request->kind) {
    case REQUEST_DESCRIBE:
        return true;
    case REQUEST_NEXT_KEY:
        return objects_to_text(given[1], &request->after);
    case REQUEST_WRITE:
        return objects_to_key(given[1], &request->key) &&
               objects_to_text(given[2], &request->value);
    case REQUEST_PUT:
    case REQUEST_INSERT:
        request->fields = host.pairs;
        request->image_is_sound = PyBytes_Check(given[2]); /* a client's record has it as text */
        return objects_to_pairs(given[1], host.pairs) &&
               objects_to_text(given[2], &request->image) &&
               (request->kind == REQUEST_INSERT || objects_to_key(given[3], &request->key));
    case REQUEST_SCAN:
        request->limit = (unsigned)PyLong_AsLong(given[4]);
        return !PyErr_Occurred() && objects_to_key(given[1], &request->key) &&
               objects_to_key(given[2], &request->start) &&
               objects_to_text(given[3], &request->after);
    default:
        return objects_to_key(given[1], &request->key);
    }
}

static PyObject *call(PyObject *self, enum request_kind kind, PyObject *const *given, bool has_all)
{
    if (!has_all)
        return PyErr_Format(PyExc_TypeError, "the wrong number of arguments");
    if (!begin_call(self))
        return NULL;
    struct request request = {.kind = kind};
    PyObject *value = read_request(given, &request) ? obey(&request) : NULL;
    g_clear_pointer(&request.key.values, g_ptr_array_unref);
    g_clear_pointer(&request.start.values, g_ptr_array_unref);
    if (kind == REQUEST_SUBMIT)
        records_release(&request.records);
    end_turn();
    return value;
}

#define DEFINE_CALL(name, kind, arguments)                                                         \
    static PyObject *call_##name(PyObject *self, PyObject *const *given, Py_ssize_t count)         \
    {                                                                                              \
        return call(self, kind, given, count == (arguments));                                      \
    }

DEFINE_CALL(read, REQUEST_READ, 2)
DEFINE_CALL(next_key, REQUEST_NEXT_KEY, 2)
DEFINE_CALL(write, REQUEST_WRITE, 3)
DEFINE_CALL(delete, REQUEST_DELETE, 2)
DEFINE_CALL(describe, REQUEST_DESCRIBE, 1)
DEFINE_CALL(get, REQUEST_GET, 2)
DEFINE_CALL(put, REQUEST_PUT, 4)
DEFINE_CALL(insert, REQUEST_INSERT, 3)
DEFINE_CALL(scan, REQUEST_SCAN, 5)
DEFINE_CALL(submit, REQUEST_SUBMIT, 2)
DEFINE_CALL(progress, REQUEST_PROGRESS, 3)
DEFINE_CALL(stopping, REQUEST_STOPPING, 0)

#define METHOD(name)                                                                               \
    {                                                                                              \
#name, (PyCFunction)(void (*)(void))call_##name, METH_FASTCALL, NULL                       \
    }

static PyMethodDef methods[] = {
    {"member", call_member, METH_O, NULL},
    {"end_cause", call_end_cause, METH_NOARGS, NULL},
    METHOD(read),
    METHOD(next_key),
    METHOD(write),
    METHOD(delete),
    METHOD(describe),
    METHOD(get),
    METHOD(put),
    METHOD(insert),
    METHOD(scan),
    METHOD(submit),
    METHOD(progress),
    METHOD(stopping),
    {0},
};

/* An attempt. */

static bool conclude(struct attempt *attempt, PyObject *ending)
{
    const char *outcome;
    struct bytes message;
    if (!objects_to_text(PyTuple_GetItem(ending, 0), &outcome) ||
        !objects_to_bytes(PyTuple_GetItem(ending, 1), &message) ||
        !objects_to_pairs(PyTuple_GetItem(ending, 2), host.pairs))
        return false;
    struct request request = {REQUEST_OUTCOME, .outputs = host.pairs};
    request_read_outcome(outcome, &request);
    if (request.ending == ENDING_RETRY && host.pairs->len > 0) {
        request.retry_after = host.pairs->pdata[1];
        g_ptr_array_set_size(host.pairs, 0);
    }
    if (host.is_interrupted && (request.ending == ENDING_DONE || request.ending == ENDING_REJECTED))
        attempt_void(attempt, INTERRUPTED);
    answer_request(attempt, &request, NULL);
    attempt_set_message(attempt, message);
    return true;
}

static bool python_run(void *handler, struct attempt *attempt, G_GNUC_UNUSED GError **error)
{
    g_autoptr(PyObject) object = PyType_GenericAlloc(host.type, 0);
    if (!object)
        return false;
    g_autoptr(PyObject) ending = PyObject_CallFunctionObjArgs(handler, object, NULL);
    if (channel_is_copy(host.worker->channel))
        return false;
    struct backend *backend = (struct backend *)object;
    PyObject *fault[3];
    PyErr_Fetch(&fault[0], &fault[1], &fault[2]);
    take_turn(false);
    /* Whoever has kept the transaction can still read it. */
    if (Py_REFCNT(object) > 1 && !(read_members(backend) && (backend->records = read_records())))
        channel_abandon("out of memory");
    backend->is_over = true;
    PyErr_Restore(fault[0], fault[1], fault[2]);
    bool is_concluded = ending && conclude(attempt, ending);
    end_turn();
    return is_concluded;
}

const struct handler_kind PYTHON_KIND = {.run = python_run};

static void free_backend(PyObject *self)
{
    Py_XDECREF(((struct backend *)self)->members);
    Py_XDECREF(((struct backend *)self)->records);
    PyObject_Free(self);
    Py_DECREF((PyObject *)host.type);
}

static PyObject *import(const char *module_name, const char *name)
{
    g_autoptr(PyObject) module = PyImport_ImportModule(module_name);
    return module ? PyObject_GetAttrString(module, name) : NULL;
}

bool backend_prepare(struct worker *worker)
{
    static PyType_Slot slots[] = {{Py_tp_methods, methods}, {Py_tp_dealloc, free_backend}, {0}};
    static PyType_Spec spec = {"txnmon._worker.Backend", sizeof(struct backend), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    host.worker = worker;
    host.pairs = g_ptr_array_new();
    sem_init(&host.turn, 0, 1);
    return (host.type = (PyTypeObject *)PyType_FromSpec(&spec)) &&
           (host.definition_type = import("txnmon._records", "Definition")) &&
           (host.refusal = import("txnmon._transaction", "refusal")) &&
           (host.key_name = PyUnicode_InternFromString("key")) &&
           (host.id_name = PyUnicode_InternFromString("id")) &&
           (host.records_name = PyUnicode_InternFromString("records"));
}
