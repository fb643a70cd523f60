/* Python's objects from the worker's values, and back. NULL or false leaves an exception set. */
#pragma once

#define Py_LIMITED_API 0x030a0000
#include <Python.h>

#include "monitors/worker/answer.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PyObject, Py_DecRef)

/* None for NULL. */
PyObject *objects_from_text(const char *text);

PyObject *objects_from_json(json_object *value);

/* A list with a dict for each record. */
PyObject *objects_from_records(const struct records *records);

/* Each `file` is as it was named, and may be a logical one. `type` is the class Definition. */

/* It is borrowed. */
PyObject *objects_definition(const struct definition *definition, const char *file, PyObject *type);

/* What _backend.py calls Stored. NULL with no exception, if it sets the error. */
PyObject *objects_from_record(struct record *record, const char *file, PyObject *type,
                              GError **error);

/*
 * Each borrows its texts from the object. Half of a surrogate pair is spelled as it would be in a
 * line, and so is refused in the same way; such a text lasts until objects_forget().
 */
bool objects_to_bytes(PyObject *object, struct bytes *bytes);
bool objects_to_text(PyObject *object, const char **text); /* None is NULL */
bool objects_to_key(PyObject *object, struct request_key *key);
bool objects_to_pairs(PyObject *dict, GPtrArray *pairs);
void objects_forget(void);
